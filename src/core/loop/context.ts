import type { Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Route, Routes } from "../models/routes.ts";

/** What a caller brings to a loop that cannot be stored with it. */
export interface Equipment {
  /** The loop's model, then its fallbacks. Empty for a client's program. */
  routes: readonly Route[];
  childRoutes: readonly Route[];
  /** Checks an answer against the run's `output` schema. */
  validate?(answer: string, schema?: string): Promise<Result<unknown>>;
}

/** What turns need, beyond what their operations do. */
export interface LoopContext extends Context, Equipment {
  readonly models: Routes;
  /** The same for every request of one conversation. */
  readonly cacheKey: string;
  /** How long the loop has been at work. */
  activeMs(): number;
  /** Resolves when a prompt arrives, a stream or a child ends, `ms` have passed or the loop stops. Its clock stands still meanwhile. */
  sleep(ms: number): Promise<void>;
  onDelta(channel: "text" | "reasoning", text: string): void;
  onOutside(text: string): void;
  /** Brings `tools` and `generated` up to date. */
  equip(): Promise<void>;
}
