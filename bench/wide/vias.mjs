// The three ways in. Each opens a place, and gives the kinds of job that it can do there and a way to close it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const WINDOW = 200_000;
const TOKEN = "a-token-for-the-benchmark-only";
const SUBJECT = fileURLToPath(new URL("subject.mjs", import.meta.url));
const LAUNCH = process.versions.bun
  ? ["--no-env-file", "--config=/dev/null"]
  : process.versions.deno
    ? ["run", "-A", "--no-config", "--node-modules-dir=manual"]
    : process.execArgv; // So that --cpu-prof reaches the process that is measured.

function start(args, { root, home }) {
  const env = { PATH: process.env.PATH, HOME: home, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1" };
  const child = spawn(process.execPath, [...LAUNCH, SUBJECT, ...args], { cwd: root, env });
  const [exited, lines] = [once(child, "close"), createInterface({ input: child.stderr })[Symbol.asyncIterator]()];
  let said = "";
  async function figures() {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith("figures ")) return JSON.parse(line.value.slice("figures ".length));
      said = `${said}\n${line.value}`.slice(-1000);
    }
    throw new Error(`It ended with no figures: ${said}`);
  }
  return {
    child,
    figures,
    ask: (request) => child.stdin.write(`${JSON.stringify(request)}\n`) && figures(),
    async close(input) {
      child.stdin.end(input);
      return { code: (await exited)[0], said: () => said };
    },
  };
}

/** A refused operation is quick, and must not pass for a fast one. */
function checkRows(rows) {
  const bad = rows.find(({ status }) => status >= 400 || status === 204);
  if (bad || rows.length === 0) throw new Error(`An operation gave ${bad?.status}: ${bad?.problem?.detail}`);
}

const modelFlags = ({ modelUrl }) => ["--base-url", modelUrl, "--model", "scripted", "--context-window", `${WINDOW}`];

async function library(place) {
  const { storage, root, name, modelUrl } = place;
  const options = { storage, model: { name: "scripted", baseUrl: modelUrl, contextWindow: WINDOW } };
  const subject = start(["library", JSON.stringify({ options, root, name })], place);
  await subject.figures();
  const kinds = "do run review flow room undo log turns turn fork workspaces inspect digest".split(" ");
  const call = (kind) => async (input) => {
    subject.child.stdin.write(`${JSON.stringify([kind, input])}\n`);
    const figures = await subject.figures();
    if (figures.error) throw new Error(figures.error);
    if (kind === "do") checkRows(figures.value);
    return figures;
  };
  return { jobs: Object.fromEntries(kinds.map((kind) => [kind, call(kind)])), close: () => subject.close() };
}

function cli(place) {
  const db = ["--db", place.storage];
  const here = [...db, "--workspace", place.name];
  const driven = [...here, ...modelFlags(place), "--approve", "accept"];
  const fresh = (name) => join(mkdtempSync(join(place.home, "job-")), name);
  async function command(args, input) {
    const subject = start(args, place);
    const [printed, figures, { code, said }] = await Promise.all([
      text(subject.child.stdout),
      subject.figures(),
      subject.close(input),
    ]);
    if (code !== 0) throw new Error(`It exited with ${code}: ${said()}${printed.slice(0, 300)}`);
    return figures;
  }
  const undertake = (kind) => (definition) => {
    const file = fresh("definition.json");
    writeFileSync(file, JSON.stringify(definition));
    return command([kind, "run", ...driven, file, "Go."]);
  };
  const jobs = {
    do: (operations) => command(["do", ...here], operations),
    run: () => command(["run", ...driven, "Go on."]),
    flow: undertake("flow"),
    room: undertake("room"),
    undo: () => command(["undo", ...here]),
    log: () => command(["log", ...here]),
    workspaces: () => command(["workspaces", ...db]),
    inspect: () => command(["policy", "inspect", ...db]),
    digest: () => command(["digest", ...here, fresh("digest")]),
    help: () => command(["--help"]),
  };
  return { jobs, close() {} };
}

async function server(place) {
  const flags = ["--port", "0", "--db", place.storage, "--token", TOKEN, "--approve", "accept", ...modelFlags(place)];
  const subject = start(["serve", ...flags], place);
  const { url } = JSON.parse((await once(createInterface({ input: subject.child.stdout }), "line"))[0]);
  while (!(await fetch(`${url}/ready`)).ok) await sleep(20);

  async function post(messages, action) {
    const forwardedProps = { plurnk: { workspace: place.name, action } };
    const response = await fetch(`${url}/agui`, {
      method: "POST",
      headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ threadId: "main", runId: "run", messages, forwardedProps }),
    });
    const last = (await response.text()).trimEnd().split("\n").at(-1);
    const { type, result } = JSON.parse(last.replace(/^data: /, ""));
    if (type !== "RUN_FINISHED" || result?.ok === false) throw new Error(last.slice(0, 500));
    return result?.result;
  }
  const act = (kind, fields) => post([], { kind, ...fields });
  const work = {
    do: async (operations) => checkRows((await act("op.parse", { text: operations })).rows),
    run: () => post([{ id: crypto.randomUUID(), role: "user", content: "Go on." }]),
    log: () => act("log.read", { before: "end" }),
    turns: () => act("turn.list"),
    turn: (turn) => act("turn.read", { turn }),
    fork: (after) => act("run.fork", { after }),
    workspaces: () => act("workspace.list"),
    inspect: () => act("policy.inspect"),
  };
  const measured = (job) => async (input) => {
    await subject.ask("start");
    await job(input);
    return subject.ask("stop");
  };
  const jobs = Object.fromEntries(Object.entries(work).map(([kind, job]) => [kind, measured(job)]));
  return { jobs, close: () => subject.close() };
}

export const VIAS = { library, cli, server };
