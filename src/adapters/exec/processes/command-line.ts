import { devNull } from "node:os";
import { dirname } from "node:path";

export type Variables = Record<string, string>;

/** A process to start. */
export interface CommandLine {
  command: string;
  args: string[];
  /** An absolute path. */
  cwd: string;
  /** All of its variables. */
  env: Variables;
}

/** One word of shell source that stands for `text`. */
export const quoted = (text: string): string =>
  /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** Left to themselves, Bun and Deno take settings, variables and code to preload from the folders around them. */
function runtimeFlags(): string[] {
  if (process.versions.bun) return ["--no-env-file", "--no-install", `--config=${devNull}`];
  return process.versions.deno ? ["run", "--allow-all", "--no-config", "--no-lock", "--node-modules-dir=manual"] : [];
}

/** Runs a JavaScript file on the runtime that the engine is on, with none of the host's variables. */
export const onThisRuntime = (path: string, ...args: string[]): CommandLine => ({
  command: process.execPath,
  args: [...runtimeFlags(), path, ...args],
  cwd: dirname(path),
  env: { BUN_BE_BUN: "1", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
});
