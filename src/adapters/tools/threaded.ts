import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Executor } from "../../core/ports/executor.ts";
import { badDefinition } from "./checks.ts";
import type { Tool } from "./define.ts";
import { DEFAULT_TIMEOUT_MS } from "./guard.ts";
import type { Threads } from "./threads.ts";
import { toolExecutors } from "./tools.ts";

export interface HostTools {
  executors: Executor[];
  /** Ends the worker threads. */
  close(): Promise<void>;
}

function moduleOf(name: string, worker: URL | string): Result<string> {
  const written = String(worker);
  const url = isAbsolute(written) ? pathToFileURL(written) : URL.canParse(written) ? new URL(written) : undefined;
  if (url && (url.protocol !== "file:" || existsSync(url))) return ok(url.href);
  const fault = url ? `has a worker that does not exist, ${written}` : `has a relative worker, ${written}`;
  return badDefinition("tool", name, fault, 'Write worker: new URL("./tool.mjs", import.meta.url).');
}

/** Tools on a runtime with threads. None is started until a tool needs one. `workerUrl` is the built form of worker.ts. */
export async function hostTools(
  tools: Record<string, Tool>,
  { workerUrl }: { workerUrl: URL },
): Promise<Result<HostTools>> {
  let threads: Threads | undefined;
  const executors = await toolExecutors(tools, async (name, worker, timeoutMs = DEFAULT_TIMEOUT_MS) => {
    const module = moduleOf(name, worker);
    if (!module.ok) return module;
    threads ??= (await import("./threads.ts")).createThreads(workerUrl);
    const { run } = threads;
    return ok((input, signal) => run({ name, module: module.value, input, timeoutMs }, signal));
  });
  return executors.ok ? ok({ executors: executors.value, close: async () => threads?.close() }) : executors;
}
