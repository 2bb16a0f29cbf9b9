// Counts the round trips to a remote database, at the server. A lease's renewals, one in 3.3 s, are left out.
//   node bench/storage.mjs [--sql]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { createEngine } from "../dist/node.js";
import { scriptedModel } from "../dist/testing.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const outfile = here("../node_modules/.cache/hrana-server.mjs");
await build({ entryPoints: [here("../test/support/hrana-server.ts")], format: "esm", outfile });
const { serveHrana } = await import(outfile);

const op = (heading, body) => `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\`\n`;
const ANSWER = op("KILL", "done");
const TURNS = 10;

/** What each turn does, who decides on it, and the most round trips that it may make. */
const KINDS = [
  ["reads", (n) => op(`READ (a.txt) <${n}>`) + op(`FIND (*) /${n}/`), "accept", 2],
  ["edits a file", (n) => op(`EDIT (a.txt) <${n}>`, "changed"), "accept", 4],
  ["edits a file, reviewed", (n) => op(`EDIT (a.txt) <${n}>`, "reviewed"), "review", 4],
  ["creates a file", (n) => op(`EDIT (new${n}.txt)`, "new"), "accept", 4],
  ["creates a file, reviewed", (n) => op(`EDIT (other${n}.txt)`, "new"), "review", 4],
  ["deletes a file", (n) => op(`KILL (new${n}.txt)`), "accept", 4],
  ["runs a command", (n) => op("sh", `echo ${n}`), "accept"],
];

const [root, home] = ["root", "home"].map((name) => mkdtempSync(join(tmpdir(), `fenceline-${name}-`)));
writeFileSync(join(root, "a.txt"), Array.from({ length: TURNS }, (_, n) => `line ${n + 1}\n`).join(""));
execFileSync("git", ["init", "-q"], { cwd: root });
execFileSync("git", ["add", "a.txt"], { cwd: root });
const server = await serveHrana(join(home, "served.db"));
const options = {
  storage: `http://127.0.0.1:${server.port}`,
  env: { PATH: process.env.PATH, HOME: home },
  settings: { leaseMs: 3_600_000 },
};

function report(name, trips, most = Infinity) {
  console.log(
    `${String(trips.length).padStart(3)}  ${name}${most === Infinity ? "" : ` (${trips.length > most ? "OVER" : "at most"} ${most})`}`,
  );
  if (trips.length > most) process.exitCode = 1;
  if (!process.argv.includes("--sql")) return;
  for (const sql of trips) console.log(`       ${[...new Set(sql.match(/(INTO|FROM) (?!new)\w+/g))].join(", ")}`);
}

async function counted(name, work) {
  const from = server.trips.length;
  const value = await work();
  report(name, server.trips.slice(from));
  return value;
}

async function run(workspace, script, proposals) {
  const onProposal = (proposal) => proposal.accept();
  const { status, problem } = await workspace.run("Go", { model: scriptedModel(script), proposals, onProposal }).result;
  if (status !== 200) throw new Error(problem?.detail);
}

await (await counted("opening an empty database", () => createEngine(options))).close();
const engine = await counted("opening a database", () => createEngine(options));
await counted("creating a workspace", () => engine.workspace({ root }));
const workspace = await counted("creating one by name", () => engine.workspace({ root, name: "w" }));
await counted("its first run, of one turn", () => run(workspace, [ANSWER]));
await counted("a later run, of one turn", () => run(workspace, [ANSWER]));
const other = await createEngine(options);
await counted("opening that workspace in another engine", () => other.workspace({ name: "w" }));

for (const [name, turn, proposals, most] of KINDS) {
  // A turn is counted from one request to the model until the next, and the worst one is shown.
  const marks = [];
  await run(workspace, (_, index) => (marks.push(server.trips.length) <= TURNS ? turn(index + 1) : ANSWER), proposals);
  const turns = marks.slice(1).map((mark, at) => server.trips.slice(marks[at], mark));
  report(`a turn that ${name}`, turns.sort((a, b) => b.length - a.length)[0], most);
}

await Promise.all([engine.close(), other.close()]);
server.stop();
for (const folder of [root, home]) rmSync(folder, { recursive: true });
