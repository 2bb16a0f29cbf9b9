// Kills the recovery scenario with SIGKILL at random moments, resumes it each time, and checks the files at its end.
//   npm run build && node scripts/kill-at-random.mjs [kills]
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { END, filesIn, START } from "../test/recovery/scenario.mjs";

const JOB = fileURLToPath(new URL("../test/recovery/job.mjs", import.meta.url));
const LEASE_MS = 150;
const wanted = Number(process.argv[2] ?? 200);

/** Gives how long the job took, or undefined if it was killed. */
async function attempt(folder, killAfterMs) {
  const env = { PATH: process.env.PATH, HOME: join(folder, "home") };
  const child = spawn(process.execPath, [JOB, join(folder, "root"), join(folder, "db/agent.db"), LEASE_MS], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  let [output, timer, startedAt] = ["", undefined, 0];
  child.stdout.on("data", (text) => {
    output += text;
    startedAt ||= performance.now();
    if (killAfterMs !== undefined) timer ??= setTimeout(() => child.kill("SIGKILL"), killAfterMs);
  });
  const [code, signal] = await once(child, "close");
  clearTimeout(timer);
  if (signal) return undefined;
  assert.equal(code, 0, `${folder}: ${output}`);
  return performance.now() - startedAt;
}

let [kills, jobs, usualMs] = [0, 0, undefined];
while (kills < wanted) {
  const folder = mkdtempSync(join(tmpdir(), "fenceline-kill-"));
  const root = join(folder, "root");
  mkdirSync(root);
  for (const [path, text] of Object.entries(START)) writeFileSync(join(root, path), text);
  execFileSync("git", ["init", "-q"], { cwd: root });
  execFileSync("git", ["add", "."], { cwd: root });

  // The first job runs undisturbed, to learn how long one takes.
  usualMs ??= await attempt(folder);
  for (let waitsMs = 0; (await attempt(folder, waitsMs + Math.random() * usualMs)) === undefined; waitsMs = LEASE_MS)
    kills++;
  assert.deepEqual(filesIn(root), END, `The files in ${root} are wrong.`);
  rmSync(folder, { recursive: true });
  jobs++;
}
console.log(`${kills} kills over ${jobs} jobs: every job ended with the same files.`);
