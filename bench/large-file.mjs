// What one operation on a large log costs: time, memory above an idle engine's, and the longest that a timer had to wait.
//   node bench/large-file.mjs [megabytes]
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createEngine } from "../dist/node.js";

const JOBS = ["READ (app.log) <500>", "FIND (app.log) /request 77777\\b/", "EDIT (app.log) <500>\nchanged"];
const LOGS = {
  ASCII: (n) =>
    `2027-01-02T10:00:00.000Z INFO request ${n} was served from the cache in ${n % 97} ms, with status 200\n`,
  "not ASCII": (n) =>
    `2027-01-02T10:00:00.000Z INFO request ${n} → served from the cache in ${n % 97} ms, with status 200\n`,
};

async function measure(folder, job) {
  const settings = { git: false, include: ["**"], maxFileBytes: 100 * 2 ** 20 };
  const engine = await createEngine({ storage: join(folder, "db"), settings });
  const workspace = await engine.workspace({ root: join(folder, "root") });
  await workspace.do("```READ (small.log) /a/\n```");
  const [idle, started] = [process.memoryUsage.rss(), performance.now()];
  let [last, longest] = [started, 0];
  const tick = () => {
    [longest, last] = [Math.max(longest, performance.now() - last), performance.now()];
  };
  const timer = setInterval(tick, 1);
  const [row] = await workspace.do(`\`\`\`${job}\n\`\`\``);
  tick();
  clearInterval(timer);
  if (row.status !== 200) throw new Error(row.problem?.detail);
  const megabytes = (process.resourceUsage().maxRSS * 1024 - idle) / 1e6;
  console.log(`${(last - started).toFixed(0)} ms, ${megabytes.toFixed(0)} MB, longest wait ${longest.toFixed(0)} ms`);
  await engine.close();
}

const [size = "100", folder, job] = process.argv.slice(2);
if (job) await measure(folder, job);
for (const [name, lineOf] of job ? [] : Object.entries(LOGS)) {
  const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
  mkdirSync(join(folder, "root"));
  appendFileSync(join(folder, "root/small.log"), "a\n");
  for (let [line, bytes] = [0, 0]; bytes < size * 1e6; ) {
    const block = Buffer.from(Array.from({ length: 1000 }, () => lineOf(++line)).join(""));
    appendFileSync(join(folder, "root/app.log"), block);
    bytes += block.length;
  }
  for (const job of JOBS) {
    const figures = execFileSync(process.execPath, [process.argv[1], size, folder, job], { encoding: "utf8" });
    console.log(`${size} MB, ${name}, ${job.split(" ")[0]}: ${figures.trim()}`);
  }
  rmSync(folder, { recursive: true });
}
