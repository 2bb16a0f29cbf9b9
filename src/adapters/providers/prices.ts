import type { ModelInfo, ModelPrice } from "@pydantic/genai-prices";
import Big from "big.js";
import type { Cost, Usage } from "../../core/contracts/accounting.ts";

import type { Prices } from "../../core/ports/provider.ts";

const SOURCE = "@pydantic/genai-prices";

let loading: Promise<typeof import("@pydantic/genai-prices")> | undefined;

/** A megabyte of data, which a run on a custom or local server never needs. */
function library(): NonNullable<typeof loading> {
  loading ??= import("@pydantic/genai-prices");
  return loading;
}

export const listedModels = async (providerId: string): Promise<ModelInfo[]> =>
  (await library()).findProvider({ providerId })?.models ?? [];

/** A model's entry and its prices at this moment. The library's own totals are floats, so none is asked for. */
export async function lookUp(
  providerId: string | undefined,
  model: string,
): Promise<{ contextWindow?: number; prices: ModelPrice } | undefined> {
  const found = providerId === undefined ? null : (await library()).calcPrice({}, model, { providerId });
  return found ? { contextWindow: found.model.context_window, prices: found.model_price } : undefined;
}

/** Dollars for a million tokens. The size of the prompt picks one tier for the whole request. */
function rateOf(price: ModelPrice[string], promptTokens: number): number | undefined {
  if (typeof price !== "object") return price;
  return price.tiers.findLast(({ start }) => promptTokens > start)?.price ?? price.base;
}

const unknown = (reason: string): Cost => ({ kind: "unknown", reason });

/** At the lowest tier. */
export async function listPrices(providerId: string | undefined, model: string): Promise<Prices | undefined> {
  const { prices = {} } = (await lookUp(providerId, model)) ?? {};
  const [input, output] = [rateOf(prices.input_mtok, 0), rateOf(prices.output_mtok, 0)];
  return input === undefined || output === undefined ? undefined : { input, output };
}

export async function estimate(
  providerId: string | undefined,
  model: string,
  usage: Usage = {},
  own?: Prices,
): Promise<Cost> {
  const free = own?.input === 0 && own.output === 0 ? 0 : undefined;
  const { inputTokens = free, outputTokens = free, inputTokenDetails } = usage;
  if (inputTokens === undefined || outputTokens === undefined) {
    return unknown("The provider did not report its token counts.");
  }
  const prices: ModelPrice = own
    ? { input_mtok: own.input, output_mtok: own.output }
    : ((await lookUp(providerId, model))?.prices ?? {});
  const input = rateOf(prices.input_mtok, inputTokens);
  const output = rateOf(prices.output_mtok, inputTokens);
  if (input === undefined || output === undefined) return unknown("No price is listed for this model.");

  const { cacheReadTokens = 0, cacheWriteTokens = 0, noCacheTokens = inputTokens } = inputTokenDetails ?? {};
  const dollars = Big(input)
    .times(noCacheTokens)
    .plus(Big(rateOf(prices.cache_read_mtok, inputTokens) ?? input).times(cacheReadTokens))
    .plus(Big(rateOf(prices.cache_write_mtok, inputTokens) ?? input).times(cacheWriteTokens))
    .plus(Big(output).times(outputTokens))
    .times("1e-6");
  return {
    kind: "estimated",
    amount: { amount: dollars.toFixed(), currency: "USD" },
    source: own ? "endpoint" : SOURCE,
  };
}
