import { execFile, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, onTestFinished } from "vitest";
import type { Result } from "../../src/core/contracts/result.ts";

export const bytes = (text: string) => new TextEncoder().encode(text);

export const isRoot = process.getuid?.() === 0;
export const NOBODY = 65534;

export function problemOf(result: Result<unknown>) {
  if (result.ok) throw new Error("The call should have failed.");
  expect(`${result.problem.detail}${result.problem.recovery}`).not.toContain("\n");
  return result.problem;
}

/** "ok", or a failure's status and kind. */
export const outcome = (result: Result<unknown>) =>
  result.ok ? "ok" : `${result.problem.status} ${problemOf(result).type.split(":").at(-1)}`;

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Runs the programs in host.ts as other processes, on the runtime under test. */
export function otherProcesses() {
  const cache = here("../../node_modules/.cache");
  let folder: string | undefined;
  let built: Promise<string[]> | undefined;
  afterAll(() => folder && rmSync(folder, { recursive: true }));

  async function build() {
    if (process.versions.bun) return [here("host.ts")];
    if (process.versions.deno) return ["run", "-A", "--no-config", "--node-modules-dir=manual", here("host.ts")];
    mkdirSync(cache, { recursive: true });
    folder = mkdtempSync(join(cache, "host-"));
    writeFileSync(join(folder, "package.json"), '{"type":"module"}');
    const tsup = await import("tsup");
    const options = { config: false, silent: true, removeNodeProtocol: false, target: "node20" };
    await tsup.build({ ...options, entry: [here("host.ts")], format: "esm", outDir: folder });
    return [join(folder, "host.js")];
  }

  async function commandLine(...args: string[]) {
    built ??= build();
    return [process.execPath, ...(await built), ...args];
  }

  return {
    /** Resolves with what the program printed. `before` is shell source that prepares its process. */
    async run(args: string[], { before = "", cwd = here(".") } = {}) {
      const line = ["-c", `${before}\nexec "$@"`, "sh", ...(await commandLine(...args))];
      return JSON.parse((await promisify(execFile)("/bin/sh", line, { cwd })).stdout);
    },
    /** Resolves once the program has printed something. */
    async start(...args: string[]) {
      const [program, ...rest] = await commandLine(...args);
      const child = spawn(program, rest, { stdio: ["ignore", "pipe", "inherit"] });
      const exited = new Promise((resolve) => child.on("exit", resolve));
      async function kill() {
        child.kill("SIGKILL");
        await exited;
      }
      onTestFinished(kill);
      await new Promise((resolve) => child.stdout.once("data", resolve));
      return { kill };
    },
  };
}
