// Gives one built engine and its server mixed work for a long time, and fails if anything that it holds keeps growing.
//   node scripts/soak.mjs [minutes]
// The model is a script on loopback. Threads, open files and child processes are read from /proc, so it needs Linux.
import assert from "node:assert/strict";
import { createHook } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { serve } from "@hono/node-server";
import { createEngine, generateKeys, signerOf } from "fenceline";
import { createServer } from "fenceline/server";

const minutes = Number(process.argv[2] ?? 30);
assert(minutes > 0, "Give the length in minutes, such as 30.");
const SAMPLES = 30;
const CORE_SHARE = 0.15;
const EXIT_MS = 10_000;
const TOKEN = "a-token-for-the-soak";
/** How far the last third's median may lie above the middle third's. The first third fills the caches. */
const SLACK = { heapMiB: 2, rssMiB: 24, handles: 2, timers: 2, threads: 2, files: 4, children: 0 };

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

// Node lists only the timers that keep it alive, and one that does not can leak as well.
const timers = new Set();
createHook({
  init: (id, type) => void (type === "Timeout" && timers.add(id)),
  destroy: (id) => void timers.delete(id),
}).enable();

const home = mkdtempSync(join(tmpdir(), "fenceline-soak-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

function checkout(name) {
  const root = join(home, "work", name);
  mkdirSync(root, { recursive: true });
  writeFileSync(join(root, "cart.js"), "// count 0\nexport function total(items) {\n  return items.length;\n}\n");
  writeFileSync(join(root, "package.json"), '{ "scripts": { "test": "true" } }\n');
  execFileSync("git", ["init", "-q"], { cwd: root });
  execFileSync("git", ["add", "-A"], { cwd: root });
  return root;
}

const op = (heading, body) => `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\`\n`;
const DONE = op("KILL", "done");
const READ = op("READ (cart.js)");
const edit = () => op("EDIT (cart.js) <1>", `// count ${++edits}`);
let edits = 0;

/** The replies that are left, by the number in a prompt. A function answers the request itself. */
const scripts = new Map();
let prompts = 0;
function prompt(...replies) {
  scripts.set(++prompts, replies);
  return `Job ${prompts}.`;
}

const chunk = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
const provider = createHttpServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const numbers = [...(await text(request)).matchAll(/Job (\d+)\./g)].map(([, number]) => Number(number));
  const reply = scripts.get(Math.max(...numbers))?.shift() ?? DONE;
  response.setHeader("content-type", "text/event-stream");
  if (typeof reply === "function") return reply(response);
  for (const content of reply.match(/.{1,16}/gs)) response.write(chunk({ content }));
  response.end(`${chunk({}, "stop")}data: [DONE]\n\n`);
}).listen(0, "127.0.0.1");
await once(provider, "listening");

const shared = checkout("shared");
const engine = await createEngine({
  storage: join(home, "soak.db"),
  model: { name: "scripted", baseUrl: `http://127.0.0.1:${provider.address().port}/v1`, contextWindow: 100_000 },
  env: { PATH: process.env.PATH, HOME: home },
  settings: { token: TOKEN, providerBackoffMs: 20, allowRoots: [join(home, "work")] },
});
const { app, drain } = createServer(engine, { root: shared });
const server = serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1" });
await once(server, "listening");

const [policy, signer] = [await engine.policy(), await signerOf(await generateKeys())];
await policy.operator(signer).enrol();
const files = { "shape-fanout.js": 'export default () => ({ kind: "narrow", limits: { "max-children": 3 } });' };
const { digest } = await policy.install(await policy.pack(files, signer, { name: "soak" }));
await policy.operator(signer).activate(await policy.plan(digest));

async function ends(run, status = 200) {
  const result = await run.result;
  assert.equal(result.status, status, result.problem?.detail);
}

/** Runs the replies to the end, and checks that none of their operations failed. */
async function converse(workspace, replies) {
  const run = workspace.run(prompt(...replies));
  for await (const event of run) {
    if (event.type === "proposal") await event.accept();
    if (event.type === "row") assert(event.row.status < 400, JSON.stringify(event.row));
  }
  await ends(run);
}

async function post(workspace, input, signal) {
  const response = await fetch(`http://127.0.0.1:${server.address().port}/agui`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({
      threadId: "main",
      runId: crypto.randomUUID(),
      messages: [],
      forwardedProps: { plurnk: { workspace } },
      ...input,
    }),
    signal,
  });
  assert.equal(response.status, 200);
  const lines = (await response.text()).split("\n").filter((line) => line.startsWith("data:"));
  return JSON.parse(lines.at(-1).slice("data:".length));
}
const says = (content) => ({ messages: [{ id: crypto.randomUUID(), role: "user", content }] });

const FLOW = {
  schema: "json-e-flow.v1",
  "flow/id": "twice",
  steps: [
    { "step/kind": "passage", "step/id": "draft", prompt: { $eval: "input" } },
    { "step/kind": "passage", "step/id": "cut", prompt: { $eval: "draft" } },
    { "step/kind": "finish", product: "cut" },
  ],
};
const SEARCHES = ["/items\\.\\w+/", "total", "~items length", "&total"].map((pattern) => op("FIND (*.js)", pattern));

const JOBS = {
  edit: (workspace) => converse(workspace, [READ, edit()]).then(() => workspace.undo()),
  search: (workspace) => converse(workspace, [SEARCHES.join("") + op("FIND (package.json)", "$.scripts.*")]),
  command: (workspace) => converse(workspace, [op("sh", "seq 2000")]),
  children: (workspace) => converse(workspace, [op("WORK", "Look.") + op("FORK", "Look too.") + op("WAIT")]),
  rejection: (workspace) => ends(workspace.run(prompt(READ, edit()), { onProposal: (proposal) => proposal.reject() })),
  failures: (workspace) =>
    converse(workspace, [
      (response) => response.writeHead(503).end(),
      (response) => response.write(chunk({ content: "```RE" }), () => response.destroy()),
      READ,
    ]),
  refusal: (workspace) => ends(workspace.run(prompt((response) => response.writeHead(401).end())), 401),
  cancelledRequest: (workspace) => ends(workspace.run(prompt(() => workspace.cancel())), 499),
  async cancelledCommand(workspace) {
    const run = workspace.run(prompt(op("sh", "echo started; sleep 600")), { proposals: "accept" });
    for await (const event of run) if (event.type === "output") await workspace.cancel();
    await ends(run, 499);
  },
  flow: async (workspace) => ends(await engine.flow(workspace, FLOW, prompt("A draft.", "Cut."))),
  async served(_, name) {
    const { outcome } = await post(name, says(prompt(READ, edit())));
    const payload = { decision: "accept" };
    const resume = outcome.interrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload }));
    assert.equal((await post(name, { resume })).type, "RUN_FINISHED");
  },
  async hungUp(workspace, name) {
    const client = new AbortController();
    await assert.rejects(post(name, says(prompt(() => client.abort())), client.signal), { name: "AbortError" });
    await workspace.cancel();
  },
};

/** Each job has a workspace of its own. Every fifth also has its own checkout, and both are then deleted. */
async function work(number) {
  const [kind, job] = Object.entries(JOBS)[number % Object.keys(JOBS).length];
  const [name, passing] = [`${kind}-${number}`, number % 5 === 0];
  const root = passing ? checkout(name) : shared;
  await job(await engine.workspace({ name, root }), name);
  scripts.clear();
  if (!passing) return;
  await engine.remove(name);
  rmSync(root, { recursive: true });
}

function parentOf(pid) {
  try {
    return Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  } catch {
    return undefined; // It ended while the list was being read.
  }
}

async function sample() {
  for (const _ of ["finalizers", "what they let go"]) {
    await sleep(200);
    collectGarbage();
  }
  const { heapUsed, rss } = process.memoryUsage();
  return {
    heapMiB: Number((heapUsed / 2 ** 20).toFixed(1)),
    rssMiB: Math.round(rss / 2 ** 20),
    handles: process.getActiveResourcesInfo().length,
    timers: timers.size,
    threads: readdirSync("/proc/self/task").length,
    files: readdirSync("/proc/self/fd").length,
    children: readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && parentOf(pid) === process.pid).length,
  };
}

const began = performance.now();
const elapsedMs = () => performance.now() - began;
const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
const samples = [];
let jobs = 0;
while (samples.length < SAMPLES) {
  const before = cpuMs();
  await work(jobs++);
  await sleep(Math.min((cpuMs() - before) / CORE_SHARE, 2000));
  if (elapsedMs() < ((samples.length + 1) * minutes * 60_000) / SAMPLES) continue;
  samples.push(await sample());
  console.log(JSON.stringify({ seconds: Math.round(elapsedMs() / 1000), jobs, ...samples.at(-1) }));
}

function median(measure, third) {
  const values = samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3).map((taken) => taken[measure]);
  return values.sort((a, b) => a - b)[values.length >> 1];
}
for (const [measure, slack] of Object.entries(SLACK)) {
  const [middle, last] = [median(measure, 1), median(measure, 2)];
  console.log(`${measure}: ${middle} then ${last}${last > middle + slack ? ", which is growth" : ""}`);
  if (last > middle + slack) process.exitCode = 1;
}
console.log(`${jobs} jobs on ${Math.round((100 * cpuMs()) / elapsedMs())}% of a core, not counting child processes.`);

await drain();
await engine.close();
server.close();
provider.close();
const closedAt = elapsedMs();
process.on("beforeExit", () =>
  console.log(`It exits by itself, ${Math.round(elapsedMs() - closedAt)} ms after closing.`),
);
setTimeout(() => {
  console.log(`It does not exit. Still open: ${process.getActiveResourcesInfo().join(", ")}`);
  process.exit(1);
}, EXIT_MS).unref();
