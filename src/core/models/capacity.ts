import type { Settings } from "../settings/settings.ts";
import type { RouteState } from "../state/loop.ts";
import type { Route } from "./routes.ts";

const SAMPLES_NEEDED = 3;
/** No tokenizer gets twenty characters into a token, so such a count is a placeholder and teaches nothing. */
const LEAST_RATIO = 0.1;

export interface Capacity {
  /** The heaviest packet that may be sent; absent if the window is unknown. */
  budget?: number;
  maxOutputTokens?: number;
}

function tokensPerWeight({ samples }: RouteState): number {
  const credible = samples.filter(({ tokens, weight }) => tokens >= weight * LEAST_RATIO);
  if (credible.length < SAMPLES_NEEDED) return 1;
  return credible.reduce((sum, { tokens }) => sum + tokens, 0) / credible.reduce((sum, { weight }) => sum + weight, 0);
}

/** A model's window, less the room for its response, in the engine's weights. */
export async function capacityOf(route: Route, learned: RouteState, { outputReserve }: Settings): Promise<Capacity> {
  const { contextWindow, outputLimit } = await route.provider.limits();
  const window = Math.min(
    ...[contextWindow, route.contextWindow, learned.contextWindow].map((size) => size ?? Infinity),
  );
  const reserve = outputReserve ?? Math.min(outputLimit ?? Infinity, Math.floor(window / 4));
  const fromWindow = window === Infinity ? Infinity : Math.floor((window - reserve) / tokensPerWeight(learned));
  const budget = Math.max(1, Math.min(fromWindow, learned.maxWeight ?? Infinity));
  return {
    budget: budget === Infinity ? undefined : budget,
    // A quarter of a large window may be more than the model can write, and asking for that is an error.
    maxOutputTokens: (outputReserve ?? outputLimit) === undefined && reserve > 8_192 ? undefined : reserve,
  };
}
