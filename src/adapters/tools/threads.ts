import { Worker } from "node:worker_threads";
import { type Remote, wrap } from "comlink";
import { type Failure, fail, isKind, type Result } from "../../core/contracts/result.ts";
import { deferred } from "../../core/contracts/waiting.ts";
import { endpoint } from "../threads/channel.ts";
import { causeOf, inBrief, stopped } from "./guard.ts";
import type { Job, ToolWorker } from "./worker.ts";

export interface Threads {
  /** Rejects if the input cannot be copied to a thread. */
  run(job: Job, signal: AbortSignal): Promise<Result<string>>;
  close(): void;
}

interface Thread {
  /** Each runs one module only, so that what a tool leaves behind cannot fail another. */
  module: string;
  worker: Worker;
  api: Remote<ToolWorker>;
  /** Set during a call, which comlink would leave pending if the thread ended. */
  onEnd?(cause: string): void;
  /** Set while it is idle. */
  retirement?: NodeJS.Timeout;
}

const IDLE_MS = 30_000;

/** How long a tool that was told to stop has to tidy up. */
const GRACE_MS = 250;

const crashed = (name: string, cause: string): Failure =>
  fail(500, "tool-crashed", `The thread of ${name} ended: ${inBrief(cause)}`, {
    recovery: "Check whether it took effect before trying again.",
  });

/** There are as many threads as calls at once. The engine's own queue bounds those. */
export function createThreads(workerUrl: URL): Threads {
  const threads = new Set<Thread>();
  let closed = false;

  function end(thread: Thread, cause = "it was stopped."): void {
    if (!threads.delete(thread)) return;
    clearTimeout(thread.retirement);
    thread.onEnd?.(cause);
    void thread.worker.terminate();
  }

  function start(module: string): Thread {
    // The host's own flags, such as --input-type, could stop the worker from loading.
    const worker = new Worker(workerUrl, { execArgv: [] });
    const thread = { module, worker, api: wrap<ToolWorker>(endpoint(worker, "calls")) };
    worker.on("error", (error) => end(thread, causeOf(error)));
    worker.on("exit", (code) => {
      end(thread, `it exited with ${code}.`);
      // Comlink holds the worker until `api` is collected, and its listeners lead back to that.
      worker.removeAllListeners();
    });
    threads.add(thread);
    return thread;
  }

  function take(module: string): Thread {
    const thread = [...threads].find((one) => one.retirement && one.module === module) ?? start(module);
    clearTimeout(thread.retirement);
    thread.retirement = undefined;
    thread.worker.ref();
    return thread;
  }

  function rest(thread: Thread): void {
    if (!threads.has(thread)) return;
    thread.worker.unref();
    thread.retirement = setTimeout(() => end(thread), IDLE_MS);
    thread.retirement.unref();
  }

  return {
    async run(job, signal) {
      if (closed) return stopped(job.name);
      const thread = take(job.module);
      const ended = deferred<Failure>();
      thread.onEnd = (cause) => ended.resolve(crashed(job.name, cause));
      let grace: NodeJS.Timeout | undefined;
      function abort(): void {
        void thread.api.abort();
        grace = setTimeout(() => end(thread), GRACE_MS);
      }
      signal.addEventListener("abort", abort);
      let isSound = true;
      try {
        const result = await Promise.race([thread.api.run(job), ended.promise]);
        // A module that failed to load would go on failing there, and a call that was cut short may have left it in any state.
        isSound = result.ok || isKind(result.problem, "tool-failed") || isKind(result.problem, "bad-result");
        return result;
      } finally {
        signal.removeEventListener("abort", abort);
        clearTimeout(grace);
        thread.onEnd = undefined;
        if (isSound && !signal.aborted) rest(thread);
        else end(thread);
      }
    },
    close() {
      closed = true;
      for (const thread of threads) end(thread, "the engine was closed.");
    },
  };
}
