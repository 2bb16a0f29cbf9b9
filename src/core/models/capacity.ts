import type { FactOf } from "../journal/facts.ts";
import type { ModelLimits, ProviderFailure } from "../ports/provider.ts";
import type { Settings } from "../settings/settings.ts";
import type { RouteState } from "../state/loop.ts";
import type { Route } from "./routes.ts";

const SAMPLES_NEEDED = 3;
/** No tokenizer gets twenty characters into a token, so such a count is a placeholder and teaches nothing. */
const LEAST_RATIO = 0.1;
/** A quarter of a large window may be more than the model can write, and asking for that is an error. */
export const SAFE_OUTPUT = 8_192;
/** No model writes more in one response. */
export const MOST_OUTPUT = 131_072;

/** What is unknown is `Infinity`. */
export interface Capacity {
  /** In tokens, as the caller, the catalog or the server gives it. */
  stated: number;
  /** The same, or less if a refusal has said so. */
  window: number;
  outputLimit: number;
  /** Tokens kept for the response. */
  reserve: number;
  tokensPerWeight: number;
  /** The heaviest packet that may be sent. */
  budget: number;
  maxOutputTokens: number;
}

export const ifKnown = (amount: number): number | undefined => (amount === Infinity ? undefined : amount);

/** The lesser of a model's allowance and a budget's. A model whose limit is unknown is not asked for more than is safe. */
export const outputCap = (allowed: number, affordable: number): number =>
  allowed === Infinity && affordable > MOST_OUTPUT
    ? Infinity
    : Math.min(allowed, affordable, allowed === Infinity ? SAFE_OUTPUT : Infinity);

/** Text that has turned denser is believed at once, and lighter text only once it has lasted. */
function calibrate({ samples }: RouteState): number {
  const credible = samples.filter(({ tokens, weight }) => tokens >= weight * LEAST_RATIO);
  const sum = (name: "tokens" | "weight"): number => credible.reduce((total, sample) => total + sample[name], 0);
  const { tokens, weight } = credible.at(-1) ?? { tokens: 0, weight: 1 };
  return Math.max(tokens / weight, credible.length < SAMPLES_NEEDED ? 1 : sum("tokens") / sum("weight"));
}

/** A model's window, less the room for its response, in the engine's weights. */
export async function capacityOf(route: Route, state: RouteState, { outputReserve }: Settings): Promise<Capacity> {
  const limits = await (async () => route.provider.limits())().catch((): ModelLimits => ({}));
  const { contextWindow = Infinity, outputLimit = Infinity } = limits;
  const stated = Math.min(contextWindow, route.contextWindow ?? Infinity);
  // What refusals taught about a server is void once it, or the user, states another window.
  const learned = state.limit?.stated === ifKnown(stated) ? state.limit : undefined;
  const window = Math.min(stated, learned?.contextWindow ?? Infinity);

  const reserve = outputReserve ?? Math.min(outputLimit, Math.floor(window / 4));
  const tokensPerWeight = calibrate(state);
  const room = window === Infinity ? Infinity : Math.floor((window - reserve) / tokensPerWeight);
  const budget = Math.max(1, Math.min(room, learned?.maxWeight ?? Infinity));
  const isGuess = outputReserve === undefined && outputLimit === Infinity;
  const maxOutputTokens = isGuess && reserve > SAFE_OUTPUT ? Infinity : reserve;
  return { stated, window, outputLimit, reserve, tokensPerWeight, budget, maxOutputTokens };
}

/** What a refused packet teaches. Whatever window the refusal names, the budget ends up below that packet's weight. */
export async function lessonOf(
  { contextWindow: named }: ProviderFailure,
  weight: number,
  route: Route,
  state: RouteState,
  settings: Settings,
): Promise<FactOf<"limit">> {
  const { stated, window } = await capacityOf(route, state, settings);
  const contextWindow = ifKnown(Math.min(window, named ?? Infinity));
  const limit: FactOf<"limit"> = { type: "limit", route: route.id, stated: ifKnown(stated), contextWindow };
  const { budget } = await capacityOf(route, { ...state, limit }, settings);
  if (budget < weight) return limit;

  // If it names the window that we knew, our count was only somewhat off. If it names none, anything may be true.
  const guess = Math.floor(weight * (named ? 0.75 : 0.5));
  const { answeredWeight = 0 } = state;
  return { ...limit, maxWeight: Math.max(guess, answeredWeight < weight ? answeredWeight : 0) };
}
