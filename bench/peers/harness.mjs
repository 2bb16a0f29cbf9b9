// One trial = a fresh git repository, state directory and server, plus any number of driver launches.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { EDITED_LINE, filePath, line, now } from "./work.mjs";

/** Those that are `persisting` keep their state on disk, and are what Fenceline is measured against. */
export const PEERS = {
  fenceline: { driver: "fenceline", dialect: "text" },
  "fenceline-governed": { driver: "fenceline", dialect: "text", governed: true },
  "fetch-text": { driver: "fetch", dialect: "text" },
  fetch: { driver: "fetch" },
  "ai-sdk": { driver: "ai-sdk" },
  "openai-agents": { driver: "openai-agents" },
  pi: { driver: "pi", persisting: true },
  langgraph: { driver: "langgraph", persisting: true },
  "langgraph-delta": { driver: "langgraph", delta: true, persisting: true },
  mastra: { driver: "mastra", persisting: true },
  "mastra-durable": { driver: "mastra", durable: true, persisting: true },
};

// A driver gets these, PATH and an empty HOME, and nothing else from the caller's environment.
const OFFLINE = {
  DO_NOT_TRACK: "1",
  DENO_NO_UPDATE_CHECK: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  MASTRA_OFFLINE: "1",
  PI_OFFLINE: "1",
  PI_SKIP_VERSION_CHECK: "1",
  PI_TELEMETRY: "0",
};

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export async function trial(peer, { turns, agents = 1, ...script }, body) {
  const root = fs.mkdtempSync(join(tmpdir(), "peer-"));
  const [repo, state, home] = ["repo", "state", "home"].map((name) => join(root, name));
  for (const dir of [join(repo, "src"), state, home]) fs.mkdirSync(dir, { recursive: true });
  const files = Array.from({ length: turns * agents }, (_, i) => join(repo, filePath(i + 1)));
  for (const [i, file] of files.entries()) {
    fs.writeFileSync(file, Array.from({ length: 100 }, (_, j) => `${line(i + 1, j + 1)}\n`).join(""));
  }
  execFileSync("git", ["init", "-q"], { cwd: repo });
  execFileSync("git", ["add", "."], { cwd: repo });

  const config = JSON.stringify({ turns, dialect: PEERS[peer].dialect, ...script });
  const server = spawn(process.execPath, [here("server.mjs"), config], { stdio: ["ignore", "pipe", "inherit"] });
  const url = String(await once(server.stdout, "data")).trim();
  const requests = async () => (await fetch(new URL("/stats", url))).json();
  await requests(); // warms the server before the first timed request

  function launch(action, { options, env, runtime = [process.execPath], limitMs = 90_000 } = {}) {
    const settings = JSON.stringify({ ...PEERS[peer], url, state, turns, agents, action, ...options });
    const launchedAt = now();
    const child = spawn(runtime[0], [...runtime.slice(1), here("run.mjs"), settings], {
      cwd: repo,
      env: { PATH: process.env.PATH, HOME: home, ...OFFLINE, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      timeout: limitMs,
      killSignal: "SIGKILL",
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
    const exited = once(child, "close").then(([code, signal]) => {
      const result = output.match(/^RESULT (.*)$/m)?.[1];
      return {
        launchedAt,
        wallMs: now() - launchedAt,
        output,
        ...(result ? JSON.parse(result) : { error: signal ?? `exit ${code}` }),
      };
    });
    return Object.assign(exited, { child });
  }
  const editedFiles = () => files.filter((file) => fs.readFileSync(file, "utf8").split("\n")[2] === EDITED_LINE).length;
  const stateBytes = () =>
    fs
      .readdirSync(state, { recursive: true })
      .map((name) => fs.statSync(join(state, name)))
      .reduce((sum, stat) => sum + (stat.isFile() ? stat.size : 0), 0);

  try {
    return await body({ launch, requests, editedFiles, stateBytes, root });
  } finally {
    server.kill();
    fs.rmSync(root, { recursive: true, force: true });
  }
}
