import type { ExecutorOptions, Sandbox } from "../exec/index.ts";
import type { GuardedFetch } from "../web/index.ts";

export interface McpOptions extends Pick<ExecutorOptions, "env" | "envAllow" | "secrets"> {
  /** The checkout, as an absolute path. */
  root?: string;
  killGraceMs?: number;
  /** For trusted definitions. By default, one that reaches any address and never sends a request twice. */
  fetch?: GuardedFetch;
  /** For a URL that a model wrote. Without it, such a definition is refused. */
  guardedFetch?: GuardedFetch;
  /** For a command that a model wrote. Without it, such a definition is refused. */
  wrapCommand?: Sandbox["wrap"];
}
