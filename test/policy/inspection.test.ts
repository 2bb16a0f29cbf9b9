import { existsSync } from "node:fs";
import { join } from "node:path";
import { type EngineOptions, type Inspection, openStorage } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { answer, op, project, testEngine } from "../support/harness.ts";
import { governed, governing, newSigner, refusalOf, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";

async function working(script: Parameters<typeof scriptedModel>[0], options: EngineOptions = {}) {
  const setup = await project({ "a.txt": "a\n" }, { model: scriptedModel(script), ...options });
  const run = () => setup.workspace.run("Do it.", { proposals: "accept" }).result;
  return { ...setup, ...(await governing(setup.engine)), run };
}

const endless = (_: unknown, index: number) => op(`READ (a.txt) <1,${index + 1}>`);
const prefer = (id: string) => ({ kind: "prefer-candidate", "candidate/id": id });
const stopAt = (turns: number) => ({
  "next.json": table("choose-next-step", rule(prefer("stop"), `context/turns gte ${turns}`)),
});
const states = ({ generations }: Inspection) => generations.map(({ state }) => state).reverse();

test("with no policy it is absent, and a default is nobody's decision", async () => {
  const policy = await (await testEngine()).policy();
  const all = await policy.inspect();
  expect(all).toMatchObject({ "operator-policy": "absent", health: "sound", differences: [], refusals: [] });
  expect([all.registries.available, all.peers.available]).toEqual([true, false]);
  expect(all.defaults.digest).toMatch(/^sha256:[0-9a-f]{64}$/);
  expect(await policy.explain()).toMatchObject({ kind: "defaults", digest: all.defaults.digest });
  expect(await policy.explain("maxTurns")).toMatchObject({ value: -1, source: "distribution-default" });
  expect(await policy.graph()).toContain("operator-policy: absent");

  const enrolled = await (await governed({ settings: { maxTurns: 3 } })).policy.inspect();
  expect(enrolled).toMatchObject({ "operator-policy": "absent", defaults: all.defaults });
});

test.each([
  ["a local value", 9, undefined, 9, "operator-local-config"],
  ["an envelope", undefined, 40, 40, "operator-envelope"],
  ["an envelope below a local value", 99, 40, 40, "operator-envelope"],
  ["a local value below an envelope", 9, 40, 9, "operator-local-config"],
  ["an envelope that equals a local value", 40, 40, 40, "operator-envelope"],
])("a setting is explained by %s", async (_, local, bound, value, source) => {
  const { policy, operator } = await governed({ settings: { maxTurns: local } });
  if (bound) await operator.envelope({ maxTurns: bound });
  await operator.envelope({ maxTurns: 2 }, { name: "children", operations: ["child"] });
  const explanation = await policy.explain("maxTurns");
  expect(explanation).toMatchObject({ value, source, class: "federated", merge: "min", range: [1, 1e6] });
  expect(explanation.kind === "setting" && explanation.layers.map((layer) => layer.value)).toEqual(
    [-1, local, bound, 2].filter(Boolean),
  );
  expect(explanation.summary).toContain("envelope:children asks 2 for child work");
});

test("inv-extension-effective-policy-explainable: the three views name the same decisive restriction, though it has since been replaced", async () => {
  const { policy, operator, signer, run } = await working(endless);
  const ref = await operator.envelope({ maxTurns: 2 }, { reason: "Loops ran away" });
  await run();
  await operator.envelope({ maxTurns: 50 });

  const { decisive } = await policy.inspect();
  expect(decisive).toMatchObject({
    code: "limit/exceeded",
    axis: "maxTurns",
    sources: [{ ref, name: "envelope:default", signed: { key: signer.key, reason: "Loops ran away" } }],
  });
  expect(await policy.explain()).toMatchObject({ ...decisive });
  expect(await policy.explain(ref)).toMatchObject({ state: "superseded" });
  expect(await policy.explain("envelope:default")).toMatchObject({ state: "active", revision: 2 });
  expect(await policy.explain("limit/exceeded")).toMatchObject({ status: 429, count: 1, last: { ref: decisive?.ref } });
  const graph = await policy.graph();
  const id = (label: string) => new RegExp(`(n\\d+)\\["${label}`).exec(graph)?.[1];
  expect(graph).toContain(`${id("envelope:default")} ==>|decides| ${id("decisive: limit/exceeded")}`);
});

test("a refusal leads to the producer that decided, and not to one that deferred", async () => {
  const { policy, activate, run } = await working(endless);
  await activate({ "idle.json": table("choose-next-step") }, { name: "idle" });
  const { ref } = await activate(stopAt(2));
  await run();
  expect((await policy.inspect()).decisive).toMatchObject({
    code: "decision/denied",
    sources: [{ name: "test/next.json", generation: ref }],
    decision: { summary: "chose stop" },
  });
  expect(await policy.explain("choose-next-step")).toMatchObject({
    invocations: 2,
    refusals: 1,
    producers: [{ name: "test/next.json" }, { name: "idle/idle.json" }],
    fields: { "context/turns": "whole" },
  });
  expect((await policy.explain("assemble-prompt")).summary).toBe("no producer, so the default stands");
});

test.each([
  ["maxChildren", op("WORK", "Go.").repeat(2), "children"],
  ["maxTurns", op("WORK", "Go."), "turns"],
])("a refusal by shape-fanout of %s leads to the producer that set it", async (axis, start, file) => {
  const { policy, activate, run } = await working(
    ({ worker, user }, index) => {
      if (worker !== "main") return axis === "maxTurns" ? endless(user, index) : answer();
      return index === 0 ? start + op("WAIT") : answer();
    },
    { settings: { settleMs: 10 } },
  );
  await activate({
    "children.json": table("shape-fanout", rule({ kind: "narrow", limits: { "max-children": 1, "max-turns": 9 } })),
    "turns.json": table("shape-fanout", rule({ kind: "narrow", limits: { "max-turns": 2 } })),
  });
  await run();
  expect(await policy.explain()).toMatchObject({ axis, sources: [{ name: `test/${file}.json` }] });
});

const observeOnly = {
  "guard/name": "look",
  "anchor/id": "capability-use",
  operation: "restrict" as const,
  "grant-set": ["access:observe"],
};

test("a package's envelope and guard lead to the generation that brought them", async () => {
  const { policy, activate, run, one } = await working(endless);
  const requests = { envelope: { maxTurns: 1 }, guards: [observeOnly] };
  const { ref } = await activate({ ...stopAt(9), "policy.json": JSON.stringify(requests) });
  await run();
  expect(await policy.explain()).toMatchObject({ sources: [{ name: "package:test", generation: ref }] });
  expect(await policy.explain("maxTurns")).toMatchObject({ source: "operator-envelope", by: { generation: ref } });
  await one("sh", "true");
  expect(await policy.explain()).toMatchObject({ sources: [{ name: "guard:test/look", generation: ref }] });
});

test("the first view is short, and every ref in the projection can be explained", async () => {
  const { policy, operator, activate, run } = await working(endless);
  await activate(stopAt(1));
  await run();
  await operator.trust((await newSigner()).key);
  await operator.attention({});
  await operator.derive({ "capability/id": "~reader", components: [{ "capability/id": "access:observe" }] });
  for (let count = 0; count < 12; count++) await operator.guard({ ...observeOnly, "guard/name": `g${count}` });

  const all = await policy.inspect();
  expect([all.summary.details.length, all.summary.more]).toEqual([12, 6]);
  const named = new Set(JSON.stringify(all).match(/(?<="ref":")[^"]+/g));
  for (const ref of named) expect((await policy.explain(ref)).facts, ref).not.toEqual([]);
  expect(await policy.explain("hookMs")).toMatchObject({ kind: "fixed-limit", value: 8000, class: "boundary-safety" });
  expect(await refusalOf(policy.explain("max-turns"))).toMatchObject({ recovery: "Did you mean maxTurns?" });
  expect(await policy.inspect()).toEqual(all);
});

test("each generation has its own state", async () => {
  const { policy, operator, activate } = await governed();
  await activate(stopAt(1));
  await activate(stopAt(2));
  await operator.rollback("test");
  expect(states(await policy.inspect())).toEqual(["superseded", "rolled-back", "active"]);
  await operator.revoke("test");
  expect(await policy.inspect()).toMatchObject({ "operator-policy": "absent", packages: [{}, { state: "ready" }] });

  const author = await newSigner();
  await operator.trust(author.key);
  await policy.install(await policy.pack(stopAt(3), author, { name: "theirs" }));
  await operator.activate(await policy.plan("theirs"));
  await operator.revoke(author.key);
  const all = await policy.inspect();
  expect(states(all).slice(2)).toEqual(["revoked", "quarantined"]);
  expect(all.packages[0]).toMatchObject({ state: "quarantined", code: "package/signing-authority-untrusted" });
});

test("simulate lists what a package that is not installed would change, and stores nothing", async () => {
  const { policy, signer, activate, run } = await working(endless);
  await activate(stopAt(3));
  await run();
  const before = [await policy.inspect(), (await policy.challenge()).position];

  const files = { ...stopAt(2), "prompt.json": table("assemble-prompt") };
  expect(await policy.simulate(await policy.pack(files, await newSigner(), { name: "test" }))).toMatchObject({
    ...{ replayed: 3, trusted: false, unrecorded: ["assemble-prompt"] },
    changes: [
      { recorded: { context: { turns: 2 }, summary: "the default stood" }, simulated: { summary: "chose stop" } },
    ],
  });
  expect(await policy.simulate("test")).toMatchObject({ replayed: 3, changes: [] });

  const goOn = { "go.json": table("choose-next-step", rule(prefer("continue"))) };
  const beside = await policy.simulate(await policy.pack(goOn, signer, { name: "other" }));
  expect(beside.changes).toMatchObject([
    { recorded: { context: { turns: 3 } }, simulated: { code: "decision/ambiguous" } },
  ]);
  expect([await policy.inspect(), (await policy.challenge()).position]).toEqual(before);
});

test.each([
  ["nothing", "identifier/invalid"],
  ["{ not a package", "contract/invalid"],
])("simulate refuses %j", async (subject, code) => {
  const { policy } = await governed();
  expect(await refusalOf(policy.simulate(subject))).toMatchObject({ code });
});

test("a trial is in force only in its own engine, and what has run out is expired", async () => {
  const storage = join(scratch(), "db");
  const { policy, operator, install } = await governed({ storage });
  await install(stopAt(1));
  await operator.try(await policy.plan("test", { class: "research" }));
  await operator.envelope({ maxTurns: 5 }, { expiresAt: Date.now() + 60_000 });
  const elsewhere = await (await testEngine({ storage })).policy();
  expect(await policy.explain("test")).toMatchObject({ state: "session-active", inForce: true });
  expect(await elsewhere.explain("test")).toMatchObject({ state: "session-active", inForce: false });
  expect(await elsewhere.explain("choose-next-step")).toMatchObject({ producers: [] });

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  for (const view of [policy, elsewhere]) {
    expect(await view.inspect()).toMatchObject({
      ...{ "operator-policy": "absent", differences: [] },
      ...{ generations: [{ state: "expired" }], envelopes: [{ state: "expired" }] },
    });
  }
});

test("attention shows its use and groups, and the refusal that follows leads to the budget", async () => {
  const { policy, operator, workspace } = await working([op("sh", "true"), op("sh", "false"), answer()]);
  const ref = await operator.attention({ "prompts/max": 1, overflow: "deny" }, { reason: "One is enough" });
  await workspace.run("Do it.", { proposals: "review", onProposal: (proposal) => proposal.reject("no") }).result;
  expect(await policy.inspect()).toMatchObject({
    attention: { budget: { ref }, use: { prompts: 1, remaining: 0, denied: 1, groups: [{ class: "effect-consent" }] } },
    decisive: { code: "attention/denied", sources: [{ ref, signed: { reason: "One is enough" } }] },
  });
});

test("the security lane gathers forgeries and overreach, even an advisory producer's, and no ordinary refusal", async () => {
  const { policy, operator, activate, run } = await working(endless);
  await operator.envelope({ maxTurns: 3 });
  const overreach = table("assemble-prompt", rule({ kind: "drop-candidate" }, "candidate/id eq card"));
  await activate({ "a.json": overreach }, { producers: { "a.json": { mode: "advisory" } } });
  await run();
  const stranger = policy.operator(await newSigner());
  for (const maxTurns of [1, 2, 3]) await refusalOf(stranger.envelope({ maxTurns }));
  expect((await policy.inspect()).attention.security).toMatchObject({
    ...{ shown: 2, counted: 2 },
    notices: [
      { code: "activation/operator-binding-missing", count: 3 },
      { code: "decision/not-contained", source: "test/a.json", count: 1 },
    ],
  });
});

test("every view works on damaged streams, and quotes none of the damage", async () => {
  const storage = await openStorage(":memory:");
  const { policy, operator, activate, run } = await working(endless, { storage });
  await activate(stopAt(1));
  await run();
  await operator.attention({});
  const { position } = await policy.challenge();
  const appends = [
    { stream: "policy", position, record: '{"schema":"CANARY"}' },
    { stream: "decisions/gone/1-a", position: 0, record: '[{"type":"decision","offer":"CANARY"},null]' },
    { stream: `attention/${Math.floor(Date.now() / 86_400_000)}`, position: 0, record: '[{"CANARY":1}]' },
  ];
  expect((await storage.append({ id: "damage", appends })).ok).toBe(true);

  const all = await policy.inspect();
  expect(all).toMatchObject({
    ...{ health: "blocked", damage: [{ position, setAside: false }], audit: { unreadable: 2 } },
    decisive: { code: "policy/damaged", sources: [{ kind: "damage", ref: `policy/${position}` }] },
  });
  expect(all.attention.summary).toContain("cannot be read");
  const views = [all, await policy.explain(), await policy.graph(), await policy.simulate("test")];
  expect(views.slice(1)).toMatchObject([{ ref: all.decisive?.ref }, expect.stringContaining("==>"), { replayed: 1 }]);
  expect(JSON.stringify(views)).not.toContain("CANARY");

  await operator.safeMode("enter", "Looking into it");
  expect(await policy.inspect()).toMatchObject({
    ...{ health: "safe-mode", damage: [{ setAside: true }] },
    safeMode: { signed: { reason: "Looking into it" } },
  });
  expect(await policy.explain("choose-next-step")).toMatchObject({ producers: [] });
});

test("simulate starts no evidence process, and obeys the guards on activation", async () => {
  const { policy, operator, signer, activate, run } = await working(endless);
  await activate(stopAt(1));
  await run();
  const started = join(scratch(), "started");
  const files = {
    "look.sh": `touch ${started}`,
    "policy.json": JSON.stringify({ producers: { "look.sh": { "hook/id": "choose-next-step", interpreter: "sh" } } }),
  };
  const text = await policy.pack(files, signer, { name: "test" });
  expect(await policy.simulate(text)).toMatchObject({
    untried: ["test/look.sh"],
    changes: [{ simulated: { summary: "the default would stand" } }],
  });
  expect(existsSync(started)).toBe(false);

  await operator.guard({ ...observeOnly, "anchor/id": "package-activation", "grant-set": ["backend:table"] });
  expect(await refusalOf(policy.simulate(text))).toMatchObject({ code: "guard/denied", source: "guard:look" });
});

test("a name in the graph cannot become markup", async () => {
  const { policy } = await governed({ settings: { exclude: ['a"] --> <b>\n'] } });
  expect(await policy.graph()).toContain('["exclude = a#34;#93; --#62; #60;b#62;#10;"]');
});

test.each([
  ["production", 0],
  ["test", 1],
] as const)("in a %s engine, a package meant for tests would change %i decisions", async (impact, count) => {
  const { policy, signer, activate, run } = await working([op("READ (a.txt)"), answer()], { settings: { impact } });
  await activate({ "idle.json": table("choose-next-step") }, { name: "idle" });
  await run();
  const files = { ...stopAt(1), "policy.json": '{"operational/class":"test"}' };
  expect((await policy.simulate(await policy.pack(files, signer, { name: "test" }))).changes).toHaveLength(count);
});
