// node bench.mjs [--peers a,b] [--cases 20,200,1000,50x20] [--reps 3] [--chart FILE.svg]
// Peers are interleaved. Each run goes to stderr as JSON; the medians go to stdout as a table.
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { chartOf } from "./chart.mjs";
import { PEERS, trial } from "./harness.mjs";
import { scoresOf, tableOf } from "./targets.mjs";

const text = (value) => ({ type: "string", default: value });
const { values: args } = parseArgs({
  options: {
    peers: text("fetch-text,fenceline,pi,langgraph-delta,mastra"),
    cases: text("20,200,1000,50x20"),
    reps: text("3"),
    chart: { type: "string" },
  },
});
const mean = (xs) => xs.reduce((a, b) => a + b, 0) / xs.length;
const median = (xs) => mean(xs.toSorted((a, b) => a - b).slice((xs.length - 1) >> 1, (xs.length >> 1) + 1));

const measure = (peer, turns, agents) =>
  trial(peer, { turns, agents }, async (t) => {
    const run = await t.launch("start");
    const log = await t.requests();
    const valid =
      run.answers?.every((answer) => answer?.trim() === "done") &&
      log.length === agents * (turns + 1) &&
      !log.some((r) => r.blind) &&
      t.editedFiles() === agents * Math.floor(turns / 5);
    if (!valid)
      return { failed: `${run.error ?? "wrong work"} after ${log.length} requests`, stateMB: t.stateBytes() / 1e6 };
    const gaps = log.filter((r) => r.turn > 1).map((r) => r.gap);
    return {
      gapMs: median(gaps),
      lastTenthMs: mean(gaps.slice(-Math.ceil(gaps.length / 10))),
      coldMs: log[0].at - run.launchedAt,
      turnsPerS: (agents * turns) / ((log.at(-1).at - log[0].at) / 1e3),
      wallS: run.wallMs / 1e3,
      cpuS: run.cpuMs / 1e3,
      rssMB: run.rssMB,
      stateMB: t.stateBytes() / 1e6,
      firstBytes: log[0].bytes,
      sentMB: log.reduce((sum, r) => sum + r.bytes, 0) / 1e6,
    };
  });

const COLUMNS = [
  "gapMs",
  "lastTenthMs",
  "coldMs",
  "turnsPerS",
  "wallS",
  "cpuS",
  "rssMB",
  "stateMB",
  "firstBytes",
  "sentMB",
];
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
row(["case", "peer", ...COLUMNS]);
row(Array(COLUMNS.length + 2).fill("---"));
/** By case, then peer. */
const medians = {};
for (const name of args.cases.split(",")) {
  const [turns, agents = 1] = name.split("x").map(Number).reverse();
  const runs = new Map(args.peers.split(",").map((peer) => [peer, []]));
  for (let rep = 0; rep < Number(args.reps); rep++) {
    for (const [peer, results] of runs) {
      if (results.at(-1)?.failed) continue;
      results.push(await measure(peer, turns, agents));
      console.error(JSON.stringify({ case: name, peer, ...results.at(-1) }));
    }
  }
  for (const [peer, results] of runs) {
    const { failed } = results.at(-1);
    const figures = failed
      ? undefined
      : Object.fromEntries(COLUMNS.map((key) => [key, median(results.map((r) => r[key]))]));
    medians[name] = { ...medians[name], [peer]: figures };
    row([name, peer, ...(figures ? Object.values(figures).map((figure) => Number(figure.toPrecision(3))) : [failed])]);
  }
}

const scores = scoresOf(medians, (peer) => PEERS[peer].persisting);
if (scores.length > 0) console.log(`\n${tableOf(scores)}`);
if (args.chart) writeFileSync(args.chart, chartOf(scores));
