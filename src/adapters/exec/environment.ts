import type { ExecutorOptions } from "./options.ts";
import type { Variables } from "./processes/command-line.ts";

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

/** Starts the variables that hold the engine's settings, among them models' keys and the server's token. */
const SETTINGS = "FENCELINE_";

const allows = (pattern: string, name: string): boolean =>
  pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;

/** The variables that a command sees: the host's that are allowed and not secret, then ours, then its own. */
export function commandEnvironment(
  { env, envAllow, secrets }: Pick<ExecutorOptions, "env" | "envAllow" | "secrets">,
  own: Variables = {},
): Variables {
  const withheld = new Set(secrets);
  const passed = Object.keys(env)
    .filter(
      (name) => envAllow.some((pattern) => allows(pattern, name)) && !withheld.has(name) && !name.startsWith(SETTINGS),
    )
    .map((name) => [name, env[name]])
    .filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(passed), ...UNATTENDED, ...own };
}
