import type { GuardTerms, PolicyFiles } from "fenceline";
import { createEngine as edgeEngine } from "fenceline/edge";
import { memoryStorage } from "fenceline/testing";
import { testEngine } from "../../support/harness.ts";
import { governed, governing, newSigner, refusalOf, rule, table } from "../../support/policy.ts";
import { budgetGuard, databaseFile, keyAt, prefer, restrict, sql } from "../stage.ts";

type Governed = Awaited<ReturnType<typeof governed>>;

const TABLE = table("choose-next-step", rule(prefer("continue")));
const FILES = { "a.json": TABLE };

const of = (attempt: (setup: Governed) => Promise<unknown>) => async () => refusalOf(attempt(await governed()));
const packing = (files: PolicyFiles) => of(({ install }) => install(files));
const guarding = (terms: GuardTerms) => of(({ operator }) => operator.guard(terms));
const changed = (fields: object) => packing({ "a.json": JSON.stringify({ ...JSON.parse(TABLE), ...fields }) });

export default {
  "contract/unknown-schema": changed({ "schema/v": 2 }),
  "contract/invalid": changed({ extra: true }),
  "contract/too-large": packing({ "a.json": TABLE.padEnd(300_000) }),
  "identifier/invalid": changed({ "policy/id": "nse-policy:my-table" }),
  "hook/unknown": changed({ "hook/id": "grant-everything" }),
  "hook/version-mismatch": changed({ "hook/v": 2 }),
  "package/signing-authority-untrusted": of(async ({ policy }) =>
    policy.install(await policy.pack(FILES, await newSigner(), { name: "a" })),
  ),
  "package/digest-mismatch": of(async ({ policy, signer }) =>
    policy.install((await policy.pack(FILES, signer, { name: "a" })).replace("continue", "stop")),
  ),
  "package/conformance-failed": packing({
    ...FILES,
    "refusal-corpus.json": JSON.stringify({ schema: "operator-extension-refusal-corpus.v1", cases: [] }),
  }),
  async "package/incompatible"() {
    const { engine, activate } = await governing(await edgeEngine({ storage: memoryStorage() }));
    return refusalOf(activate({ "choose-next-step.js": "const decide = () => null" })).finally(() => engine.close());
  },
  "package/loose-import-disabled": of(async ({ policy, signer }) =>
    policy.importLoose(FILES, await policy.signLoose(FILES, signer), { name: "a" }),
  ),
  "activation/plan-stale": of(async ({ policy, operator, install }) => {
    const plan = await policy.plan((await install(FILES)).digest);
    await operator.envelope({ maxTurns: 1 });
    return operator.activate(plan);
  }),
  "activation/operator-binding-missing": of(async ({ policy }) =>
    policy.operator(await newSigner()).envelope({ maxTurns: 1 }),
  ),
  "activation/signature-invalid": of(async ({ policy, signer }) =>
    policy.operator({ ...(await newSigner()), key: signer.key }).envelope({ maxTurns: 1 }),
  ),
  "activation/challenge-stale": of(async ({ policy, signer }) => {
    let seen = { text: "", value: "" };
    async function sign(text: string) {
      seen = { text, value: await signer.sign(text) };
      return seen.value;
    }
    await policy.operator({ key: signer.key, sign }).envelope({ maxTurns: 1 });
    return policy.submit({ ...JSON.parse(seen.text.split("\n")[1]), signature: { alg: "ed25519", value: seen.value } });
  }),
  "activation/state-conflict": of(({ operator, signer }) => operator.revoke(signer.key)),
  "activation/session-not-eligible": of(async ({ policy, operator, install }) =>
    operator.try(await policy.plan((await install(FILES)).digest, { class: "production" })),
  ),
  "guard/anchor-unknown": guarding(restrict("before-lunch")),
  "guard/semantic-unsupported": guarding({ ...budgetGuard({ files: 1 }), "anchor/id": "model-selection" }),
  "guard/cap-exceeded": of(async ({ operator }) => {
    await operator.envelope({ maxGuardsPerAnchor: 0 });
    return operator.guard(restrict("capability-use"));
  }),
  "limit/out-of-range": of(({ operator }) => operator.envelope({ maxDepth: 65 })),
  "policy/revoked": of(async ({ operator }) => {
    const ref = await operator.envelope({ maxTurns: 1 });
    await operator.revoke(ref);
    return operator.revoke(ref);
  }),
  "policy/expired": of(({ operator }) => operator.envelope({ maxTurns: 1 }, { expiresAt: Date.now() - 1 })),
  async "policy/damaged"() {
    const storage = databaseFile();
    const { operator } = await governed({ storage });
    await operator.envelope({ maxTurns: 1 });
    await sql(storage, `UPDATE records SET body = x'ff' WHERE key = ${keyAt(1)}`);
    const workspace = await (await testEngine({ storage })).workspace();
    return refusalOf(workspace.look("```READ (a.txt)\n```"));
  },
  "extension/safe-mode": of(async ({ operator }) => {
    await operator.safeMode("enter");
    return operator.envelope({ maxTurns: 1 });
  }),
};
