import { expect, test } from "vitest";
import { finish, flowOf, passage } from "../flows/steps.ts";
import { op } from "../support/harness.ts";
import { eventually, hosted, problem } from "./support.ts";

/** A flow that has been started, once it is in this state. */
async function flowIn(state: string, script, steps: object[]) {
  const server = await hosted(script);
  await server.act("workspace.create", { name: "w", root: server.root });
  const act = (kind: string, fields: object) => server.act(kind, fields, { workspace: "w" });
  await act("flow.run", { flow: flowOf(steps, { capabilities: ["access:mutate"] }), input: "CANARY", id: "f" });
  await eventually(async () => expect((await act("undertaking.read", { id: "f" })).state).toBe(state));
  return { ...server, act };
}

test("a client is sent only what it lacks of a flow, and a product's text when it asks", async () => {
  const script = ["CANARY draft", op("EDIT (a.txt) <1>", "two")];
  const { act } = await flowIn("asking", script, [passage("a"), passage("b", { mode: "loop" }), finish("b")]);
  expect(await act("undertaking.read", { id: "f" })).toMatchObject({
    subject: { input: "CANARY" },
    entries: [{ key: "a#1" }],
    passages: [
      { key: "a#1", status: 200, usage: { requests: 1 } },
      { key: "b#1", status: 202, usage: { requests: 1 } },
    ],
    usage: { requests: 2 },
  });
  const [later, listed] = [
    await act("undertaking.read", { id: "f", after: 1 }),
    await act("undertaking.list", { brief: true }),
  ];
  expect([later.entries, listed.undertakings[0].state]).toEqual([[], "asking"]);
  expect(JSON.stringify([later, listed])).not.toContain("CANARY");
  expect(await act("passage.read", { id: "f", key: "a#1" })).toEqual({ content: "CANARY draft" });
  expect(await act("passage.read", { id: "f", key: "c#1" })).toEqual(problem(404, "not-found"));

  await act("undertaking.cancel", { id: "f" });
  expect(await act("undertaking.read", { id: "f" })).toMatchObject({ state: "ended", status: 499 });
});

test("each try of a single call is a turn, with just what its model was sent", async () => {
  const steps = [passage("a", { instructions: "Be brief.", output: { type: "object" } }), finish("a")];
  const { act, model } = await flowIn("ended", ["no JSON", "{}"], steps);
  const { turns } = await act("turn.list", { worker: "f-a-1" });
  expect(turns.map(({ turn, usage }) => [turn, usage.requests])).toEqual([
    [1, 1],
    [2, 1],
  ]);
  for (const [index, text] of ["no JSON", "{}"].entries()) {
    const { system, user } = model.packets[index];
    expect(await act("turn.read", { worker: "f-a-1", turn: `1/${index + 1}` })).toMatchObject({
      single: true,
      weight: turns[index].weight,
      system: { text: system },
      tail: { text: user },
      responses: [{ text }],
    });
  }
});
