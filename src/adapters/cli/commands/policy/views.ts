import type { Command } from "../../command.ts";
import type { FlagName } from "../../flags.ts";

const FLAGS: FlagName[] = ["root", "db", "set", "json"];

/** The commands that only look. None needs an operator's key. */
export const VIEW_COMMANDS: Record<string, Command> = {
  inspect: {
    words: "",
    about: "Show the last refusal and its source, then what is in force",
    flags: FLAGS,
    ownFlags: { all: { about: "List every detail, and what has ended" } },
    examples: ["policy inspect", "policy inspect --json"],
    load: async () => (await import("./show.ts")).inspect,
  },
  explain: {
    words: "[subject]",
    about: "Say where a setting, limit, hook, refusal code or ref comes from. With none, the last refusal",
    flags: FLAGS,
    examples: ["policy explain", "policy explain maxTurns", "policy explain select-llm-model"],
    load: async () => (await import("./show.ts")).explain,
  },
  graph: {
    words: "",
    about: "Print who signed what, and what it decides, as a Mermaid flowchart",
    flags: FLAGS,
    examples: ["policy graph > policy.mmd"],
    load: async () => (await import("./show.ts")).graph,
  },
  simulate: {
    words: "PACKAGE",
    about: "List the recorded decisions that a package file, or an installed package, would change",
    flags: FLAGS,
    examples: ["policy simulate routing"],
    load: async () => (await import("./show.ts")).simulate,
  },
};
