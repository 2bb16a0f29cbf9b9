// Times FIND beside ripgrep, and opening a workspace beside `git status`, on 20,000 files of real source.
// Usage: node bench/search.mjs [--library built/node.js] [--folder kept/between/runs] [--only regex,start,index,memory]
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { rgPath } from "@vscode/ripgrep";

const FILES = 20_000;
const ROUNDS = 7;
const SELECTIVE = ["createScanner", "TODO|FIXME", String.raw`class \w+Error extends`, String.raw`useState\(`];
const BROAD = [
  "function",
  "^import ",
  String.raw`function\s+\w+`,
  String.raw`\w+Error\b`,
  String.raw`\w+\s*=\s*\d+`,
  "[a-z]{20}",
  ".*timeout.*",
  String.raw`^\s*$`,
  String.raw`\s+$`,
  String.raw`\w+`,
];
const INDEXED = ["~retry delay", "~parse the configuration file", "&<createScanner", "&createScanner"];

const text = { type: "string" };
const { values: options } = parseArgs({ options: { library: text, folder: text, only: text, peak: text, find: text } });
const library = options.library ?? fileURLToPath(new URL("../dist/node.js", import.meta.url));
const { createEngine } = await import(pathToFileURL(library));
const folder = options.folder ?? fs.mkdtempSync(join(tmpdir(), "fenceline-bench-"));
const root = join(folder, "source");

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const git = (cwd, ...args) =>
  execFileSync(
    "git",
    [
      "-c",
      "user.name=Bench",
      "-c",
      "user.email=bench@example.com",
      "-c",
      "core.compression=0",
      "-c",
      "gc.auto=0",
      ...args,
    ],
    { cwd, stdio: "ignore" },
  );
const ripgrep = (pattern) =>
  spawnSync(rgPath, ["--no-config", "-uu", "-g", "!.git", "--count-matches", "-e", pattern, "."], {
    cwd: root,
    maxBuffer: 1 << 30,
  });

async function time(job) {
  const began = performance.now();
  await job();
  return performance.now() - began;
}

/** The jobs take turns, so that a busy machine slows both alike. Each returns its own milliseconds. */
async function compare(name, bound, ours, theirs) {
  const [a, b] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    b.push(await theirs());
    a.push(await ours());
  }
  const ratio = median(a) / median(b);
  if (ratio > bound) process.exitCode = 1;
  const figures = `${median(a).toFixed(0).padStart(5)} ms against ${median(b).toFixed(0).padStart(4)} ms`;
  console.log(`${name.padEnd(36)} ${figures}  ${ratio.toFixed(2)}x  ${ratio > bound ? "over" : "within"} ${bound}x`);
}

function commit(cwd) {
  git(cwd, "init", "-q");
  git(cwd, "add", "-A", "-f");
  git(cwd, "commit", "-q", "-m", "Source");
}

const filesIn = (from) =>
  fs
    .readdirSync(from, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(from.length + 1))
    .filter((path) => !path.startsWith("."))
    .sort();

function place(put, from, to) {
  fs.mkdirSync(dirname(to), { recursive: true });
  put(from, to);
}

/** An even sample of the installed packages' files. If there are too few, some are taken twice. */
async function makeSource() {
  const modules = fileURLToPath(new URL("../node_modules", import.meta.url));
  const paths = filesIn(modules);
  const once = Math.min(FILES, paths.length);
  for (const [copy, count] of Object.entries({ a: once, b: FILES - once })) {
    for (let n = 0; n < count; n++) {
      const path = paths[Math.floor((n * paths.length) / count)];
      place(fs.copyFileSync, join(modules, path), join(root, copy, path));
    }
  }
  // Git and the index both read again a file that was written moments before they saw it.
  await sleep(2500);
  commit(root);
}

const start = (more) =>
  createEngine({
    storage: `file:${join(folder, "bench.db")}`,
    env: { ...process.env, XDG_CACHE_HOME: join(folder, "cache") },
    ...more,
  });

async function find(workspace, pattern) {
  const [row] = await workspace.do(`\`\`\`FIND (**) ${pattern}\n\`\`\``);
  if (row.status >= 300) throw new Error(`${pattern}: ${JSON.stringify(row)}`);
}

async function withWorkspace(at, job) {
  const engine = await start();
  await job(await engine.workspace({ root: at }));
  await engine.close();
}

const regex = () =>
  withWorkspace(root, async (workspace) => {
    console.log(`first FIND of a workspace: ${(await time(() => find(workspace, "/warm up/"))).toFixed(0)} ms`);
    for (const pattern of [...SELECTIVE, ...BROAD]) {
      // Nothing is kept about a pattern, so each round is a first use of it.
      const ours = () => time(() => find(workspace, `/${pattern}/`));
      await compare(`/${pattern}/`, SELECTIVE.includes(pattern) ? 1.5 : 3, ours, () => time(() => ripgrep(pattern)));
    }
  });

async function firstRequest() {
  let requested;
  const model = {
    provider: "bench",
    model: "none",
    limits: async () => ({ contextWindow: 200_000 }),
    async generate() {
      requested ??= performance.now();
      const accounting = {
        provider: "bench",
        model: "none",
        outcome: "error",
        cost: { kind: "unknown", reason: "No model." },
      };
      const problem = { type: "about:blank", title: "Stopped", status: 400, detail: "The benchmark has its figure." };
      return { outcome: { kind: "fatal", problem }, accounting };
    },
  };
  const engine = await start({ model });
  const began = performance.now();
  await (await engine.workspace({ root })).run("Look around.").result;
  await engine.close();
  return requested - began;
}

async function index() {
  fs.rmSync(join(folder, "cache"), { recursive: true, force: true });
  await withWorkspace(root, async (workspace) => {
    for (const pattern of ["~first", "&first"]) {
      console.log(
        `building the index for ${pattern[0]}: ${((await time(() => find(workspace, pattern))) / 1000).toFixed(1)} s`,
      );
    }
    for (const pattern of INDEXED) {
      await compare(
        pattern,
        0.5,
        () => time(() => find(workspace, pattern)),
        () => time(() => ripgrep(SELECTIVE[0])),
      );
    }
    const changed = filesIn(root).find((path) => path.endsWith(".ts"));
    fs.appendFileSync(join(root, changed), "\n// changed\n");
    console.log(`~ after one file changed: ${(await time(() => find(workspace, INDEXED[0]))).toFixed(0)} ms`);
    git(root, "checkout", "-q", ".");
  });
  const bytes = filesIn(join(folder, "cache")).reduce(
    (sum, path) => sum + fs.statSync(join(folder, "cache", path)).size,
    0,
  );
  console.log(`index on disk: ${(bytes / 1e6).toFixed(0)} MB`);
}

/** Each figure is from a process of its own. */
function memory() {
  const [tenfold, logs] = [join(folder, "tenfold"), join(folder, "logs")];
  if (!fs.existsSync(tenfold)) {
    for (const path of filesIn(root))
      for (let copy = 0; copy < 10; copy++) place(fs.linkSync, join(root, path), join(tenfold, `${copy}`, path));
    commit(tenfold);
    fs.mkdirSync(logs);
    fs.writeFileSync(join(logs, "0.log"), "12:00:00 INFO a request was served in good time\n".repeat(2e6));
    for (let copy = 1; copy < 8; copy++) fs.linkSync(join(logs, "0.log"), join(logs, `${copy}.log`));
    fs.writeFileSync(join(logs, "line.txt"), `${"x".repeat(2.5e6)}needle${"x".repeat(2.5e6)}`);
    commit(logs);
  }
  for (const [name, at, pattern] of [
    ["1x the files", root, "/createScanner/"],
    ["10x the files", tenfold, "/createScanner/"],
    ["1x the files", root, "~retry delay"],
    ["10x the files", tenfold, "~retry delay"],
    ["eight 96 MB logs and a 5 MB line", logs, "needle"],
    ["eight 96 MB logs and a 5 MB line", logs, "/(?=needle)/"],
    ["eight 96 MB logs and a 5 MB line", logs, String.raw`/good\s+time/`],
  ]) {
    const args = [
      fileURLToPath(import.meta.url),
      "--library",
      library,
      "--folder",
      folder,
      "--peak",
      at,
      "--find",
      pattern,
    ];
    console.log(
      `peak memory, ${name}, ${pattern}: ${execFileSync(process.execPath, args, { encoding: "utf8" }).trim()}`,
    );
  }
}

if (options.peak) {
  await withWorkspace(options.peak, (workspace) => find(workspace, options.find));
  console.log(`${(process.resourceUsage().maxRSS / 1024).toFixed(0)} MiB`);
} else {
  const parts = {
    regex,
    start: () => compare("workspace() to the first request", 2, firstRequest, () => time(() => git(root, "status"))),
    index,
    memory,
  };
  try {
    if (!fs.existsSync(root)) await makeSource();
    for (const name of options.only?.split(",") ?? Object.keys(parts)) await parts[name]();
  } finally {
    if (!options.folder) fs.rmSync(folder, { recursive: true, force: true });
  }
}
