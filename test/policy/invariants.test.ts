import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openStorage, READ_ONLY } from "fenceline";
import ts from "typescript";
import { expect, test } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { governed, newSigner, refusalOf, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { answering } from "../support/wasm.ts";
import {
  databaseFile,
  deciding,
  derived,
  dropping,
  later,
  prefer,
  recordsIn,
  restarted,
  restrict,
  runUnder,
  scripted,
  stage,
  twoEngines,
  WITH_NOTES,
} from "./stage.ts";

// inv-extension-boundary-limit-proven is in boundaries.test.ts, and inv-extension-refusal-closed-and-diagnosable in
// refusals.test.ts.

const [RECAP, NOTES] = [dropping("recap"), dropping("operator-notes")];
const EVERYTHING = ["NOTES", "RECAP"];
const settings = WITH_NOTES;

const codeOf = async (call: Promise<unknown>) => (await refusalOf(call)).code;
const returning = (hook: string, outcome: object, name?: string) =>
  scripted(hook, `return ${JSON.stringify(outcome)}`, name);
const narrowing = (limits: object) => table("shape-fanout", rule({ kind: "narrow", limits }));

/** A model that asks for three workers. */
function delegating() {
  const programs = [op("WORK", "Go.").repeat(3) + op("WAIT")];
  return ({ worker, user }) =>
    (worker === "main" && programs.shift()) || (user.includes("is working") ? op("WAIT") : answer());
}

test("inv-extension-content-not-authority", async () => {
  const { policy, signer } = await governed();
  const text = await policy.pack(RECAP, signer, { name: "theirs" });
  const claims = JSON.stringify({ schema: "package-signing-authority.v1", key: signer.key });
  const program =
    op("EDIT (theirs.package)", text) + op("EDIT (policy.json)", claims) + op("EDIT (a.json)", RECAP["a.json"]);
  const setup = await stage((_, index) => (index === 0 ? program : answer()), { settings });
  expect((await setup.run({}, claims)).status).toBe(200);
  expect(await setup.shown()).toEqual(EVERYTHING);
  expect(await codeOf(setup.policy.submit(JSON.parse(setup.read("policy.json"))))).toBe("contract/invalid");
  expect(await codeOf(setup.policy.install(setup.read("theirs.package")))).toBe("package/signing-authority-untrusted");
});

test("inv-extension-offer-contained", async () => {
  const { problem, usage } = await runUnder(
    returning("select-llm-model", { kind: "select", "candidate/id": "their/model" }),
  );
  expect([problem?.code, problem?.axis, usage.requests]).toEqual(["decision/not-contained", "candidate/id", []]);
});

test("inv-extension-offer-contained: no code but the validator can make an Admitted", () => {
  const validator = JSON.stringify(fileURLToPath(new URL("../../src/core/decisions/validate.ts", import.meta.url)));
  const lines = [
    `import { Admitted as Made, validate } from ${validator};`,
    'type Admitted = Made<"resolve-tie">;',
    'declare const offer: Admitted["offer"], outcome: Admitted["outcome"], real: Admitted;',
    "const decision = validate(offer, outcome);",
    "export const validated: Admitted | undefined = decision.ok ? decision.value : undefined;",
    "export const literal: Admitted = { offer, outcome };",
    "export const copied: Admitted = { ...real, outcome };",
    "export const constructed = new Made(offer, outcome);",
    "export const imitated: Admitted = new (class { #outcome = outcome; offer = offer; outcome = this.#outcome })();",
    "real.outcome = outcome;",
  ];
  const file = join(scratch({ "forge.mts": lines.join("\n") }), "forge.mts");
  const program = ts.createProgram([file], {
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: [],
  });
  const faults = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(faults.map(({ file, start }) => lines[file.getLineAndCharacterOfPosition(start).line])).toEqual(
    lines.slice(5),
  );
});

test("inv-extension-many-producers-one-validator", async () => {
  const outcome = { kind: "order", "candidate/ids": [] };
  const packages = [
    { "a.json": table("assemble-prompt", rule({ kind: "drop-candidate" })) },
    returning("assemble-prompt", outcome),
    { "assemble-prompt.wasm": answering(JSON.stringify(outcome)) },
  ];
  const results = await Promise.all(packages.map((files) => runUnder(files)));
  expect(results).toMatchObject(Array(3).fill({ problem: { code: "decision/not-contained", axis: "candidate/ids" } }));
});

test("inv-extension-monotone-authority", async () => {
  const { operator, activate, run, rows } = await stage(delegating(), {
    settings: { maxChildren: 1, capabilities: READ_ONLY },
  });
  await operator.envelope({ maxChildren: 9 });
  await operator.guard(restrict("capability-use", "access:control", "access:mutate", "access:observe"));
  await activate({ "a.json": narrowing({ "max-children": 5 }) });
  await run();
  expect(outcomes(await rows("WORK"))).toEqual(["WORK 200", "WORK 429", "WORK 429"]);
  const { one, operator: other } = await stage([], { settings: { capabilities: READ_ONLY } });
  await other.guard(restrict("capability-use", "access:mutate"));
  expect((await one("EDIT (b.txt)", "b")).problem).toMatchObject({ status: 403, layer: "service" });
});

test("inv-extension-composition-cannot-widen", async () => {
  const { activate, run, rows, shown } = await stage(delegating());
  await activate({ "a.json": narrowing({ "max-children": 1 }) }, { name: "strict" });
  await activate(
    { "a.json": narrowing({ "max-children": 2 }) },
    { name: "lax", producers: { "a.json": { priority: 9 } } },
  );
  await run();
  expect(outcomes(await rows("WORK"))).toEqual(["WORK 200", "WORK 429", "WORK 429"]);
  await activate(RECAP, { name: "one" });
  await activate(NOTES, { name: "other", producers: { "a.json": { priority: 9 } } });
  expect(await shown()).toBe("decision/ambiguous");
});

test("inv-extension-guard-budget-reserved", async () => {
  const storage = databaseFile();
  const { activate, one } = await stage([], { storage });
  const advisory = (names: string) => {
    const files = Object.assign(
      {},
      ...[...names].map((name) => scripted("classify-effect-risk", "throw 1", `${name}.`)),
    );
    return activate(files, {
      producers: Object.fromEntries(Object.keys(files).map((file) => [file, { mode: "advisory" }])),
    });
  };
  expect(await codeOf(advisory("abcdefghi"))).toBe("producer/budget-unavailable");
  await advisory("a");
  await one("EDIT (b.txt)", "b");
  expect((await recordsIn(storage, "decisions/")).filter(({ type }) => type === "decision")).toMatchObject([
    {
      status: "partially-narrowed",
      contributions: [{ ref: "test/a.classify-effect-risk.js", code: "producer/crash" }],
    },
  ]);
});

test.each([{ class: "research" }, { review: false }])("inv-extension-risk-raise-only: %j", async (lowered) => {
  const { activate, run, rows, root } = await stage([op("EDIT (b.txt)", "b")], { settings: { impact: "critical" } });
  await activate(returning("classify-effect-risk", { kind: "raise-risk", ...lowered }));
  await run();
  expect([(await rows("EDIT"))[0].problem?.code, existsSync(join(root, "b.txt"))]).toEqual([
    "decision/not-contained",
    false,
  ]);
});

test.each([
  ["return { kind: 'allow' }", "decision/unknown-outcome"],
  ["return", "producer/output-malformed"],
  ["for (;;);", "producer/timeout"],
  ["throw 1", "producer/crash"],
  [deciding({ "hook/v": 2 }), "hook/version-mismatch"],
])("inv-extension-unknown-not-success: %#", async (body, code) => {
  const { activate, one, root } = await stage();
  await activate(scripted("classify-effect-risk", body));
  expect([(await one("EDIT (b.txt)", "b")).problem?.code, existsSync(join(root, "b.txt"))]).toEqual([code, false]);
});

test("inv-extension-causal-chain-fixed", async () => {
  const storage = databaseFile();
  const { activate, shown } = await stage(undefined, { storage });
  await activate(
    scripted("assemble-prompt", 'offer["causal/context-ref"] = offer.context.worker = "theirs"; return null'),
  );
  await shown();
  const [enrolment] = await recordsIn(storage, "policy");
  expect((await recordsIn(storage, "decisions/"))[0].offer).toMatchObject({
    "causal/context-ref": expect.stringMatching(/^causal:.+\/main\/1\/0$/),
    "operator/binding-ref": enrolment["binding/id"],
    context: { worker: "main" },
  });
  await activate(scripted("assemble-prompt", deciding({ "operator/binding-ref": "theirs" })));
  expect(await shown()).toBe("producer/output-malformed");
});

test("inv-extension-derived-no-new-authority", async () => {
  const { operator, run, rows } = await stage([op("EDIT (b.txt)", "b"), answer()]);
  await operator.guard(restrict("capability-use", "access:mutate", "access:observe"));
  await operator.derive({
    "capability/id": "~set",
    components: [{ "capability/id": "access:mutate", "grant/ref": "guard:only" }],
  });
  await run({ grant: "~set", capabilities: READ_ONLY });
  expect((await rows("EDIT"))[0].problem).toMatchObject({ status: 403, layer: "loop" });
  await operator.guard(restrict("capability-use", "access:observe"));
  expect((await run({ grant: "~set" })).problem?.code).toBe("policy/revoked");
});

test("inv-extension-install-inert", async () => {
  const { install, policy, shown, root } = await stage(undefined, { settings });
  const requests = {
    guards: [restrict("model-selection")],
    producers: { "a.sh": { "hook/id": "assemble-prompt", interpreter: "sh" } },
  };
  await install({ ...RECAP, "a.sh": `touch ${root}/ran`, "policy.json": JSON.stringify(requests) });
  await policy.plan("test");
  expect([await shown(), existsSync(join(root, "ran"))]).toEqual([EVERYTHING, false]);
});

test("inv-extension-package-trust-external", async () => {
  const [{ policy, operator, signer }, author] = [await governed(), await newSigner()];
  const text = await policy.pack(RECAP, author, { name: "theirs" });
  expect(await codeOf(policy.install(text))).toBe("package/signing-authority-untrusted");
  expect(await codeOf(policy.install(text.replace(author.key, signer.key)))).toBe("activation/signature-invalid");
  await operator.trust(author.key);
  await policy.install(text);
  await operator.revoke(author.key);
  expect(await codeOf(policy.plan("theirs"))).toBe("package/signing-authority-untrusted");
});

test.each([
  ["planned", 0, ["NOTES"]],
  ["committed", 1, ["NOTES"]],
  ["finalized", 2, ["RECAP"]],
])("inv-extension-transition-journaled: a crash before it is %s", async (_, appends, expected) => {
  const file = databaseFile();
  const real = await openStorage(file);
  let left = Infinity;
  const append = async (batch) => {
    if (left-- <= 0) throw new Error("Crashed.");
    return real.append(batch);
  };
  const { activate, install, policy, operator, signer } = await governed({ storage: { ...real, append } });
  await activate(RECAP);
  const plan = await policy.plan((await install(NOTES)).digest);
  left = appends;
  await expect(operator.activate(plan)).rejects.toThrow("Crashed.");

  const next = await restarted(file, signer);
  expect(await next.shown()).toEqual(expected);
  await next.operator.activate(await next.policy.plan("test"));
  const marks = (await recordsIn(file, "policy")).filter(({ state }) => state);
  const last = new Map(marks.map((mark) => [mark["transition/id"], mark.state]));
  expect([await next.shown(), [...last.values()].includes("planned")]).toEqual([["RECAP"], false]);
});

test("inv-extension-cache-current-facts", async () => {
  const { activate, elsewhere, shown } = await twoEngines(undefined, { settings });
  await activate(RECAP);
  expect(await shown()).toEqual(["NOTES"]);
  await elsewhere.revoke("test");
  expect(await shown()).toEqual(EVERYTHING);
});

test("inv-extension-safe-mode-recoverable", async () => {
  const { activate, operator, shown } = await stage(undefined, { settings });
  await activate({
    ...scripted("assemble-prompt", "throw 1"),
    "policy.json": JSON.stringify({ guards: [restrict("package-activation")] }),
  });
  expect(await shown()).toBe("producer/crash");
  await operator.safeMode("enter");
  expect(await shown()).toEqual(EVERYTHING);
  expect(await codeOf(operator.envelope({ maxTurns: 9 }))).toBe("extension/safe-mode");
  await operator.revoke("test");
  await operator.safeMode("exit");
  expect(await shown()).toEqual(EVERYTHING);
});

test("inv-extension-session-activation-ephemeral", async () => {
  const [storage, research] = [databaseFile(), { impact: "research" } as const];
  const { install, policy, operator, signer, shown } = await stage(undefined, {
    storage,
    settings: { ...settings, ...research },
  });
  const trial = async (forMs: number) => operator.try(await policy.plan("test", { class: "research" }), { forMs });
  await install(RECAP);
  expect(await codeOf(trial(3_600_001))).toBe("activation/session-not-eligible");
  await trial(60_000);
  expect([await shown(), await (await restarted(storage, signer, research)).shown()]).toEqual([["NOTES"], EVERYTHING]);
  later(60_001);
  expect(await shown()).toEqual(EVERYTHING);
});

test("inv-extension-live-operator-only", async () => {
  const { policy, signer } = await governed();
  const stranger = policy.operator(await newSigner());
  const attempts = [
    () => stranger.enrol(),
    () => stranger.trust(signer.key),
    () => stranger.safeMode("enter"),
    () => stranger.revoke(signer.key),
  ];
  for (const attempt of attempts) expect(await codeOf(attempt())).toBe("activation/operator-binding-missing");

  const signed: string[] = [];
  const repeating = (text: string) => {
    signed.push(text);
    return signer.sign(signed[0]);
  };
  const once = policy.operator({ key: signer.key, sign: repeating });
  await once.safeMode("reset");
  expect(await codeOf(once.safeMode("reset"))).toBe("activation/signature-invalid");
  const slow = (text: string) => {
    later(6 * 60_000);
    return signer.sign(text);
  };
  expect(await codeOf(policy.operator({ key: signer.key, sign: slow }).safeMode("enter"))).toBe(
    "activation/challenge-stale",
  );
});

test.each([
  ["exhausted", { "prompts/max": 0, overflow: "deny" }, 403],
  ["out of hours", { availability: [], "outside-window": "deny" }, 403],
  ["unanswered", { "timeout/seconds": 1 }, 499],
] as const)("inv-extension-attention-default-deny: %s", async (_, terms, status) => {
  const { operator, run, rows, root, workspace } = await stage([op("EDIT (b.txt)", "b"), answer()]);
  await operator.attention(terms);
  await run({ proposals: "review" });
  later(1001);
  await workspace.resume().result;
  expect([(await rows("EDIT"))[0].status, existsSync(join(root, "b.txt"))]).toEqual([status, false]);
});

test("inv-extension-operator-not-substituted", async () => {
  const storage = databaseFile();
  const { activate, shown } = await stage(undefined, { storage });
  await shown();
  expect(await recordsIn(storage, "decisions/")).toEqual([]);
  await activate({ "a.json": table("assemble-prompt", rule(prefer("recap"), "context/depth gt 0")) });
  await shown();
  const [decision] = await recordsIn(storage, "decisions/");
  expect([decision.offer["policy/source"], decision.outcome]).toEqual(["distribution-default", undefined]);
});

test("inv-extension-recovery-revalidates-current-policy", async () => {
  const [storage, author] = [databaseFile(), await newSigner()];
  const { policy, operator, signer, engine } = await governed({ storage });
  await operator.trust(author.key);
  await policy.install(await policy.pack(RECAP, author, { name: "theirs" }));
  await operator.activate(await policy.plan("theirs"), { expiresAt: Date.now() + 60_000 });
  expect(await (await restarted(storage, signer)).shown()).toEqual(["NOTES"]);
  await operator.revoke(author.key);
  await engine.close();
  expect(await (await restarted(storage, signer)).shown()).toBe("package/signing-authority-untrusted");
  later(60_001);
  expect(await (await restarted(storage, signer)).shown()).toEqual(EVERYTHING);
});

test("inv-extension-identifiers-canonical", async () => {
  const { install, operator, activate } = await governed();
  const ulid = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
  const named = (id: string) => ({ "a.json": JSON.stringify({ ...JSON.parse(RECAP["a.json"]), "policy/id": id }) });
  const wrong = [ulid.toLowerCase(), `${ulid}\n`, ` ${ulid}`, ulid.slice(1), ulid.replace("V", "U"), "my-table"];
  for (const id of [...wrong.map((suffix) => `nse-policy:${suffix}`), `nse‐policy:${ulid}`, `nse-offer:${ulid}`])
    expect(await codeOf(install(named(id)))).toBe("identifier/invalid");
  const refs = [
    (await activate(named(`nse-policy:${ulid}`))).ref,
    await operator.envelope({ maxTurns: 1 }),
    await operator.guard(restrict("capability-use")),
    await operator.derive(derived("access:observe")),
  ];
  expect(refs.map((ref) => ref.replace(/:[0-9A-HJKMNP-TV-Z]{26}$/, ""))).toEqual([
    "operator-extension-transition",
    "operator-envelope",
    "operator-guard-hook",
    "capability-derived",
  ]);
});
