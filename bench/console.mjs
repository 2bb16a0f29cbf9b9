// Times opening a 50-row log and a 5,000-row one in the built console, and fails if the second takes over 3 times as long.
//   node bench/console.mjs [--samples 9]
// A time runs from the start of navigation, in a tab with an empty cache, to the frame that shows the last answer.
// "cold" is a server that has just started and must read the workspace from its database; "warm" has it in memory.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { scriptedModel } from "../dist/testing.js";
import { launchChromium, stage, TOKEN } from "../scripts/console-stage.mjs";

const { values } = parseArgs({ options: { samples: { type: "string", default: "9" } } });
const [SIZES, MOST_TIMES, TURNS_A_TASK] = [[50, 5_000], 3, 11];

const home = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
const root = join(home, "project");
mkdirSync(root);
writeFileSync(join(root, "a.js"), Array.from({ length: 400 }, (_, n) => `export const value${n} = ${n};\n`).join(""));

/** Each turn READs three stretches of 20 lines, and each task ends in an answer. */
function model() {
  let turn = 0;
  const read = (from) => `\`\`\`READ (a.js) <${from},${from + 19}>\n\`\`\`\n`;
  const scripted = scriptedModel(() => {
    scripted.packets.length = 0;
    if (++turn % (TURNS_A_TASK + 1) === 0) return "```KILL\nThe values are **in order**.\n```";
    return [1, 101, 201].map((from) => read(from + (turn % 100))).join("");
  });
  return scripted;
}

const serve = (size) => stage({ home, root, model: model(), storage: join(home, `${size}.db`) });

async function record(size) {
  const { engine, close } = await serve(size);
  const workspace = await engine.workspace({ root, name: "log" });
  let rows = 0;
  for (; rows < size; rows = (await workspace.log()).length) {
    const { status, problem } = await workspace.run("Check the values.").result;
    if (status !== 200) throw new Error(problem.detail);
  }
  await close();
  return rows;
}

function timeFirstEnding() {
  window.shown = new Promise((resolve) => {
    const afterPaint = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    new MutationObserver(() => document.querySelector(".ending") && afterPaint()).observe(document, {
      childList: true,
      subtree: true,
    });
  });
}

async function open(browser, url) {
  const page = await browser.newPage();
  await page.addInitScript(timeFirstEnding);
  await page.goto(`${url}#/?workspace=log&token=${TOKEN}`);
  const ms = await page.evaluate(() => window.shown);
  await page.close();
  return ms;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

const browser = await launchChromium();
try {
  const logs = [];
  for (const size of SIZES) logs.push({ size, rows: await record(size), cold: [], warm: [] });
  for (let sample = 0; sample < Number(values.samples); sample++) {
    for (const log of logs) {
      const { url, close } = await serve(log.size);
      log.cold.push(await open(browser, url));
      log.warm.push(await open(browser, url));
      await close();
    }
  }
  for (const kind of ["cold", "warm"]) {
    const [short, long] = logs.map((log) => median(log[kind]));
    const times = logs.map((log) => `${log.rows} rows ${median(log[kind]).toFixed(0)} ms`);
    console.log(`${kind}: ${times.join(", ")}: ${(long / short).toFixed(2)}x`);
    if (long > MOST_TIMES * short) process.exitCode = 1;
  }
} finally {
  await browser.close();
  rmSync(home, { recursive: true, force: true });
}
