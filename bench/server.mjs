// Holds many streaming runs open on one built `fenceline serve`, and reports errors and the server's memory.
//   node bench/server.mjs [--runs 500] [--turns 5] [--layout workspaces|threads] [--runtime PATH]
// The scripted provider answers nobody until every run has reached it, so all of them are in flight together.
// Each turn streams a READ in small pieces, and every fifth also an EDIT. Memory is read from /proc, so it needs Linux.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const option = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: { runs: option("500"), turns: option("5"), layout: option("workspaces"), runtime: option(process.execPath) },
});
const [runs, turns] = [Number(values.runs), Number(values.turns)];
const PIECE_MS = 50;
const GATHER_MS = 120_000;

const home = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
const root = join(home, "project");
mkdirSync(join(root, "src"), { recursive: true });
const source = Array.from({ length: 60 }, (_, line) => `export const value${line} = ${line};\n`).join("");
for (let run = 0; run < runs; run++) writeFileSync(join(root, `src/${run}.js`), source);
for (const args of [
  ["init", "-q"],
  ["add", "-A"],
])
  execFileSync("git", args, { cwd: root });

const turnOf = new Map();
let gather;
const gathered = Promise.race([
  new Promise((resolve) => (gather = resolve)),
  sleep(GATHER_MS, undefined, { ref: false }),
]);
let [inFlight, mostInFlight] = [0, 0];

const provider = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const [, run] = /Job (\d+)\./.exec(await text(request));
  const turn = (turnOf.get(run) ?? 0) + 1;
  turnOf.set(run, turn);
  mostInFlight = Math.max(mostInFlight, ++inFlight);
  if (turnOf.size === runs) gather();
  await gathered;

  const edit = turn % 5 === 0 ? `\`\`\`EDIT (src/${run}.js) <${turn}>\n// edited\n\`\`\`\n` : "";
  const reply =
    turn > turns ? `\`\`\`KILL\ndone ${run}\n\`\`\`` : `${edit}\`\`\`READ (src/${run}.js) <${turn},60>\n\`\`\``;
  const send = (delta, finish_reason = null) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const content of reply.match(/.{1,4}/gs)) {
    send({ content });
    await sleep(PIECE_MS);
  }
  send({}, "stop");
  response.end("data: [DONE]\n\n");
  inFlight--;
}).listen({ port: 0, host: "127.0.0.1", backlog: 4096 });
await once(provider, "listening");

const launch =
  { bun: ["--no-env-file"], deno: ["run", "-A", "--no-config", "--node-modules-dir=manual"] }[
    basename(values.runtime)
  ] ?? [];
const model = [
  "--base-url",
  `http://127.0.0.1:${provider.address().port}/v1`,
  "--model",
  "scripted",
  "--context-window",
  "200000",
];
const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const server = spawn(
  values.runtime,
  [...launch, cli, "serve", "--port", "0", "--root", root, "--approve", "accept", ...model],
  {
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ["ignore", "pipe", "inherit"],
  },
);
const lines = createInterface({ input: server.stdout });
const { url, tokenFile } = JSON.parse((await once(lines, "line"))[0]);
const token = readFileSync(tokenFile, "utf8");
const complaints = [];
lines.on("line", (line) => JSON.parse(line).level !== "info" && complaints.push(line));
const mebibytes = (field) =>
  Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1] / 1024);
const idleMiB = mebibytes("VmRSS");

let events = 0;
/** Gives what went wrong, if anything did. */
async function drive(run) {
  const plurnk = values.layout === "workspaces" ? { workspace: `job-${run}` } : {};
  const messages = [{ id: "task", role: "user", content: `Job ${run}.` }];
  const response = await fetch(`${url}/agui`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ threadId: `job-${run}`, runId: "run", messages, forwardedProps: { plurnk } }),
  });
  if (!response.ok) return (await response.json()).type;
  const told = (await response.text()).match(/(?<=^data: ).*/gm).map((data) => JSON.parse(data));
  events += told.length;
  const failed = told.find(({ name, value }) => name === "plurnk.row" && value.row.problem);
  if (told.at(-1).result !== `done ${run}`) return told.at(-1).code ?? "wrong answer";
  if (turns >= 5 && !readFileSync(join(root, `src/${run}.js`), "utf8").includes("// edited")) return "not edited";
  return failed?.value.row.problem.type;
}

const began = performance.now();
const outcomes = await Promise.all(
  Array.from({ length: runs }, (_, run) => drive(run).catch((error) => String(error.cause ?? error))),
);
const seconds = Number(((performance.now() - began) / 1000).toFixed(1));
const errors = [...outcomes.filter(Boolean), ...complaints];
const peakMiB = mebibytes("VmHWM");
const [user, system] = readFileSync(`/proc/${server.pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);

server.kill("SIGTERM");
const [exitCode] = await once(server, "exit");
provider.close().closeAllConnections();
rmSync(home, { recursive: true });

const figures = {
  mostInFlight,
  errors: errors.length,
  events,
  seconds,
  cpuSeconds: (user + system) / 100,
  idleMiB,
  peakMiB,
  exitCode,
};
console.log(JSON.stringify({ runtime: basename(values.runtime), layout: values.layout, runs, turns, ...figures }));
for (const error of new Set(errors)) console.error(error);
process.exitCode = errors.length > 0 || mostInFlight < runs || exitCode !== 0 ? 1 : 0;
