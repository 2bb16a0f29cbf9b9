import * as v from "valibot";

const Count = v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0)));

/** Tokens as a provider reported them. An absent count is unknown, never zero or an estimate. */
export const Usage = v.object({
  inputTokens: Count,
  outputTokens: Count,
  totalTokens: Count,
  inputTokenDetails: v.optional(v.object({ noCacheTokens: Count, cacheReadTokens: Count, cacheWriteTokens: Count })),
  outputTokenDetails: v.optional(v.object({ textTokens: Count, reasoningTokens: Count })),
});
export type Usage = v.InferOutput<typeof Usage>;

const Decimal = v.pipe(v.string(), v.regex(/^\d+(\.\d+)?$/));
const Money = v.object({ amount: Decimal, currency: v.string() });

/** What one request cost: charged by the provider, estimated from listed prices, or unknown. */
export const Cost = v.variant("kind", [
  v.object({ kind: v.literal("charged"), amount: Money, source: v.string(), usdEquivalent: v.optional(Decimal) }),
  v.object({ kind: v.literal("estimated"), amount: Money, source: v.string() }),
  v.object({ kind: v.literal("unknown"), reason: v.string() }),
]);
export type Cost = v.InferOutput<typeof Cost>;

/** One physical request, retries and failures included. */
export const RequestAccounting = v.object({
  provider: v.string(),
  model: v.string(),
  outcome: v.picklist(["response", "error"]),
  status: v.optional(v.number()),
  usage: v.optional(Usage),
  cost: Cost,
});
export type RequestAccounting = v.InferOutput<typeof RequestAccounting>;

/** The bill for some requests. Each usage field sums the requests that reported it. */
export interface Accounting extends Usage {
  requests: RequestAccounting[];
  /** The exact sum of what can be stated in US dollars; null if nothing can. */
  costUsd: string | null;
}
