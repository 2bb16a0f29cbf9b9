import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { builtinExecutors, type ExecutorOptions } from "../../src/adapters/exec/index.ts";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { attempt } from "../../src/adapters/system/errors.ts";
import { fail, ok, unwrap } from "../../src/core/contracts/result.ts";
import type { Call, CallTarget, Executor } from "../../src/core/ports/executor.ts";
import { scratch } from "../support/scratch.ts";

export const { PATH } = process.env;

/** Asked of the system itself, so that a fault in the adapter fails the sandbox's tests and does not skip them. */
export const sandboxWorks =
  process.platform === "darwin" || spawnSync("bwrap", ["--unshare-user", "--dev-bind", "/", "/", "true"]).status === 0;

export type Extras = { target?: string | CallTarget } & Call["options"];

export const resource = (raw: string, text?: string): CallTarget => ({
  raw,
  read: async () => (text === undefined ? fail(404, "entry-not-found", "Nothing is there.") : ok(text)),
});

/** A process that has died but has not been collected does not count. */
export const isRunning = (pid: number) =>
  attempt(() => process.kill(pid, 0)) === true && !attempt(() => readFileSync(`/proc/${pid}/stat`).includes(") Z "));

/** The built-in executors on a temporary folder, driven as the engine drives them. */
export function executors({ root = scratch(), ...options }: Partial<ExecutorOptions> = {}) {
  const all = builtinExecutors({
    ...unwrap(openDiskFiles(root)),
    env: { PATH },
    envAllow: ["PATH"],
    secrets: [],
    killGraceMs: 100,
    sandbox: "off",
    sandboxHosts: [],
    protectedPaths: [],
    workerUrl: new URL("../../dist/calculator-worker.js", import.meta.url),
    ...options,
  });
  const named = (name: string) => all.find((executor) => executor.name === name) as Executor;

  const file = (path: string) => ({ raw: path, path, read: async () => ok(readFileSync(`${root}/${path}`, "utf8")) });

  const prepare = (name: string, body: string, { target, ...options }: Extras = {}) =>
    named(name).prepare({ body, options, target: typeof target === "string" ? file(target) : target });

  async function start(name: string, body: string, extras?: Extras) {
    const call = unwrap(await prepare(name, body, extras));
    const output = Object.fromEntries(call.channels.map((channel) => [channel, ""]));
    const controller = new AbortController();
    const write = (channel: string, text: string) => {
      output[channel] += text;
    };
    const run = unwrap(await call.start({ write, ask: vi.fn(), signal: controller.signal }));
    const stop = async () => run.stop?.();
    onTestFinished(stop);
    return { ...run, stop, output, abort: () => controller.abort(), leader: JSON.parse(run.remains ?? "").leader };
  }

  return {
    root,
    all,
    named,
    prepare,
    start,
    async run(name: string, body: string, extras?: Extras) {
      const { ended, output } = await start(name, body, extras);
      return { ...(await ended), ...output } as Awaited<typeof ended> & Record<"stdout" | "stderr" | "results", string>;
    },
    /** Starts a shell command that prints a process id once it is ready. */
    async startReady(source: string, extras?: Extras) {
      const run = await start("sh", source, extras);
      await vi.waitUntil(() => run.output.stdout, { interval: 5, timeout: 20_000 });
      return { ...run, pid: Number.parseInt(run.output.stdout, 10) };
    },
  };
}
