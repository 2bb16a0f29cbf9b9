// What starting a command costs, against a bare spawn of the same shell.
//   npm run build && node bench/commands.mjs
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

// The adapter is no part of the package's exports, so it is built on its own.
const outDir = here("../node_modules/.cache/bench-commands");
mkdirSync(outDir, { recursive: true });
const { build } = await import("tsup");
const entry = { exec: here("../src/adapters/exec/index.ts") };
await build({
  entry,
  outDir,
  format: "esm",
  outExtension: () => ({ js: ".mjs" }),
  config: false,
  silent: true,
  removeNodeProtocol: false,
});
const { builtinExecutors } = await import(join(outDir, "exec.mjs"));

const root = realpathSync(mkdtempSync(join(tmpdir(), "fenceline-bench-")));
const optionsFor = (sandbox) => ({
  root,
  env: process.env,
  envAllow: ["PATH", "HOME"],
  secrets: [],
  killGraceMs: 2000,
  sandbox,
  sandboxHosts: [],
  protectedPaths: ["config", "cache", "a.db", "a.db-wal", "a.db-shm"].map((name) => join(root, name)),
  workerUrl: new URL("../dist/calculator-worker.js", import.meta.url),
});

function runner(sandbox, name, body, write = () => {}) {
  const executor = builtinExecutors(optionsFor(sandbox)).find((each) => each.name === name);
  return async () => {
    const call = await executor.prepare({ body, options: {} });
    const run = call.ok ? await call.value.start({ write, signal: new AbortController().signal }) : call;
    if (!run.ok) throw new Error(run.problem.detail);
    const { exitCode } = await run.value.ended;
    if (exitCode !== 0) throw new Error(`${name} left with ${exitCode}.`);
  };
}

/** The cases take turns, so that a busy moment costs them all alike. */
async function compare(rounds, cases) {
  const times = Object.values(cases).map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, action] of Object.values(cases).entries()) {
      const start = performance.now();
      await action();
      times[at].push(performance.now() - start);
    }
  }
  const medians = times.map((each) => each.sort((a, b) => a - b)[rounds >> 1]);
  for (const [at, name] of Object.keys(cases).entries()) console.log(`${name}: ${medians[at].toFixed(2)} ms`);
  return medians;
}

try {
  await compare(101, { "listing the executors": () => builtinExecutors(optionsFor("auto")) });
  const [bare, ours] = await compare(501, {
    "bare spawn": () => once(spawn("/bin/bash", ["--norc", "-c", "true"], { env: {} }), "close"),
    "sh, sandbox off": runner("off", "sh", "true"),
  });
  console.log(`ratio: ${(ours / bare).toFixed(2)} (at most 1.5)`);
  if (ours / bare > 1.5) process.exitCode = 1;
  await compare(51, { "sh, sandbox auto": runner("auto", "sh", "true") });
  await compare(11, { jq: runner("off", "jq", "1"), "sqlite in memory": runner("off", "sqlite", "SELECT 1") });

  let [characters, peak] = [0, 0];
  const before = process.memoryUsage.rss();
  await runner("off", "sh", "seq 90000000", (_, text) => {
    characters += text.length;
    peak = Math.max(peak, process.memoryUsage.rss());
  })();
  console.log(
    `relaying ${(characters / 1e6).toFixed(0)} MB: ${((peak - before) / 2 ** 20).toFixed(0)} MiB more memory`,
  );
  await compare(11, { "sh, sandbox workspace": runner("workspace", "sh", "true") });
} finally {
  rmSync(root, { recursive: true });
}
