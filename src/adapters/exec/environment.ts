import type { Command } from "../../core/ports/shell.ts";
import type { Environment } from "../system/programs.ts";

/** Nobody is there to close an editor, scroll a pager or type a password. */
const UNATTENDED = {
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
};

const allows = (pattern: string, name: string): boolean =>
  pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;

/** The variables that a command sees: the host's that are allowed and not secret, then ours, then its own. */
export function environmentFor(command: Command, host: Environment, secrets: readonly string[]): Environment {
  const passed = Object.keys(host)
    .filter((name) => command.envAllow.some((pattern) => allows(pattern, name)) && !secrets.includes(name))
    .map((name) => [name, host[name]]);
  return { ...Object.fromEntries(passed), ...UNATTENDED, ...command.env };
}
