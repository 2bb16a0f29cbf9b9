// Times every feature on a large input and on a tenth of it, under the runtime that runs this script.
//   node bench/wide.mjs [--only file,history] [--via library,cli,server] [--inputs FOLDER]
// A cell has the processor ms on the large input, that as a multiple of the small one's, and the longest stall of the
// event loop in processor ms. `!` marks growth over 15x, or a stall over 50 ms. Child processes, such as git, are not
// counted. The command line's figures include loading it, but not the runtime's own start.
// `--inputs` keeps the inputs, which are slow to make, for next time.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { GROUPS, TINY } from "./wide/features.mjs";
import { withEngine } from "./wide/inputs.mjs";
import { serveDatabase, serveModel } from "./wide/services.mjs";
import { VIAS } from "./wide/vias.mjs";

const [MOST_GROWTH, MOST_STALL_MS] = [15, 50];

const { values } = parseArgs({
  options: { only: { type: "string" }, via: { type: "string" }, inputs: { type: "string" } },
});

function chosen(flag, names) {
  const asked = values[flag]?.split(",") ?? names;
  const stranger = asked.find((name) => !names.includes(name));
  if (stranger) throw new Error(`--${flag} has no ${stranger}. It takes ${names.join(", ")}.`);
  return asked;
}

const [only, vias] = [
  chosen(
    "only",
    GROUPS.map(({ name }) => name),
  ),
  chosen("via", Object.keys(VIAS)),
];
const scratch = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
const model = await serveModel();

/** Makes a group's input of one size, unless it was kept. */
async function inputOf(group, size) {
  const folder = resolve(values.inputs ?? scratch, `fenceline-${group.name}-${size}`);
  const place = { root: join(folder, "root"), storage: join(folder, "journal.db"), home: scratch, name: "bench" };
  if (existsSync(join(folder, "made"))) return place;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(place.root, { recursive: true });
  execFileSync("git", ["init", "-q", place.root]);
  await group.make(place, size);
  await withEngine(place, (engine) => engine.workspace({ root: place.root, name: place.name }));
  writeFileSync(join(folder, "made"), "");
  return place;
}

async function perform({ kind, input, replies = [], thereafter }, jobs) {
  Object.assign(model, { replies, thereafter });
  const figures = await jobs[kind]?.(input);
  if (figures && replies.length > 0) throw new Error(`The model still had ${replies.length} replies to give.`);
  return figures;
}

/** Each feature's figures by name, from one way in, with its own copy of the database and no search index. */
async function measure(group, size, via) {
  const input = await inputOf(group, size);
  const home = mkdtempSync(join(scratch, "home-"));
  const copy = join(home, "journal.db");
  copyFileSync(input.storage, copy);
  const remote = group.tripMs && (await serveDatabase(copy, group.tripMs));
  const { jobs, close } = await VIAS[via]({ ...input, home, storage: remote?.url ?? copy, modelUrl: model.url });
  const results = {};
  for (const [name, jobOf] of Object.entries(group.features)) {
    try {
      if (group.warm && via !== "cli") await perform(jobOf(TINY), jobs);
      const before = remote?.trips.length;
      const figures = await perform(jobOf(size), jobs);
      results[name] = figures && { ...figures, trips: remote && remote.trips.length - before };
    } catch (error) {
      console.error(`${group.name}, ${name}, ${via}, size ${size}: ${error.message}`);
      [results[name], process.exitCode] = [{ failed: true }, 1];
    }
  }
  await close();
  remote?.stop();
  return results;
}

const whole = (number) => Math.round(number).toLocaleString("en");
const marked = (text, isOver) => (isOver ? `${text}!` : text);

function cell(large, small) {
  if (!large) return "";
  if (large.failed || small?.failed) return "failed";
  const growth = small && large.ms / small.ms;
  const parts = [
    whole(large.ms),
    small ? marked(`${growth.toFixed(1)}x`, growth > MOST_GROWTH) : "-",
    marked(whole(large.stall), large.stall > MOST_STALL_MS),
  ];
  return parts.join(" / ") + (large.trips === undefined ? "" : `, ${large.trips} trips`);
}

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
row("Processor ms / growth for 10x / longest stall, ms", ...vias);
row("---", ...vias.map(() => "---"));
for (const group of GROUPS.filter(({ name }) => only.includes(name))) {
  const columns = [];
  for (const via of vias)
    columns.push([await measure(group, group.size, via), group.size && (await measure(group, group.size / 10, via))]);
  row(`**${group.name}**${group.about ? `: ${group.about}` : ""}`, ...vias.map(() => ""));
  for (const name of Object.keys(group.features).filter((name) => !name.startsWith("(")))
    row(name, ...columns.map(([large, small]) => cell(large[name], small?.[name])));
}
const runtime = ["bun", "deno", "node"].find((name) => process.versions[name]);
console.log(`\n${runtime} ${process.versions[runtime]}, load ${loadavg()[0].toFixed(1)}, ${whole(process.uptime())} s`);
process.exit();
