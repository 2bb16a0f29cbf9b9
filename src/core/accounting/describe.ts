import type { Accounting } from "../contracts/accounting.ts";
import { plural } from "../text/characters.ts";

/** A bill in one line. It says what is estimated and what is not known. */
export function describeBill({ requests, costUsd, inputTokens, outputTokens, inputTokenDetails }: Accounting): string {
  if (requests.length === 0) return "no requests";
  const count = (kind: string): number => requests.filter(({ cost }) => cost.kind === kind).length;
  const cached = inputTokenDetails?.cacheReadTokens ? ` (${inputTokenDetails.cacheReadTokens} cached)` : "";
  const tokens =
    inputTokens === undefined && outputTokens === undefined
      ? "tokens unknown"
      : `${inputTokens ?? "unknown"} tokens in${cached}, ${outputTokens ?? "unknown"} out`;
  const kinds = ["charged", "estimated"].filter((kind) => count(kind) > 0).join(" and ");
  const unknown = count("unknown") > 0 ? `, unknown for ${plural(count("unknown"), "request")}` : "";
  return [
    plural(requests.length, "request"),
    tokens,
    costUsd === null ? "cost unknown" : `$${costUsd} ${kinds}${unknown}`,
  ].join("; ");
}
