// npm run bench [-- name…]: runs benchmarks one after another and prints their tables. Build first.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const own = readdirSync(here).filter((file) => file.endsWith(".mjs") && file !== "all.mjs");
const SCRIPTS = new Map([["peers", "peers/bench.mjs"], ...own.map((file) => [file.replace(".mjs", ""), file])]);

/** The peers are installed apart, and need a newer Node. Without them the bare loop is all there is to compare with. */
function argumentsFor(name) {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (name !== "peers" || (major * 100 + minor >= 2219 && existsSync(join(here, "peers/node_modules")))) return [];
  console.log("To include the other engines, use Node 22.19 or later, and run `npm install --prefix bench/peers`.\n");
  return ["--peers", "fetch-text,fenceline"];
}

const asked = process.argv.slice(2);
const stranger = asked.find((name) => !SCRIPTS.has(name));
if (stranger) throw new Error(`There is no benchmark named ${stranger}. They are ${[...SCRIPTS.keys()].join(", ")}.`);

for (const name of asked.length > 0 ? asked : SCRIPTS.keys()) {
  console.log(`\n## ${name}\n`);
  const { status } = spawnSync(process.execPath, [join(here, SCRIPTS.get(name)), ...argumentsFor(name)], {
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
