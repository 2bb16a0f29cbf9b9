import type { Command } from "../command.ts";
import type { FlagName } from "../flags.ts";
import { POLICY } from "./policy/index.ts";

const PLACE: FlagName[] = ["root", "db", "workspace", "rebind", "include", "exclude", "set", "json"];
const MODEL: FlagName[] = ["model", "base-url", "context-window"];
const TERMS: FlagName[] = ["approve", "read-only", "effort", "max-turns", "max-cost", "max-tokens"];
const SHARED = [...MODEL, ...TERMS, ...PLACE];

export const COMMANDS: Record<string, Command> = {
  run: {
    words: "[task…]",
    about: "Give the model a task. The answer goes to stdout, progress to stderr",
    flags: ["continue", "replay", "grant", ...SHARED],
    examples: [
      'run "Make the failing cart test pass" --model anthropic/claude-sonnet-4-5',
      'run "Explain src/" --base-url http://localhost:8080/v1 --model local --read-only',
      'run --continue "Now add a test for it"',
    ],
    load: async () => (await import("./run.ts")).run,
  },
  resume: {
    words: "",
    about: "Carry on the root's unfinished loop; --approve decides its proposals",
    flags: ["replay", ...SHARED],
    examples: ["resume", "resume --approve reject"],
    load: async () => (await import("./run.ts")).resume,
  },
  cancel: {
    words: "",
    about: "End the root's unfinished loop",
    flags: PLACE,
    load: async () => (await import("./run.ts")).cancel,
  },
  do: {
    words: "< operations",
    about: "Run operations from stdin with no model. You wrote them, so nothing is asked",
    flags: ["continue", ...SHARED],
    examples: ["do < operations.md"],
    load: async () => (await import("./do.ts")).runOperations,
  },
  flow: {
    about: "Run several passes of a model as one piece of work",
    commands: {
      run: {
        words: "FILE input…",
        about: "Run a flow from a file, or by name from an active package, and print its product",
        flags: SHARED,
        examples: ['flow run examples/flows/draft-critique-revise.json "Explain leases in 100 words"'],
        load: async () => (await import("./flow.ts")).runFlow,
      },
      resume: {
        words: "[id]",
        about: "Carry on an unfinished flow. No finished passage is paid for again",
        flags: [...MODEL, "approve", ...PLACE],
        load: async () => (await import("./flow.ts")).resumeFlow,
      },
    },
  },
  room: {
    about: "Put a question to several agents, who speak in turn until their chair accepts an answer",
    commands: {
      run: {
        words: "FILE question…",
        about: "Hold a room from a file, or by name from an active package, and print its answer",
        flags: SHARED,
        examples: ['room run examples/rooms/review.json "How should we retry a failed payment?"'],
        load: async () => (await import("./room.ts")).runRoom,
      },
      resume: {
        words: "[id]",
        about: "Carry on an unfinished room. No finished turn is paid for again",
        flags: [...MODEL, "approve", ...PLACE],
        load: async () => (await import("./room.ts")).resumeRoom,
      },
    },
  },
  serve: {
    words: "",
    about: "Serve AG-UI at POST /agui, and log to stdout as JSON lines",
    flags: ["port", "host", "token", "root", "allow-root", "db", "include", "exclude", "set", ...MODEL, ...TERMS],
    load: async () => (await import("./serve.ts")).serve,
  },
  undo: {
    words: "",
    about: "Put back the files that the last loop wrote",
    flags: ["after", ...PLACE],
    examples: ["undo", "undo --after 2/3"],
    load: async () => (await import("./history.ts")).undo,
  },
  allow: {
    words: "[prefix…]",
    about: "Let commands that start so run without asking in this root, or list those that do",
    flags: ["revoke", ...PLACE],
    examples: ["allow npm test", "allow --revoke npm test"],
    load: async () => (await import("./allow.ts")).allow,
  },
  policy: POLICY,
  log: {
    words: "[loop/turn/row]",
    about: "Show the last workspace's rows, and what it cost",
    flags: ["worker", ...PLACE],
    examples: ["log", "log 1/2/3"],
    load: async () => (await import("./history.ts")).log,
  },
  digest: {
    words: "[folder]",
    about: "Export what every turn sent and received",
    flags: ["all", "worker", "requiem", ...MODEL, ...PLACE],
    load: async () => (await import("./history.ts")).digest,
  },
  workspaces: {
    words: "",
    about: "List the database's workspaces",
    flags: PLACE,
    load: async () => (await import("./archive.ts")).listWorkspaces,
  },
  prune: {
    words: "",
    about: "Delete the history of old workspaces, or of the one named, for good. Files are not touched",
    flags: ["older-than", ...PLACE],
    examples: ["prune --older-than 30"],
    load: async () => (await import("./archive.ts")).prune,
  },
  export: {
    words: "> file",
    about: "Write a workspace's whole journal to stdout",
    flags: PLACE,
    load: async () => (await import("./archive.ts")).exportWorkspace,
  },
  import: {
    words: "< file",
    about: "Store an export as a workspace, named by --workspace and on --root if given",
    flags: PLACE,
    load: async () => (await import("./archive.ts")).importWorkspace,
  },
  models: {
    words: "[words…]",
    about: "List known models and the key that each needs, offline",
    flags: ["provider", "ready", "set", "json"],
    examples: ["models --ready", "models sonnet"],
    load: async () => (await import("./models.ts")).listModels,
  },
  completion: {
    words: "SHELL",
    about: "Print the completion script for bash, zsh or fish",
    choices: ["bash", "zsh", "fish"],
    examples: ["completion fish > ~/.config/fish/completions/fenceline.fish"],
    load: async () => (await import("./completion.ts")).printScript,
  },
  parse: {
    words: "[file]",
    about: "Show how text reads as operations, as JSON. Nothing runs",
    flags: ["tier", "executor", "json"],
    load: async () => (await import("./parse.ts")).parseText,
  },
};
