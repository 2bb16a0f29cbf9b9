// What a flow's passage and a room's turn cost beside an ordinary turn. Exits 1 if either costs more than it may.
// Each figure is the engine's mean processor time between a response and the next request, with the journal on disk.
//   node bench/undertakings.mjs [rounds]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createEngine } from "../dist/node.js";
import { processorMs } from "./wide/meter.mjs";
import { ANSWER, flowOf, modelOf, op, roomOf, roomReply, times } from "./wide/scripts.mjs";

const [ROUNDS, STEPS] = [Number(process.argv[2] ?? 15), 60];
const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const root = join(folder, "project");
execFileSync("git", ["init", "-q", root]);
writeFileSync(join(root, "a.ts"), times(STEPS * 100, (n) => `export const value${n} = f(${n * 7919});\n`).join(""));
execFileSync("git", ["add", "."], { cwd: root });

const flow = (mode) => (engine, workspace, options) => engine.flow(workspace, flowOf(STEPS, mode), "Go.", options);
const room = (mode) => (engine, workspace, options) => engine.room(workspace, roomOf(STEPS, mode), "Go.", options);

async function runs(_, workspace, options) {
  for (let count = 1; count < STEPS; count++) await workspace.run("Go.", options).result;
  return workspace.run("Go.", options);
}

/** How each starts, what the model says, and how many ordinary turns it may cost. A `loop` holds one of its own. */
const KINDS = {
  "an ordinary turn, which reads 100 lines": [
    (_, workspace, options) => workspace.run("Go.", options),
    (n) => (n < STEPS ? op(`READ (a.ts) <${n * 100 - 99},${n * 100}>`) : ANSWER),
  ],
  "an ordinary run of one turn": [runs, () => ANSWER],
  "a flow's passage, call": [flow("call"), (n) => `Draft ${n}.`, 1],
  "a flow's passage, loop": [flow("loop"), () => ANSWER, 2],
  "a room's turn, call": [room("call"), (n) => roomReply(n, STEPS, "call"), 1],
  "a room's turn, loop": [room("loop"), (n) => roomReply(n, STEPS, "loop"), 2],
};

const engine = await createEngine({
  storage: join(folder, "journal.db"),
  env: { PATH: process.env.PATH, HOME: folder },
});

async function overhead([start, reply]) {
  let [total, requests, replied] = [0, 0, 0];
  const model = modelOf(async () => {
    if (requests++ > 0) total += processorMs() - replied;
    // A real request lets the event loop turn.
    await new Promise(setImmediate);
    replied = processorMs();
    return reply(requests);
  });
  const { status, problem } = await (await start(engine, await engine.workspace({ root }), { model })).result;
  if (status !== 200 || requests !== STEPS) throw new Error(`${status} after ${requests} requests: ${problem?.detail}`);
  return total / (requests - 1);
}

// They take turns, after two rounds to warm up, and each round is compared with itself.
const rounds = [];
for (let round = -2; round < ROUNDS; round++) {
  const samples = [];
  for (const kind of Object.values(KINDS)) samples.push(await overhead(kind));
  if (round >= 0) rounds.push(samples);
}
await engine.close();

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
console.log("| Step | Processor ms | In ordinary turns | At most |\n| --- | --- | --- | --- |");
for (const [at, [name, [, , most]]] of Object.entries(KINDS).entries()) {
  const [ms, ratio] = [median(rounds.map((each) => each[at])), median(rounds.map((each) => each[at] / each[0]))];
  console.log(`| ${name} | ${ms.toFixed(2)} | ${ratio.toFixed(2)} | ${most ?? ""}${ratio > most ? ", missed" : ""} |`);
  if (ratio > most) process.exitCode = 1;
}
