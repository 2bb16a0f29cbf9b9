// `npm start -- "a task"` runs it. With no task, a recorded run is replayed on a copy of the example project.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

async function fenceline(...args) {
  process.argv.splice(2, Infinity, ...args);
  await import("../dist/cli.js");
}

async function demonstrate() {
  const recording = here("../examples/shop.recording.json");
  const [task] = JSON.parse(readFileSync(recording, "utf8")).prompts;
  const folder = mkdtempSync(join(tmpdir(), "fenceline-demo-"));
  const root = join(folder, "shop");
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  cpSync(here("../examples/shop"), root, { recursive: true });

  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Demo", "-c", "user.email=demo@example.com", ...args], {
      cwd: root,
      encoding: "utf8",
      env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null" },
    });
  try {
    git("init", "-q", "-b", "main");
  } catch {
    console.error("fenceline: The demonstration needs git, which could not be run. Install git 2.31 or later.");
    process.exit(1);
  }
  git("add", ".");
  git("commit", "-qm", "Start");

  console.error("No task was given, so this is a demonstration. The model's side is a recording, written by a model");
  console.error(
    "in an earlier run. The engine, the files and the commands are real, on a fresh copy of examples/shop,",
  );
  console.error(`with every effect accepted.\n\nTask: ${task}\n`);
  await fenceline(
    "run",
    task,
    "--root",
    root,
    "--db",
    join(folder, "demo.db"),
    "--replay",
    recording,
    "--approve",
    "accept",
  );
  console.error(`\n${git("diff")}\nFor a task of your own: npm start -- "what to do" --root path/to/checkout`);
}

// npm moves to the package's folder, but paths and the default root are meant from where the command was typed.
if (process.env.npm_lifecycle_event === "start" && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

const args = process.argv.slice(2);
// The program's own table says what is a command. Anything else is a task.
const offers = (word) =>
  execFileSync(process.execPath, [here("../dist/cli.js"), "--complete", word], { encoding: "utf8" });
const isCommand = (word) =>
  ["help", "--help", "--version"].includes(word) ||
  (/^[a-z]+$/.test(word) &&
    offers(word)
      .split("\n")
      .some((line) => line.startsWith(`${word}\t`)));
if (args.length === 0) await demonstrate();
else await fenceline(...(isCommand(args[0]) ? args : ["run", ...args]));
