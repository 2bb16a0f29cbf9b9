import { isRecord } from "../../core/contracts/json.ts";
import { fail, ok, type Problem, type Result } from "../../core/contracts/result.ts";
import type { Environment } from "./programs.ts";

export interface Expansion<T> {
  value: T;
  /** Puts `${NAME}` back wherever a variable's value shows in `text`. */
  scrub(text: string): string;
  /** The same, for every string in a Problem. */
  scrubProblem(problem: Problem): Problem;
}

/** `${NAME}` or `${NAME:-default}`. */
const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

/** A shorter value hides nothing, and replacing it would garble statuses and words. */
const SHORTEST_SECRET = 4;

/** `value` with `change` applied to every string in it. Keys stay as they are. */
function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])) as T;
}

function scrubber(secrets: ReadonlyMap<string, string>): (text: string) => string {
  const names = new Map<string, string>();
  for (const [name, value] of secrets) {
    const secret = value.trim();
    if (secret.length < SHORTEST_SECRET) continue;
    // An error may quote it from a URL or from JSON.
    for (const form of [secret, encodeURI(secret), encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)]) {
      names.set(form, name);
    }
  }
  if (names.size === 0) return (text) => text;
  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
  const anyForm = new RegExp(longestFirst.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  return (text) => text.replace(anyForm, (form) => `\${${names.get(form)}}`);
}

/** Fills in the variables that the strings of a definition name. One that is not `trusted` may name none. */
export function expandSecrets<T>(definition: T, env: Environment, trusted: boolean): Result<Expansion<T>> {
  const secrets = new Map<string, string>();
  const unfilled = new Set<string>();
  const value = mapStrings(definition, (text) =>
    text.replace(REFERENCE, (reference, name: string, fallback: string | undefined) => {
      const secret = trusted && name !== PASSPHRASE_VARIABLE && Object.hasOwn(env, name) ? env[name] : undefined;
      if (secret) secrets.set(name, secret);
      else if (!trusted || fallback === undefined) unfilled.add(name);
      return secret || (fallback ?? reference);
    }),
  );

  const names = [...unfilled].join(", ");
  if (names && !trusted) {
    return fail(403, "variable-refused", `The definition names ${names}, but a model's may read no host variable.`, {
      recovery: "Ask the user to add this definition.",
    });
  }
  if (names) {
    return fail(400, "variable-missing", `The definition needs a value for ${names}.`, {
      recovery: `Set ${names} in the engine's environment.`,
    });
  }
  const scrub = scrubber(secrets);
  return ok({ value, scrub, scrubProblem: (problem) => ({ ...mapStrings(problem, scrub), type: problem.type }) });
}

/** It unlocks an operator's key, so no definition can name it and no command is given it. */
export const PASSPHRASE_VARIABLE = "FENCELINE_OPERATOR_PASSPHRASE";
