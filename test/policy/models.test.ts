import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { answer, op, project } from "../support/harness.ts";
import { type ModelServerOptions, modelServer } from "../support/model-server.ts";
import { refusalOf, rule, table } from "../support/policy.ts";
import { databaseFile, prefer, restrict, stage } from "./stage.ts";

/** Two models on one server. `asked` lists the one that each request was for. */
async function pair(replies: ModelServerOptions["replies"]) {
  const { url: baseUrl, requests } = await modelServer({ replies });
  const big = { name: "big", baseUrl, location: "remote" } as const;
  const small = { name: "small:4b", baseUrl };
  return { big, small, asked: () => requests.map(({ json }) => json.model) };
}

const localFor = (...predicates: string[]) => ({
  "a.json": table("select-llm-model", rule({ kind: "prefer-candidate" }, "candidate/location eq local", ...predicates)),
});

describe("select-llm-model", () => {
  test("sends small prompts to the small local model, and leaves the rest", async () => {
    const { big, small, asked } = await pair(() => answer());
    const { activate, run } = await stage([], { model: big, settings: { aliases: { small } } });
    await activate(localFor("context/token-estimate lte 4096", "candidate/parameter-count lt 8000000000"));
    await run();
    await run({}, "word ".repeat(4000));
    expect(asked()).toEqual(["small:4b", "big"]);
  });

  test.each([
    ["child", op("WORK", "Go.") + op("WAIT")],
    ["bare", op("BARE", "Go.")],
  ])("chooses for a %s apart from its loop", async (purpose, program) => {
    const { big, small, asked } = await pair([program, answer(), answer()]);
    const { activate, run } = await stage([], { model: big, settings: { aliases: { small } } });
    await activate(localFor(`context/purpose eq ${purpose}`));
    expect((await run()).status).toBe(200);
    expect(asked()).toEqual(["big", "small:4b", "big"]);
  });

  test("is not asked again after a restart: the loop resumes on the chosen model", async () => {
    const { big, small, asked } = await pair([op("EDIT (b.txt)", "b"), answer()]);
    const options = {
      model: big,
      storage: databaseFile(),
      settings: { aliases: { small: { ...small, apiKey: "key" } } },
    };
    const { activate, run, engine, operator, root, workspace } = await stage([], options);
    await activate(localFor());
    expect((await run({ proposals: "review" })).status).toBe(202);
    await operator.revoke("test");
    await engine.close();
    const restarted = await project({}, { ...options, root, settings: engine.settings });
    const resumed = await restarted.engine.workspace({ name: workspace.name, root });
    expect((await resumed.resume({ onProposal: (proposal) => proposal.accept() }).result).status).toBe(200);
    expect(asked()).toEqual(["small:4b", "small:4b"]);
  });

  test("is not offered a model that a guard forbids", async () => {
    const { big, small, asked } = await pair(() => answer());
    const { activate, operator, run } = await stage([], { model: big, settings: { aliases: { small } } });
    await activate(localFor());
    await operator.guard(restrict("model-selection", "model:custom/big"));
    await run();
    expect(asked()).toEqual(["big"]);
  });
});

test("ask-another-route gives a second model the answer that the first got wrong", async () => {
  const { big, small, asked } = await pair([answer("{}"), answer('{"word":"hi"}')]);
  const { activate, run } = await stage([], { model: small, settings: { aliases: { big } } });
  await activate({ "a.json": table("select-repair-profile", rule(prefer("ask-another-route"))) });
  expect((await run({ output: v.object({ word: v.string() }) })).output).toEqual({ word: "hi" });
  expect(asked()).toEqual(["small:4b", "big"]);
});

describe("a guard at model-selection", () => {
  const ONLY_LOCAL = restrict("model-selection", "location:local");

  test.each(["before the request", "while it is failing"])(
    "that comes %s keeps a loop off a fallback",
    async (when) => {
      const { big, small, asked } = await pair(async (_, index) => {
        if (index > 0) return answer();
        if (when === "while it is failing") await operator.guard(ONLY_LOCAL);
        return { status: 503, body: "busy" };
      });
      const { operator, run } = await stage([], { model: small, settings: { fallbacks: [big], providerBackoffMs: 1 } });
      if (when === "before the request") await operator.guard(ONLY_LOCAL);
      expect((await run()).status).toBe(200);
      expect(asked()).toEqual(["small:4b", "small:4b"]);
    },
  );

  test("holds for a run's own model, a child's, a BARE's and a requiem's", async () => {
    const { big, small, asked } = await pair([op("WORK", "Go.") + op("WAIT"), answer()]);
    const { operator, run, one, engine, workspace } = await stage([], { model: small, settings: { childModel: big } });
    await operator.guard(ONLY_LOCAL);
    await run();
    const problems = [
      (await workspace.loops("worker-1"))[0].problem,
      (await run({ model: big })).problem,
      (await one("BARE", "Hello.")).problem,
      await refusalOf(engine.requiem({}, big)),
    ];
    expect(problems).toMatchObject(Array(4).fill({ code: "guard/denied", boundary: "model-selection" }));
    expect(asked()).toEqual(["small:4b", "small:4b"]);
  });

  test.each([
    ["provider:scripted", { code: "guard/denied" }],
    ["provider:embedder", { type: "urn:fenceline:embedder-failed" }],
    ["location:local", { type: "urn:fenceline:embedder-failed" }],
  ])("of %s decides whether ~ may reach an embedder", async (capability, problem) => {
    const { url: baseUrl } = await modelServer({ replies: [] });
    const { operator, one } = await stage([], { settings: { embedder: { name: "vectors", baseUrl } } });
    await operator.guard(restrict("model-selection", capability));
    expect((await one("FIND (**) ~otter")).problem).toMatchObject(problem);
  });
});
