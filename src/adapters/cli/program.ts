import type { Command } from "./command.ts";
import { COMMANDS } from "./commands/index.ts";
import { misuse } from "./flags.ts";
import { canDraw } from "./terminal.ts";

/** `fenceline` itself. */
export const PROGRAM: Command = {
  about: "With no command, at a terminal, it opens a conversation about the checkout that you are in",
  flags: COMMANDS.run?.flags?.filter((flag) => flag !== "json"),
  commands: COMMANDS,
  examples: ["", "--continue", ...(COMMANDS.run?.examples ?? [])],
  async load() {
    if (!canDraw())
      throw misuse("A conversation needs a terminal.", 'In a pipe or a script, use fenceline run "what to do".');
    return (await import("./commands/converse.ts")).converse;
  },
};
