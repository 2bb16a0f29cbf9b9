// The entry of a worker thread. It runs one call at a time.
import { parentPort } from "node:worker_threads";
import { expose } from "comlink";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import { endpoint } from "../threads/channel.ts";
import { timed } from "../threads/timed.ts";
import type { HostContext } from "./define.ts";
import { causeOf, inBrief, threw, timedOut } from "./guard.ts";
import { resultText } from "./results.ts";

export interface Job {
  name: string;
  /** A URL. */
  module: string;
  input: unknown;
  timeoutMs: number;
}

export interface ToolWorker {
  run(job: Job): Promise<Result<string>>;
  abort(): void;
}

type Run = (input: unknown, context: HostContext) => unknown;

async function load({ name, module }: Job): Promise<Result<Run>> {
  const refuse = (cause: string): Result<never> =>
    fail(500, "tool-not-loaded", `The module of ${name} cannot be used: ${cause}`, {
      recovery: "Only the application can correct this.",
    });
  try {
    const { default: run } = await import(module);
    return typeof run === "function" ? ok(run) : refuse("its default export is not a function.");
  } catch (thrown) {
    // A loader's message names the host's folders, which a model is never shown.
    return refuse(inBrief(causeOf(thrown)).replace(/(?<![\w.@])(file:\/\/)?\/[^'"\s]*\//g, ""));
  }
}

let current: AbortController | undefined;

const worker: ToolWorker = {
  async run(job) {
    const { name, input, timeoutMs } = job;
    current = new AbortController();
    const { signal } = current;
    const run = await load(job);
    if (!run.ok) return run;
    try {
      signal.throwIfAborted();
      let returned: unknown;
      const call = (): void => {
        returned = run.value(input, { signal });
      };
      // Deno cannot end a busy thread from outside. From inside, a time limit reaches as far as the first `await`.
      if (!process.versions.deno || timeoutMs < 0) call();
      else if (!timed(timeoutMs, call)) return timedOut(name, timeoutMs);
      return resultText(name, await returned);
    } catch (thrown) {
      return threw(name, thrown);
    }
  },
  abort: () => current?.abort(),
};

if (parentPort) expose(worker, endpoint(parentPort, "calls"));
