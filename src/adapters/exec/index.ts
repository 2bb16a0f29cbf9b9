import type { Executor } from "../../core/ports/executor.ts";
import { jq } from "./calculators/jq.ts";
import { sqlite } from "./calculators/sqlite.ts";
import { interpreters } from "./interpreters.ts";
import type { ExecutorOptions } from "./options.ts";
import { createSandbox } from "./sandbox/index.ts";

export { commandEnvironment } from "./environment.ts";
export type { ExecutorOptions, SandboxOptions } from "./options.ts";
export { createSandbox, type Sandbox } from "./sandbox/index.ts";

/** The executors that every checkout has. This looks along PATH, and starts and loads nothing. */
export function builtinExecutors(given: ExecutorOptions): Executor[] {
  const options = { ...given, secrets: [...given.secrets] };
  const sandbox = createSandbox(options);
  return [...interpreters(options, sandbox), jq(options), sqlite(options, sandbox)];
}
