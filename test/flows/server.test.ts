import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decide, eventually, hosted, problem } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { governing } from "../support/policy.ts";
import { example, finish, flowOf, passage } from "./steps.ts";

type Client = Pick<Awaited<ReturnType<typeof hosted>>, "act">;

const only = async ({ act }: Client, place?: object) => (await act("undertaking.list", {}, place)).undertakings[0];

const ended = (client: Client, place?: object) =>
  eventually(async () => {
    const { ending } = await only(client, place);
    expect(ending).toBeDefined();
    return ending;
  });

test("a flow goes on by itself once its passage's proposal is answered on that thread", async () => {
  const server = await hosted([op("EDIT (a.txt) <1>", "two") + answer("{}"), "summed up"]);
  const steps = [passage("work", { mode: "loop", output: { type: "object" } }), passage("sum"), finish("sum")];
  await server.act("workspace.create", { name: "w", root: server.root });
  const place = { workspace: "w" };
  await server.act(
    "flow.run",
    { flow: flowOf(steps, { capabilities: ["access:mutate"] }), input: "Go.", id: "f" },
    place,
  );
  await eventually(async () =>
    expect(await only(server, place)).toMatchObject({ running: false, passages: [{ worker: "f-work-1" }] }),
  );

  const thread = server.thread("f-work-1", place);
  const { interrupts } = await thread.run();
  await thread.run({ resume: [decide(interrupts[0], "accept")] });
  expect((await ended(server, place)).content).toBe("summed up");
  expect(readFileSync(join(server.root, "a.txt"), "utf8")).toBe("two\n");
});

test("a flow can be cancelled", async () => {
  const server = await hosted(() => new Promise(() => {}));
  await server.act("workspace.create", { name: "w" });
  const { id } = await server.act(
    "flow.run",
    { flow: example("draft-critique-revise"), input: "Go." },
    { workspace: "w" },
  );
  expect(await server.act("undertaking.cancel", { id }, { workspace: "w" })).toEqual({ status: 499 });
});

test("a tenant runs the flows that a package carries, and none of its own", async () => {
  const server = await hosted(["a", "b", "c"], { server: { authenticate: () => ({ owner: "ann" }) } });
  const [tenant, place, flow] = [server.as({}), { workspace: "w" }, example("draft-critique-revise")];
  await tenant.act("workspace.create", { name: "w", root: null });
  expect(await tenant.act("flow.run", { flow, input: "Go." }, place)).toEqual(problem(403, "wider-policy"));
  await (await governing(server.engine)).activate({ "flow.json": JSON.stringify(flow) });
  await tenant.act("flow.run", { flow: "draft-critique-revise", input: "Go." }, place);
  expect((await ended(tenant, place)).content).toBe("c");
});
