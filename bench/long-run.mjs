// What a turn costs the engine late in a long run, against early in it. Exits 1 if either figure grows by half.
// The model is a function in this process, its time is left out, and the journal is on disk.
// Usage: node bench/long-run.mjs [rounds]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createEngine } from "../dist/node.js";

const ROUNDS = Number(process.argv[2] ?? 5);
const BOUND = 1.5;
/** Making room comes in bursts, so each figure is a mean over the turns around the one that it stands for. */
const SPAN = 60;
const [EARLY, LATE] = [50, 1000];
const MARKS = [EARLY, LATE].flatMap((turn) => [turn - SPAN / 2, turn + SPAN / 2]);

const op = (heading, body) => `\`\`\`${heading}\n${body ? `${body}\n` : ""}\`\`\`\n`;
const source = Array.from({ length: 1200 }, (_, line) => `export const value${line} = compute(${line * 7919});\n`);

const work = (turn) =>
  op(`READ (source.ts) <${turn + 1},${turn + 80}>`) + (turn % 4 === 0 ? op("EDIT (count.txt) <1>", `${turn}`) : "");

const MODELS = {
  "never curates": work,
  "kills old turns": (turn, tail) => {
    const now = Number(/This is turn 1\/(\d+)/.exec(tail)[1]);
    return work(turn) + (tail.includes("nearly full") ? op(`KILL (log:///1/[3-${now - 4}])`) : "");
  },
  "folds every READ": (turn) => work(turn) + op("FOLD (log:///**/READ)"),
  "kills every READ": (turn) => work(turn) + op("KILL (log:///**/READ)"),
};

/** Unlike the clock, this does not count the time that a busy machine gives to others. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Runs `turns` turns. Gives the engine's time before each, and the size of the database afterwards. */
async function run(script, turns) {
  const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
  const [root, storage] = [join(folder, "project"), join(folder, "journal.db")];
  execFileSync("git", ["init", "-q", root]);
  writeFileSync(join(root, "source.ts"), source.join(""));
  writeFileSync(join(root, "count.txt"), "none\n");
  execFileSync("git", ["add", "."], { cwd: root });

  const times = [];
  let since = cpuMs();
  const model = {
    provider: "bench",
    model: "scripted",
    limits: async () => ({ contextWindow: 32_000 }),
    async generate({ packet: { system, log, tail } }) {
      const turn = times.push(cpuMs() - since);
      const length = log.reduce((sum, { text }) => sum + text.length, system.text.length + tail.length);
      const text = turn < turns ? script(turn, tail) : op("KILL", "done");
      const [usage, cost] = [{ inputTokens: Math.ceil(length / 4) }, { kind: "unknown", reason: "scripted" }];
      // A real request lets the event loop turn.
      await new Promise(setImmediate);
      since = cpuMs();
      return {
        outcome: { kind: "reply", text, reasoning: "", cutOff: false },
        accounting: { provider: "bench", model: "scripted", outcome: "response", usage, cost },
      };
    },
  };
  try {
    const engine = await createEngine({ storage, model, env: { PATH: process.env.PATH, HOME: folder } });
    const { status, problem } = await (await engine.workspace({ root })).run("Work.", { proposals: "accept" }).result;
    await engine.close();
    if (status !== 200) throw new Error(problem?.detail);
    return { times, bytes: statSync(storage).size };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
/** The lower quartile: other work on the machine only ever adds time. */
const typical = (values) => values.toSorted((a, b) => a - b)[values.length >> 2];

const rows = [];
for (const [name, script] of Object.entries(MODELS)) {
  // These runs also warm the engine up, without which the early turns would look slow.
  const sizes = [];
  for (const turns of MARKS) sizes.push((await run(script, turns)).bytes);
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push((await run(script, MARKS.at(-1))).times);

  // Every round does the same work in a given turn, so comparing rounds removes only the machine's noise.
  const times = rounds[0].map((_, turn) => typical(rounds.map((round) => round[turn])));
  const figures = {
    "CPU ms a turn": [0, 2].map((mark) => mean(times.slice(MARKS[mark], MARKS[mark + 1]))),
    "bytes a turn": [0, 2].map((mark) => (sizes[mark + 1] - sizes[mark]) / SPAN),
  };
  for (const [measure, [early, late]] of Object.entries(figures)) {
    const round = (value) => Number(value.toPrecision(3));
    rows.push({
      model: name,
      measure,
      [`turn ${EARLY}`]: round(early),
      [`turn ${LATE}`]: round(late),
      ratio: round(late / early),
    });
  }
}
console.table(rows);
process.exitCode = rows.every(({ ratio }) => ratio <= BOUND) ? 0 : 1;
