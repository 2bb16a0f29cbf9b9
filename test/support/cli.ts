import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { scratch } from "./scratch.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** How the docs say to launch a script under the runtime that the tests are running on. */
export const LAUNCH = process.versions.bun
  ? [process.execPath, "--no-env-file", "--config=/dev/null"]
  : process.versions.deno
    ? [process.execPath, "run", "-A", "--no-config", "--node-modules-dir=manual"]
    : [process.execPath];

/** For a script that imports this package by its name, which Deno resolves through the project's own config. */
export const LAUNCH_IN_PROJECT = LAUNCH.filter((word) => word !== "--no-config");

interface Options {
  env?: Record<string, string | undefined>;
  /** Null leaves standard input open. */
  input?: string | null;
  /** In place of the runtime and the built CLI. */
  command?: string[];
}

/** A user with a home of their own, and so their own default database and configuration. */
export function user(cwd: string, home = scratch()) {
  function start(args: string[], { env, input = "", command = [...LAUNCH, CLI] }: Options = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], {
      cwd,
      env: { PATH: process.env.PATH, HOME: home, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", ...env },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    if (input !== null) child.stdin.on("error", () => {}).end(input);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        seen[name] += text;
      });
    }
    return { child, seen, exited: once(child, "close").then(([code]) => ({ code, ...seen })) };
  }
  return { home, start, fenceline: (args: string[], options?: Options) => start(args, options).exited };
}
