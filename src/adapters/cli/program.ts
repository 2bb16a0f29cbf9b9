import type { Command } from "./command.ts";
import { COMMANDS } from "./commands/index.ts";

/** `fenceline` itself. */
export const PROGRAM: Command = {
  about: "An agent that works on a checkout, and asks before it changes anything",
  commands: COMMANDS,
  examples: COMMANDS.run?.examples,
};
