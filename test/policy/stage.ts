import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createClient, type InStatement } from "@libsql/client/sqlite3";
import {
  type EngineOptions,
  openStorage,
  type PlanOptions,
  type PolicyFiles,
  type RunOptions,
  type Signer,
  type Workspace,
} from "fenceline";
import { type ScriptedModel, scriptedModel } from "fenceline/testing";
import { onTestFinished, vi } from "vitest";
import { answer, project, testEngine } from "../support/harness.ts";
import { governing, rule, table } from "../support/policy.ts";
import { scratch, type Tree } from "../support/scratch.ts";

export type Script = Parameters<typeof scriptedModel>[0];

export type StageOptions = EngineOptions & { tree?: Tree; root?: string; provider?: Partial<ScriptedModel> };

export const databaseFile = () => join(scratch(), "journal.db");

export const WITH_NOTES = { operatorNotes: "NOTES", recap: "RECAP" };

/** A package that drops one section of every packet. */
export const dropping = (section: string) => ({
  "a.json": table("assemble-prompt", rule({ kind: "drop-candidate" }, `candidate/id eq ${section}`)),
});

/** Makes a run, and gives which of `WITH_NOTES` its model was shown, or the code that it was refused with. */
const showing =
  (own: Workspace, { packets }: ScriptedModel) =>
  async (workspace = own) => {
    const { problem } = await workspace.run("Do it.").result;
    if (problem) return problem.code ?? problem.detail;
    const { system, user } = packets[packets.length - 1];
    return Object.values(WITH_NOTES).filter((text) => (system + user).includes(text));
  };

/** Another engine on a database that has policy already. */
export async function restarted(storage: EngineOptions["storage"], signer: Signer, settings = {}) {
  const model = scriptedModel(() => answer());
  const engine = await testEngine({ storage, model, settings: { ...WITH_NOTES, ...settings } });
  const policy = await engine.policy();
  return { engine, policy, signer, operator: policy.operator(signer), shown: showing(await engine.workspace(), model) };
}

/** A workspace, a scripted model and an enrolled operator, on one engine. */
export async function stage(script: Script = () => answer(), options: StageOptions = {}) {
  const { tree = { "a.txt": "a\n" }, root = scratch(tree), provider, settings, ...rest } = options;
  const model = { ...scriptedModel(script), ...provider };
  const setup = await project(tree, { model, root, settings: { git: false, include: ["**"], ...settings }, ...rest });
  const run = (more?: RunOptions<unknown>, prompt = "Do it.") =>
    setup.workspace.run(prompt, { proposals: "accept", ...more }).result;
  const rows = async (op: string, worker?: string) =>
    (await setup.workspace.log(worker)).filter((row) => row.op === op);
  return { ...setup, ...(await governing(setup.engine)), model, run, rows, shown: showing(setup.workspace, model) };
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

/** A web server of the test's own. `/to/<url>` redirects, and `seen` lists the paths that it was asked for. */
export async function site() {
  const seen: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    seen.push(url);
    if (url.startsWith("/to/")) response.writeHead(302, { location: url.slice(4) });
    response.end("A page.");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, origin: `http://${host}`, seen, settings: { allowPrivateNetwork: true } };
}

/** A shell process that does `body` for each offer, where `say ITEMS` answers it. */
export const evidence = (body: string) => ({
  "judge.sh": `field() { printf %s "$line" | sed "s|.*\\"$1\\":\\"\\([^\\"]*\\)\\".*|\\1|"; }
say() { echo '{"schema":"nse-middleware-evidence.v1","invocation/id":"'$(field invocation/id)'","offer/digest":"'\${2:-$(field offer/digest)}'","items":'$1'}'; }
while read -r line; do ${body}; done`,
  "policy.json": JSON.stringify({ producers: { "judge.sh": { "hook/id": "assemble-prompt", interpreter: "sh" } } }),
});

/** Sets the clock forward for the rest of the test. Timers stay real. */
export function later(ms: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}
