// What operator policy costs: a turn and start-up, with the example package and with none, and a decision against Cedar's.
// Exits 1 if the package adds a tenth to a turn, or if a decision is not twice as fast as Cedar's.
// The model is a function in this process, its time is left out, and the journal is on disk.
// Usage: node bench/policy.mjs [rounds]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { build } from "esbuild";
import { createEngine } from "../dist/node.js";
import { activateExample } from "./peers/drivers/example-package.mjs";

// Node 20 can crash when it undoes the inlining of a call into Cedar.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

const ROUNDS = Number(process.argv[2] ?? 31);
const [TURNS, RULES, DECISIONS] = [200, 50, 500];
const [MOST_OVERHEAD, LEAST_SPEEDUP] = [1.1, 2];

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const env = { PATH: process.env.PATH, HOME: folder };

/** Unlike the clock, CPU time does not count what a busy machine gives to others. */
function now() {
  const { user, system } = process.cpuUsage();
  return { cpu: (user + system) / 1000, wall: performance.now() };
}

const since = (then, end = now()) => ({ cpu: end.cpu - then.cpu, wall: end.wall - then.wall });
/** The lower quartile: other work on the machine only ever adds time. */
const typical = (values) => values.toSorted((a, b) => a - b)[values.length >> 2];
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const round = (value) => Number(value.toPrecision(3));

/** Runs both in turn, after a round to warm up, each going first as often as the other. Gives a row for each clock. */
async function compare(measure, contenders) {
  const entries = Object.entries(contenders).map(([name, run]) => ({ name, run, samples: [] }));
  for (const { run } of entries) await run();
  for (let count = 0; count < ROUNDS; count++)
    for (const { run, samples } of count % 2 ? entries.toReversed() : entries) samples.push(await run());
  const rows = ["cpu", "wall"].map((clock) => {
    const times = entries.map(({ name, samples }) => [name, typical(samples.map((sample) => sample[clock]))]);
    const shown = Object.fromEntries(times.map(([name, time]) => [name, round(time)]));
    // The machine's load drifts, so each round is compared with itself.
    const [first, second] = entries.map(({ samples }) => samples);
    const ratios = first.map((sample, count) => second[count][clock] / sample[clock]);
    return { measure, clock, ...shown, "median ratio": round(median(ratios)) };
  });
  console.table(rows);
  return rows[0]["median ratio"];
}

const op = (heading, body) => `\`\`\`${heading}\n${body ? `${body}\n` : ""}\`\`\`\n`;
const work = (turn) =>
  op(`READ (source.ts) <${turn + 1},${turn + 80}>`) + (turn % 4 === 0 ? op("EDIT (count.txt) <1>", `${turn}`) : "");

const root = join(folder, "project");
execFileSync("git", ["init", "-q", root]);
const source = Array.from({ length: 1200 }, (_, line) => `export const value${line} = compute(${line * 7919});\n`);
writeFileSync(join(root, "source.ts"), source.join(""));
writeFileSync(join(root, "count.txt"), "none\n");
execFileSync("git", ["add", "."], { cwd: root });

/** A new database, with the package in force or with no policy at all. */
async function database(isGoverned) {
  const storage = join(mkdtempSync(join(folder, "db-")), "journal.db");
  const engine = await createEngine({ storage, env });
  if (isGoverned) await activateExample(engine);
  await engine.close();
  return storage;
}

/** The engine's mean time between two requests. */
async function turn(isGoverned) {
  const total = { cpu: 0, wall: 0 };
  let [turns, replied] = [0, undefined];
  const cost = { kind: "estimated", amount: { amount: "0.01", currency: "USD" }, source: "bench" };
  const model = {
    provider: "bench",
    model: "scripted",
    limits: async () => ({ contextWindow: 32_000 }),
    prices: async () => ({ input: 1, output: 5 }),
    async generate({ packet: { system, log, tail } }) {
      for (const [clock, ms] of Object.entries(replied ? since(replied) : {})) total[clock] += ms / TURNS;
      const length = log.reduce((sum, { text }) => sum + text.length, system.text.length + tail.length);
      const text = turns++ < TURNS ? work(turns) : op("KILL", "done");
      // A real request lets the event loop turn.
      await new Promise(setImmediate);
      replied = now();
      const usage = { inputTokens: Math.ceil(length / 4) };
      return {
        outcome: { kind: "reply", text, reasoning: "", cutOff: false },
        accounting: { provider: "bench", model: "scripted", outcome: "response", usage, cost },
      };
    },
  };
  const engine = await createEngine({ storage: await database(isGoverned), model, env });
  const { status, problem } = await (await engine.workspace({ root })).run("Work.", { proposals: "accept" }).result;
  await engine.close();
  if (status !== 200) throw new Error(problem?.detail);
  return total;
}

/** A new process, from its start until a READ is done. */
function startUp(storage) {
  const program = `
    import { createEngine } from ${JSON.stringify(new URL("../dist/node.js", import.meta.url))};
    const engine = await createEngine({ storage: ${JSON.stringify(storage)} });
    await (await engine.workspace({ root: ${JSON.stringify(root)} })).do(${JSON.stringify(op("READ (count.txt)"))});
    const { user, system } = process.cpuUsage();
    console.log(JSON.stringify({ cpu: (user + system) / 1000, wall: performance.now() }));
    await engine.close();`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], { env }));
}

/** A decision has no entry of its own in the library, so its parts are bundled as they are for dist. */
async function decisionParts() {
  const modules = ["compose", "offer", "producers", "table"].map((name) => `core/decisions/${name}`);
  const contents = [...modules, "adapters/system/index"].map((path) => `export * from "./${path}.ts";`).join("\n");
  const outfile = join(folder, "decisions.mjs");
  await build({
    stdin: { contents, resolveDir: here("../src") },
    bundle: true,
    format: "esm",
    platform: "node",
    outfile,
  });
  return import(pathToFileURL(outfile));
}

/** Each rule wants a person for one tool's commands in one range of sizes. About half of the effects match one. */
const rules = Array.from({ length: RULES }, (_, index) => ({ word: `tool${index} `, least: index }));
const effects = Array.from({ length: DECISIONS }, (_, index) => ({
  operation: "sh",
  command: `run tool${index % (2 * RULES)} --target ${index}`,
  bytes: index % 200,
}));

async function tableJudge() {
  const { compileTable, compose, offerOf, tableAnswer, system } = await decisionParts();
  const hook = "classify-effect-risk";
  const written = rules.map(({ word, least }) => ({
    "when/all": [
      { field: "context/operation", op: "eq", value: "sh" },
      { field: "context/command", op: "contains", value: word },
      { field: "context/bytes", op: "gte", value: least },
    ],
    decision: { kind: "raise-risk" },
  }));
  const table = compileTable({ schema: "nse-policy-table.v1", "hook/id": hook, rules: written }, "The table", "bench");
  const answer = tableAnswer(table.value);
  const producer = {
    ref: "bench",
    backend: "table",
    mode: "required",
    priority: 0,
    package: "",
    generation: 1,
    answer,
  };
  const provenance = {
    "causal/context-ref": "causal:bench",
    "policy/source": "distribution-default",
    "envelope/refs": [],
  };
  return async (effect) => {
    const question = { candidates: [], context: { ...effect, class: "production", review: false } };
    const { decision } = await compose(offerOf(hook, question, provenance, system), [producer], system);
    if (!decision.ok) throw new Error(decision.problem.detail);
    return decision.value?.outcome.review === true;
  };
}

function cedarJudge() {
  const written = rules.map(
    ({ word, least }) => `permit (principal, action, resource)
      when { context.operation == "sh" && context.command like "*${word}*" && context.bytes >= ${least} };`,
  );
  preparsePolicySet("rules", { staticPolicies: written.join("\n") });
  const [principal, action, resource] = ["Worker", "Action", "Workspace"].map((type) => ({ type, id: "one" }));
  return (context) =>
    statefulIsAuthorized({ principal, action, resource, context, preparsedPolicySetId: "rules", entities: [] }).response
      .decision === "allow";
}

const expected = effects.map(({ command, bytes }) =>
  rules.some(({ word, least }) => command.includes(word) && bytes >= least),
);

/** Microseconds a decision. */
async function decide(judge) {
  const began = now();
  for (const [index, effect] of effects.entries())
    if ((await judge(effect)) !== expected[index]) throw new Error(`Effect ${index} was judged wrongly.`);
  const { cpu, wall } = since(began);
  return { cpu: (1000 * cpu) / DECISIONS, wall: (1000 * wall) / DECISIONS };
}

const overhead = await compare("ms a turn", { "no policy": () => turn(false), package: () => turn(true) });
const [bare, governed] = [await database(false), await database(true)];
await compare("ms to start", { "no policy": () => startUp(bare), package: () => startUp(governed) });
const [ours, theirs] = [await tableJudge(), cedarJudge()];
const speedup = await compare(`µs a decision, ${RULES} rules`, {
  table: () => decide(ours),
  cedar: () => decide(theirs),
});
process.exitCode = overhead < MOST_OVERHEAD && speedup >= LEAST_SPEEDUP ? 0 : 1;
