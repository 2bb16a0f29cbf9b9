import type { Accounting } from "../contracts/accounting.ts";
import { plural } from "../text/characters.ts";
import { dollarsOf } from "./bill.ts";

const unknownFor = (count: number): string => (count > 0 ? `, unknown for ${plural(count, "request")}` : "");

function describeTokens({ requests, inputTokens, outputTokens, inputTokenDetails }: Accounting): string {
  if (inputTokens === undefined && outputTokens === undefined) return "tokens unknown";
  const cached = inputTokenDetails?.cacheReadTokens ? ` (${inputTokenDetails.cacheReadTokens} cached)` : "";
  const uncounted = requests.filter(({ outcome, usage }) => outcome === "response" && !usage).length;
  return `${inputTokens ?? "unknown"} tokens in${cached}, ${outputTokens ?? "unknown"} out${unknownFor(uncounted)}`;
}

function describeCost({ requests, costUsd }: Accounting): string {
  if (costUsd === null) return "cost unknown";
  const priced = requests.filter(({ cost }) => dollarsOf(cost) !== undefined);
  const kinds = [...new Set(priced.map(({ cost }) => cost.kind))].sort().join(" and ");
  return `$${costUsd} ${kinds}${unknownFor(requests.length - priced.length)}`;
}

/** A bill in one line. It says what is estimated and what is not known. */
export const describeBill = (bill: Accounting): string =>
  bill.requests.length === 0
    ? "no requests"
    : [plural(bill.requests.length, "request"), describeTokens(bill), describeCost(bill)].join("; ");
