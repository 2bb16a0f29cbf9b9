import process from "node:process";
import { FencelineError, isKind, messageOf } from "../../core/contracts/result.ts";
import { codeOf, reasonOf } from "../system/errors.ts";
import { type FlagName, flagOf, misuse, readFlags } from "./flags.ts";
import type { CreateEngine, Invocation } from "./invocation.ts";
import { print, say, visible } from "./terminal.ts";

interface Command {
  /** What follows its name. A command with no `…` takes at most one word, and one with no `[`, none. */
  words: string;
  about: string;
  flags: FlagName[];
  /** Loaded when needed, so that `--help` and `parse` do not pay for the engine. */
  load(): Promise<(invocation: Invocation) => Promise<number>>;
}

const PLACE: FlagName[] = ["root", "db", "workspace", "rebind", "include", "exclude", "set", "json"];
const MODEL: FlagName[] = ["model", "base-url", "context-window"];
const TERMS: FlagName[] = ["approve", "read-only", "effort", "max-turns", "max-cost"];
const SHARED = [...MODEL, ...TERMS, ...PLACE];

const COMMANDS: Record<string, Command> = {
  run: {
    words: "[task…]",
    about: "Give the model a task. The answer goes to stdout, progress to stderr",
    flags: ["continue", "replay", ...SHARED],
    load: async () => (await import("./commands/run.ts")).run,
  },
  resume: {
    words: "",
    about: "Carry on the root's unfinished loop; --approve decides its proposals",
    flags: ["replay", ...SHARED],
    load: async () => (await import("./commands/run.ts")).resume,
  },
  cancel: {
    words: "",
    about: "End the root's unfinished loop",
    flags: PLACE,
    load: async () => (await import("./commands/run.ts")).cancel,
  },
  do: {
    words: "< operations",
    about: "Run operations from stdin with no model. You wrote them, so nothing is asked",
    flags: ["continue", ...SHARED],
    load: async () => (await import("./commands/do.ts")).runOperations,
  },
  serve: {
    words: "",
    about: "Serve AG-UI at POST /agui, and log to stdout as JSON lines",
    flags: ["port", "host", "token", "root", "allow-root", "db", "include", "exclude", "set", ...MODEL, ...TERMS],
    load: async () => (await import("./commands/serve.ts")).serve,
  },
  undo: {
    words: "",
    about: "Put back the files that the last loop wrote",
    flags: ["after", ...PLACE],
    load: async () => (await import("./commands/history.ts")).undo,
  },
  allow: {
    words: "[prefix…]",
    about: "Let commands that start so run without asking in this root, or list those that do",
    flags: ["revoke", ...PLACE],
    load: async () => (await import("./commands/allow.ts")).allow,
  },
  log: {
    words: "[loop/turn/row]",
    about: "Show the last workspace's rows, and what it cost",
    flags: ["worker", ...PLACE],
    load: async () => (await import("./commands/history.ts")).log,
  },
  digest: {
    words: "[folder]",
    about: "Export what every turn sent and received",
    flags: ["all", "worker", "requiem", ...MODEL, ...PLACE],
    load: async () => (await import("./commands/history.ts")).digest,
  },
  workspaces: {
    words: "",
    about: "List the database's workspaces",
    flags: PLACE,
    load: async () => (await import("./commands/archive.ts")).listWorkspaces,
  },
  prune: {
    words: "",
    about: "Delete the history of old workspaces, or of the one named, for good. Files are not touched",
    flags: ["older-than", ...PLACE],
    load: async () => (await import("./commands/archive.ts")).prune,
  },
  export: {
    words: "> file",
    about: "Write a workspace's whole journal to stdout",
    flags: PLACE,
    load: async () => (await import("./commands/archive.ts")).exportWorkspace,
  },
  import: {
    words: "< file",
    about: "Store an export as a workspace, named by --workspace and on --root if given",
    flags: PLACE,
    load: async () => (await import("./commands/archive.ts")).importWorkspace,
  },
  models: {
    words: "[words…]",
    about: "List known models and the key that each needs, offline",
    flags: ["provider", "ready", "set", "json"],
    load: async () => (await import("./commands/models.ts")).listModels,
  },
  parse: {
    words: "[file]",
    about: "Show how text reads as operations, as JSON. Nothing runs",
    flags: ["tier", "executor", "json"],
    load: async () => (await import("./commands/parse.ts")).parseText,
  },
};

const table = (rows: [string, string][]): string => {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
};

const overview = (): string => `Usage: fenceline <command> [flags]

${table(Object.entries(COMMANDS).map(([name, { words, about }]) => [`${name} ${words}`, about]))}

Examples:
  fenceline run "Make the failing cart test pass" --model anthropic/claude-sonnet-4-5
  fenceline run "Explain src/" --base-url http://localhost:8080/v1 --model local --approve reject
  fenceline run --continue "Now add a test for it"

\`fenceline <command> --help\` lists its flags.`;

const helpFor = (name: string, { words, about, flags }: Command): string =>
  `Usage: fenceline ${name} [flags] ${words}\n\n${about}.\n\n${table(flags.map((flag) => [`--${flag} ${flagOf(flag).value ?? ""}`, flagOf(flag).about]))}`;

async function dispatch([name = "--help", ...args]: string[], createEngine: CreateEngine): Promise<number> {
  if (["--help", "-h", "help", "--version"].includes(name)) {
    print(
      name === "--version"
        ? (await import("../../../package.json", { with: { type: "json" } })).default.version
        : overview(),
    );
    return 0;
  }
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command)
    throw misuse(
      `There is no command ${name}.`,
      `The commands are ${Object.keys(COMMANDS).join(", ")}; flags go after the command.`,
    );

  const { flags, words } = readFlags(args, name, command.flags);
  if (flags.help) {
    print(helpFor(name, command));
    return 0;
  }
  const surplus = words[command.words.includes("…") ? words.length : command.words.includes("[") ? 1 : 0];
  if (surplus !== undefined)
    throw misuse(
      `\`${name}\` does not take ${JSON.stringify(surplus)}.`,
      `The form is: fenceline ${name} [flags] ${command.words}`,
    );
  return (await command.load())({ flags, words, createEngine });
}

function failOnLostOutput(error: unknown): void {
  // A reader that has seen enough, such as `head`, is no failure.
  if (codeOf(error) === "EPIPE") return;
  say(`fenceline: The output could not be written: ${reasonOf(error)}. Make room, or send it elsewhere.`);
  // The error may come before or after the command has given its own code.
  process.once("exit", () => {
    process.exitCode ||= 1;
  });
}

/** Runs the command line and gives its exit code. A failure is one line on stderr. */
export async function main(args: string[], createEngine: CreateEngine): Promise<number> {
  process.stderr.on("error", () => {});
  process.stdout.on("error", () => {}).once("error", failOnLostOutput);
  try {
    return await dispatch(args, createEngine);
  } catch (error) {
    say(visible(`fenceline: ${messageOf(error).replaceAll("\n", " ")}`));
    return error instanceof FencelineError && isKind(error.problem, "usage") ? 2 : 1;
  }
}
