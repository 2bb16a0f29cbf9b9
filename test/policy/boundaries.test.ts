import type { PolicyFiles } from "fenceline";
import { expect, test } from "vitest";
import { FIXED_LIMITS, fixed } from "../../src/core/decisions/bounds.ts";
import { SETTINGS } from "../../src/core/settings/settings.ts";
import { gate, hosted, saying } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { governed, governing, refusalOf, rule, table } from "../support/policy.ts";
import { spinning } from "../support/wasm.ts";
import { databaseFile, dropping, evidence, prefer, recordsIn, restrict, runUnder, scripted, stage } from "./stage.ts";

const HOOK = "assemble-prompt";
const TABLE = dropping("recap")["a.json"];
const RULE = rule(prefer("recap"));

const many = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));

/** Files of that size can be installed, and with one more they cannot, so none of them ever runs. */
const packing = (filesOf: (size: number) => PolicyFiles) => async (limit: number) => {
  const { install } = await governed();
  await install(filesOf(limit));
  expect((await refusalOf(install(filesOf(limit + 1)))).code).toBe("contract/too-large");
};

/** The run is refused, so nothing that the code said reaches a decision. */
const running = (filesOf: (limit: number) => PolicyFiles, code: string) => async (limit: number) =>
  expect(await runUnder(filesOf(limit))).toMatchObject({ problem: { code }, usage: { requests: [] } });

/** A server under a package that would be asked before any model is. */
async function guardedServer(settings: object, script = () => answer()) {
  const storage = databaseFile();
  const server = await hosted(script, { storage, settings });
  await (await governing(server.engine)).activate(dropping("recap"));
  return { ...server, decisions: () => recordsIn(storage, "decisions/") };
}

const PROOFS: Record<string, (limit: number) => Promise<unknown>> = {
  documentBytes: packing((size) => ({ "a.json": TABLE.padEnd(size) })),
  async documentDepth(limit) {
    const { policy } = await governed();
    const nested = JSON.parse("[".repeat(limit + 1) + "]".repeat(limit + 1));
    expect(await refusalOf(policy.submit(nested))).toMatchObject({ code: "contract/too-large", axis: "documentDepth" });
  },
  async packageBytes(limit) {
    const { install, policy } = await governed();
    const tooLarge = { code: "contract/too-large", axis: "packageBytes" };
    expect(await refusalOf(install({ [`${HOOK}.js`]: " ".repeat(limit + 1) }))).toMatchObject(tooLarge);
    expect(await refusalOf(policy.install(" ".repeat(2 * limit + 1)))).toMatchObject(tooLarge);
  },
  // The refusal corpus is one of them.
  packageFiles: packing((size) => Object.fromEntries(many(size - 1, (index) => [`${index}.${HOOK}.js`, ""]))),
  tableRules: packing((size) => ({ "a.json": table(HOOK, ...many(size, () => RULE)) })),
  rulePredicates: packing((size) => ({
    "a.json": table(HOOK, rule(prefer("recap"), ...many(size, () => "context/depth eq 0"))),
  })),
  guardCapabilities: packing((size) => ({
    "policy.json": JSON.stringify({
      guards: [restrict("command-execution", ...many(size, (index) => `runtime:r${index}`))],
    }),
  })),
  async guardsPerAnchor(limit) {
    const { activate, operator } = await governed({ settings: { maxGuardsPerAnchor: 99 } });
    const guards = many(limit, (index) => ({ ...restrict("capability-use"), "guard/name": `g${index}` }));
    await activate({ "policy.json": JSON.stringify({ guards }) });
    expect((await refusalOf(operator.guard(restrict("capability-use")))).code).toBe("guard/cap-exceeded");
  },
  async offerBytes(limit) {
    const { activate, one } = await stage([], {
      schemes: { notes: { description: "Notes", read: () => "", write: () => {} } },
    });
    await activate(scripted("classify-effect-risk", "throw new Error()"));
    const { problem } = await one("EDIT (notes:///a)", "é".repeat(limit / 2));
    expect(problem).toMatchObject({ code: "contract/too-large", axis: "offerBytes" });
  },
  evidenceItems: running(
    (limit) => evidence(`say '${JSON.stringify(many(limit + 1, () => ({})))}'`),
    "producer/output-malformed",
  ),
  producerOutputBytes: running(
    (limit) => scripted(HOOK, `return { kind: "order", "candidate/ids": ["x".repeat(${limit})] }`),
    "producer/output-malformed",
  ),
  producerMemoryBytes: running(
    (limit) => scripted(HOOK, `new ArrayBuffer(${limit + 1}); return null`),
    "producer/crash",
  ),
  producerFuel: running(
    (limit) => scripted(HOOK, `for (let step = 0; step < ${2 * limit}; step++); return null`),
    "producer/timeout",
  ),
  producerMs: running(() => ({ [`${HOOK}.wasm`]: spinning() }), "producer/timeout"),
  async hookMs(limit) {
    const { activate } = await governed();
    const scripts = many(limit / fixed("producerMs"), (index) => scripted(HOOK, "throw new Error()", `${index}.`));
    await activate(Object.assign({}, ...scripts));
    expect((await refusalOf(activate(dropping("recap"), { name: "more" }))).code).toBe("producer/budget-unavailable");
  },

  async matchTimeoutMs() {
    const { operator, one } = await stage([], {
      tree: { "a.txt": `${"a".repeat(60)}!\n` },
      settings: { matchTimeoutMs: 50 },
    });
    expect((await refusalOf(operator.envelope({ matchTimeoutMs: 1e6 }))).code).toBe("contract/invalid");
    expect((await one("FIND (a.txt) /^(a|aa)+\\1$/")).problem?.type).toBe("urn:fenceline:match-timeout");
  },
  async maxStreamBytes() {
    const { operator, workspace } = await stage([], { settings: { maxStreamBytes: 200 } });
    expect((await refusalOf(operator.envelope({ maxStreamBytes: 1e6 }))).code).toBe("contract/invalid");
    const output = (await workspace.do(op("sh", "seq 1000 1099"))).at(-1)?.body?.text;
    expect(output).toMatch(/^1000\n.*1099/s);
    expect(output).not.toContain("1050");
  },
  async maxRequestBytes() {
    const { raw, decisions } = await guardedServer({ maxRequestBytes: 1000 });
    expect([(await raw(saying("x".repeat(1000)))).status, await decisions()]).toEqual([413, []]);
  },
  async maxRequests() {
    const [asked, released] = [gate(), gate()];
    const { raw, decisions } = await guardedServer({ maxRequests: 1 }, async () => {
      asked.open();
      await released.opened;
      return answer();
    });
    const first = raw(saying("One."));
    await asked.opened;
    expect((await raw(saying("Two.", { workspace: "other" }))).status).toBe(503);
    released.open();
    await first;
    expect(await decisions()).toHaveLength(1);
  },
};

const LIMITS = Object.entries({ ...FIXED_LIMITS, ...SETTINGS }).filter(
  ([, limit]) => limit.class === "boundary-safety",
);

test("inv-extension-boundary-limit-proven", () => {
  expect(Object.keys(PROOFS).sort()).toEqual(LIMITS.map(([name]) => name).sort());
});

test.each(LIMITS)("input past %s is refused before policy decides anything on it", async (name, { value }) => {
  await PROOFS[name](value);
});
