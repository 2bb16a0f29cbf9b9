import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { basename, dirname } from "node:path";
import { findProgram } from "../../system/programs.ts";
import type { CommandLine } from "./command-line.ts";

/** For `detached`, Deno forks, which takes longer the more memory the engine has. Starting `setsid` takes no fork. */
const FORKS = process.platform === "linux" && process.versions.deno !== undefined;

let setsid: string | undefined;

/** Behind `setsid`, a program that cannot be started would look like one that ran and failed. */
const canStart = (command: string): boolean => findProgram(basename(command), { PATH: dirname(command) }) === command;

/** Starts a process as the leader of a session of its own: one group to signal, and no terminal to prompt on. */
export function spawnLeader({ command, args, cwd, env }: CommandLine, stdio: StdioOptions): ChildProcess {
  if (FORKS) setsid ??= findProgram("setsid", {}) ?? "";
  return setsid && canStart(command)
    ? spawn(setsid, [command, ...args], { cwd, env, stdio })
    : spawn(command, args, { cwd, env, stdio, detached: true });
}
