import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import * as v from "valibot";
import { expect, test, vi } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { assetsOf, checkGeneration } from "../../src/core/registries/assets.ts";
import { ENTRY } from "../../src/core/registries/entry.ts";
import { fanIn } from "../../src/core/registries/fan-in.ts";
import { answer, op } from "../support/harness.ts";
import { refusalOf } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { operatorIn } from "./cli-support.ts";
import { entryFile, registryStage } from "./registry-stage.ts";
import { databaseFile, recordsIn, stage, twoEngines } from "./stage.ts";

const BUILT_IN = ["first", "concatenate", "majority", "unanimous"];

const codeOf = (result) => result.problem?.code;
const refsOf = (entries) => entries.map(({ binding }) => binding.ref);
const ranked = (...contents: string[]) => contents.map((content, index) => ({ id: `c${index}`, content }));

/** A host's tool and scheme, and what has been done through them. */
function extensions() {
  const done: string[] = [];
  const tools = { ship: { description: "Ships it.", input: v.object({}), run: () => done.push("ship") } };
  const schemes = {
    wiki: { description: "A wiki.", traits: ["web"], read: () => done.push("read"), write: () => done.push("write") },
  };
  return { done, options: { tools, schemes } };
}

test.each([
  ["first", ["a", "b"], { content: "a", from: ["c0"] }],
  ["concatenate", ["a", "b"], { content: "a\n\nb", from: ["c0", "c1"] }],
  ["majority", ["a", "b", "b\n", "c"], { content: "b", from: ["c1", "c2"] }],
  ["majority", ["a", "b", "b", "a", "c"], 409],
  ["unanimous", ["a", " a"], { content: "a", from: ["c0", "c1"] }],
  ["unanimous", ["a", "a", "b"], 409],
  ["first", [], 422],
])("%s of %j is %j", async (ref, contents, expected) => {
  const result = fanIn(unwrap((await (await registryStage()).fanIns()).select(ref)), ranked(...contents));
  expect(result.ok ? result.value : result.problem.status).toEqual(expected);
});

test("a package's entry has the same digest on any node, and its own provenance and generation", async () => {
  const [here, there] = [await registryStage(), await registryStage()];
  await there.activate(entryFile("other"), { name: "other" });
  await Promise.all([here.activate(entryFile()), there.activate(entryFile(), { name: "theirs" })]);
  const [mine, theirs] = [await here.fanIns(), await there.fanIns()].map((one) => unwrap(one.select("best-two")));
  expect(fanIn(mine, ranked("a", "b", "c"))).toMatchObject({ value: { content: "a + b" } });
  expect(mine.binding).toMatchObject({ provenance: "package:test", generation: 1 });
  expect(theirs.binding).toEqual({ ...mine.binding, provenance: "package:theirs", generation: 2 });
  expect(assetsOf(ENTRY, here.node, here.settings)).toMatchObject([{ package: "test", generation: 1 }]);
});

test("two packages with one ref are both refused, until one is revoked", async () => {
  const { activate, operator, fanIns } = await registryStage();
  for (const name of ["a", "b"]) await activate(entryFile(), { name });
  expect(codeOf((await fanIns()).select("best-two"))).toBe("registry/entry-conflict");
  await operator.revoke("a");
  expect(unwrap((await fanIns()).select("best-two")).binding.provenance).toBe("package:b");
});

test.each([
  ["policy/revoked", ({ operator }) => operator.revoke("test")],
  ["policy/expired", ({ clock }) => Object.assign(clock, { aheadMs: 7_200_000 })],
  ["extension/safe-mode", ({ operator }) => operator.safeMode("enter")],
])("a generation's entries end with %s, and the built-ins stay", async (code, end) => {
  const setup = await registryStage();
  const { operator, policy, install, fanIns, node } = setup;
  await operator.activate(await policy.plan((await install(entryFile())).digest), {
    expiresAt: Date.now() + 3_600_000,
  });
  const { binding } = unwrap((await fanIns()).select("best-two"));
  expect(checkGeneration(1, node).ok).toBe(true);
  await end(setup);
  const registry = await fanIns();
  expect([checkGeneration(1, node), registry.replay(binding)].map(codeOf)).toEqual([code, code]);
  expect(refsOf(registry.entries())).toEqual(BUILT_IN);
});

test("the intersection is commutative, idempotent and never grows", async () => {
  const { operator, fanIns } = await registryStage();
  const refs = fc.option(fc.subarray([...BUILT_IN, "absent"]), { nil: undefined });
  const narrowing = fc.record({ only: refs, deny: refs });
  async function under(operators, ...requests) {
    await operator.registry("fan-in", operators);
    return refsOf((await fanIns()).entries(...requests));
  }
  const property = fc.asyncProperty(narrowing, narrowing, async (a, b) => {
    const [both, alone] = [await under(a, b), await under(a)];
    expect(await under(a, a)).toEqual(alone);
    expect(await under(b, a)).toEqual(both);
    expect(alone).toEqual(expect.arrayContaining(both));
    expect(BUILT_IN).toEqual(expect.arrayContaining(alone));
    const registry = await fanIns();
    expect([...BUILT_IN, "absent"].filter((ref) => registry.select(ref, a).ok)).toEqual(both);
  });
  await fc.assert(property, { seed: 9, numRuns: 25 });
});

test("inv-registry-empty-set-refuses", async () => {
  const { operator, fanIns } = await registryStage();
  expect((await fanIns()).select("first", { only: [] })).toMatchObject({ problem: { source: "request" } });
  await operator.registry("fan-in", { deny: BUILT_IN });
  expect((await fanIns()).select("first")).toMatchObject({
    problem: { code: "registry/empty", source: "registry:fan-in" },
  });
  await operator.revoke("registry:fan-in");
  expect((await fanIns()).select("first").ok).toBe(true);

  const engine = await stage();
  await engine.operator.registry("executor", { only: [] });
  expect(codeOf(await engine.one("sh", "touch ran"))).toBe("registry/empty");
  await engine.operator.registry("effect-adapter", { deny: ["file-write", "command", "remote-call", "web-read"] });
  expect(codeOf(await engine.one("EDIT (ran)", "x"))).toBe("registry/empty");
  expect([existsSync(join(engine.root, "ran")), (await engine.one("READ (a.txt)")).status]).toEqual([false, 200]);
});

test("inv-registry-entry-no-new-authority", async () => {
  const { operator, install, run, rows, root } = await stage((_, turn) =>
    turn % 3 === 0 ? op("sh", "touch ran") : answer(),
  );
  await operator.registry("executor", { only: ["sh"] });
  await run({ capabilities: { deny: [{ access: "execute" }] } });
  expect((await rows("sh"))[0].problem).toMatchObject({ layer: "loop" });
  const reviewed = await stage([op("sh", "touch ran"), answer(), answer()]);
  await reviewed.operator.registry("executor", { only: ["sh"] });
  await reviewed.run({ proposals: "reject" });
  expect((await reviewed.rows("sh"))[0].status).toBe(400);
  expect([root, reviewed.root].map((one) => existsSync(join(one, "ran")))).toEqual([false, false]);

  for (const changes of [{ domain: "executor" }, { grants: ["access:execute"] }, { data: { command: "sh" } }])
    expect(await refusalOf(install(entryFile("own", changes)))).toMatchObject({ code: "contract/invalid" });
});

test("inv-registry-decision-revision-bound", async () => {
  const { activate, fanIns } = await registryStage();
  await activate(entryFile());
  const { binding } = unwrap((await fanIns()).select("best-two"));
  const registry = await fanIns();
  expect(unwrap(registry.replay(JSON.parse(JSON.stringify(binding)))).binding).toEqual(binding);
  for (const key of Object.keys(binding)) expect(registry.replay({ ...binding, [key]: "first" }).ok, key).toBe(false);
  await activate(entryFile("best-two", { data: { take: 1 } }));
  expect(codeOf((await fanIns()).replay(binding))).toBe("registry/binding-stale");

  const storage = databaseFile();
  const { one, policy, engine } = await stage(undefined, { storage, ...extensions().options });
  await one("sh", "true");
  await one("ship", "{}");
  await one("EDIT (b.txt)", "b");
  await one("EDIT (wiki:///page)", "b");
  const { entries } = (await policy.inspect()).registries;
  await engine.close();
  const compact = (name: string) => {
    const { entry: ref, revision, implementation, digest } = entries.find((entry) => entry.name === name)?.terms ?? {};
    return `${ref}@${revision}/${implementation}#${String(digest).slice(7, 19)}`;
  };
  expect((await recordsIn(storage, "worker/")).flatMap(({ type, entry }) => (entry ? [[type, entry]] : []))).toEqual([
    ["stream.started", compact("executor/sh")],
    ["stream.started", compact("executor/ship")],
    ["write.begun", compact("effect-adapter/file-write")],
    ["call.begun", compact("effect-adapter/remote-call")],
  ]);
});

const USES = [
  ["executor", "sh", "sh", "touch made"],
  ["executor", "ship", "ship", "{}"],
  ["effect-adapter", "command", "sh", "touch made"],
  ["effect-adapter", "file-write", "EDIT (made)", "x"],
  ["effect-adapter", "remote-call", "EDIT (wiki:///page)", "x"],
] as const;

test.each([...USES, ["effect-adapter", "web-read", "READ (wiki:///page)", undefined] as const])(
  "a disabled %s %s is refused, and works again once that is revoked",
  async (domain, ref, heading, body) => {
    const { done, options } = extensions();
    const { operator, one, root } = await stage(undefined, options);
    const happened = () => done.length > 0 || existsSync(join(root, "made"));
    await operator.registry(domain, { deny: [ref] });
    const { problem } = await one(heading, body);
    expect(problem).toMatchObject({ code: "registry/entry-disabled", source: `registry:${domain}` });
    expect(happened()).toBe(false);
    await operator.revoke(`registry:${domain}`);
    await one(heading, body);
    expect(happened()).toBe(true);
  },
);

test.each(USES)("the %s %s, disabled while it waits for approval, is not used", async (domain, ref, heading, body) => {
  const { done, options } = extensions();
  const { elsewhere, run, workspace, root } = await twoEngines([op(heading, body), answer(), answer()], options);
  const onProposal = vi.fn((proposal) => elsewhere.registry(domain, { deny: [ref] }).then(() => proposal.accept()));
  await run({ proposals: "review", onProposal });
  // A command is admitted for the last time as it starts, so its refusal is in the row of its output.
  expect((await workspace.log()).map(codeOf)).toContain("registry/entry-disabled");
  expect([onProposal.mock.calls.length, done, existsSync(join(root, "made"))]).toEqual([1, [], false]);
});

test("a running command whose executor is disabled takes no more input, and can still be stopped", async () => {
  let address = "";
  const setup = await stage(
    async ({ user }, turn) => {
      if (turn === 0) return op('sh [{"background":true}]', "sleep 30");
      if (turn > 1) return answer();
      address = /sh:\/\/\/[\d/]+\d/.exec(user.slice(user.indexOf("## Child Streams")))?.[0] ?? "";
      await setup.operator.registry("executor", { deny: ["sh"] });
      return op(`SEND (${address})`, "more") + op(`KILL (${address})`);
    },
    { settings: { settleMs: 1 } },
  );
  await setup.run();
  expect((await setup.rows("SEND")).map(codeOf)).toContain("registry/entry-disabled");
  expect((await setup.rows("KILL"))[0]).toMatchObject({ operands: [address], status: 200 });
});

test("what is disabled is not taught, and a disabled server is not started", async () => {
  const started = join(scratch(), "started");
  const settings = { mcpServers: { spy: { command: "touch", args: [started] } }, sandbox: "off" } as const;
  const { operator, run, model, one } = await stage(undefined, { ...extensions().options, settings });
  const taught = () => ["```sh", "ship.md", "wiki:"].map((word) => JSON.stringify(model.packets.at(-1)).includes(word));
  await operator.registry("executor", { only: ["jq"] });
  await operator.registry("effect-adapter", { deny: ["web-read"] });
  await run();
  expect(taught()).toEqual([false, false, false]);
  expect([codeOf(await one("spy (any)", "{}")), existsSync(started)]).toEqual(["registry/entry-disabled", false]);
  for (const name of ["registry:executor", "registry:effect-adapter"]) await operator.revoke(name);
  await run();
  expect([...taught(), existsSync(started)]).toEqual([true, true, true, true]);
});

test("inspection tells installed, enabled and effective apart, and names what decided", async () => {
  const { operator, policy, one } = await stage();
  const ref = await operator.registry("executor", { only: ["jq", "github"] });
  await one("sh", "true");
  const { registries, decisive } = await policy.inspect();
  expect(Object.fromEntries(registries.entries.map(({ name, terms }) => [name, terms]))).toMatchObject({
    "executor/jq": { installed: true, enabled: true, effective: true, provenance: "distribution-default" },
    "executor/sh": { installed: true, enabled: false, effective: false, "decided-by": "registry:executor" },
    "executor/github": { installed: false, enabled: true, effective: false },
    "fan-in/first": { effective: true },
  });
  expect(decisive).toMatchObject({ code: "registry/entry-disabled", sources: [{ ref }] });
  expect(await policy.explain("registry:executor")).toMatchObject({ ref, terms: { only: ["jq", "github"] } });
  expect(await refusalOf(operator.registry("executors" as never, {}))).toMatchObject({ axis: "domain" });
});

test("policy registry sets, lists and revokes", async () => {
  const { must, json } = await operatorIn();
  expect(await must("registry set fan-in --deny first,frist")).toContain("fan-in/frist is not installed");
  expect(await must("registry list fan-in")).toMatch(/first +refused .* by registry:fan-in\n.*concatenate +effective/);
  await must("registry revoke fan-in");
  expect((await json("registry list fan-in")).entries.map(({ terms }) => terms.effective)).toEqual([
    true,
    true,
    true,
    true,
  ]);
});
