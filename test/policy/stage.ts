import { join } from "node:path";
import { createClient, type InStatement } from "@libsql/client/sqlite3";
import { type EngineOptions, openStorage, type PlanOptions, type PolicyFiles, type RunOptions } from "fenceline";
import { type ScriptedModel, scriptedModel } from "fenceline/testing";
import { signedText } from "../../src/core/policy/signed.ts";
import { answer, project, testEngine } from "../support/harness.ts";
import { type governed, governing } from "../support/policy.ts";
import { scratch, type Tree } from "../support/scratch.ts";

export type Script = Parameters<typeof scriptedModel>[0];

export type StageOptions = EngineOptions & { tree?: Tree; root?: string; provider?: Partial<ScriptedModel> };

export const databaseFile = () => join(scratch(), "journal.db");

/** A workspace, a scripted model and an enrolled operator, on one engine. */
export async function stage(script: Script = () => answer(), options: StageOptions = {}) {
  const { tree = { "a.txt": "a\n" }, root = scratch(tree), provider, settings, ...rest } = options;
  const model = { ...scriptedModel(script), ...provider };
  const setup = await project(tree, { model, root, settings: { git: false, include: ["**"], ...settings }, ...rest });
  const run = (more?: RunOptions<unknown>, prompt = "Do it.") =>
    setup.workspace.run(prompt, { proposals: "accept", ...more }).result;
  const rows = async (op: string, worker?: string) =>
    (await setup.workspace.log(worker)).filter((row) => row.op === op);
  return { ...setup, ...(await governing(setup.engine)), model, run, rows };
}

/** The same on a file, with the operator at a second engine. */
export async function twoEngines(script?: Script, options: StageOptions = {}) {
  const storage = databaseFile();
  const first = await stage(script, { storage, ...options });
  const policy = await (await testEngine({ storage })).policy();
  return { ...first, storage, elsewhere: policy.operator(first.signer) };
}

export const restrict = (anchor: string, ...capabilities: string[]) =>
  ({ "guard/name": "only", "anchor/id": anchor, operation: "restrict", "grant-set": capabilities }) as const;

const AT_EFFECTS = { "anchor/id": "agent-effect-admission" };

export const budgetGuard = (budget: { files?: number; bytes?: number; count?: number }) =>
  ({ ...AT_EFFECTS, "guard/name": "small", operation: "narrow", budget }) as const;

export const classGuard = {
  ...AT_EFFECTS,
  "guard/name": "care",
  operation: "raise-risk",
  "operational-class": "critical",
} as const;

export const derived = (...capabilities: string[]) => ({
  "capability/id": "~set",
  components: capabilities.map((id) => ({ "capability/id": id })),
});

export const prefer = (id: string) => ({ kind: "prefer-candidate", "candidate/id": id });

/** A script producer, as a package's files. */
export const scripted = (hook: string, body: string, name = "") => ({
  [`${name}${hook}.js`]: `function decide(offer) { ${body} }`,
});

/** A script's body that gives a whole decision, with `changes` laid over it. */
export const deciding = (changes: object) => `return {
  schema: "nse-hook-decision.v1", "schema/v": 1, "hook/id": offer["hook/id"], "hook/v": 1,
  "invocation/id": offer["invocation/id"], "offer/digest": offer["offer/digest"],
  outcome: { kind: "defer-to-host" }, ...${JSON.stringify(changes)} }`;

/** The outcome of a run under a package. */
export async function runUnder(files: PolicyFiles, options?: PlanOptions) {
  const { activate, run } = await stage();
  await activate(files, options);
  return run();
}

type Governing = Pick<Awaited<ReturnType<typeof governed>>, "policy" | "signer">;

/** A document that is signed by hand, as it would be off the host. */
export async function signed(
  { policy, signer }: Governing,
  binding: string,
  fields: { schema: string; [key: string]: unknown },
) {
  const document = {
    "operator/binding-ref": binding,
    "issued-at": new Date().toISOString(),
    challenge: await policy.challenge(),
    ...fields,
  };
  return { ...document, signature: { alg: "ed25519", value: await signer.sign(signedText(document)) } };
}

/** Runs SQL on a database file, behind every engine's back. */
export async function sql(file: string, ...statements: InStatement[]) {
  const client = createClient({ url: `file:${file}` });
  const results = await client.batch(statements, "write");
  client.close();
  return results;
}

/** SQL for the key of a record of the policy stream. */
export const keyAt = (position: number) => `(SELECT (id << 32) + ${position} FROM streams WHERE name = 'policy')`;

/** The records of the streams whose names start with `prefix`, parsed. */
export async function recordsIn(file: string, prefix: string) {
  const storage = await openStorage(file);
  const streams = await storage.list(prefix);
  const read = await Promise.all((streams.ok ? streams.value : []).map((name) => storage.read(name, 0)));
  await storage.close();
  return read.flatMap((records) => (records.ok ? records.value : [])).flatMap((record) => JSON.parse(record));
}
