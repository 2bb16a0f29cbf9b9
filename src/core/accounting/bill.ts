import Big from "big.js";
import type { Accounting, Cost, RequestAccounting } from "../contracts/accounting.ts";

export function dollarsOf(cost: Cost): string | undefined {
  if (cost.kind === "unknown") return undefined;
  if (cost.amount.currency === "USD") return cost.amount.amount;
  return cost.kind === "charged" ? cost.usdEquivalent : undefined;
}

type Counts = { [name: string]: number | Counts | undefined };

function addCounts(total: Counts, counts: Counts): Counts {
  for (const [name, count] of Object.entries(counts)) {
    const sum = total[name];
    if (typeof count === "number") total[name] = (typeof sum === "number" ? sum : 0) + count;
    else if (count) total[name] = addCounts(typeof sum === "object" ? sum : {}, count);
  }
  return total;
}

/** Adds requests up. What a provider did not report stays absent, and never becomes zero. */
export function billOf(requests: readonly RequestAccounting[]): Accounting {
  if (requests.length === 0) return { inputTokens: 0, outputTokens: 0, totalTokens: 0, costUsd: "0", requests: [] };
  const dollars = requests.flatMap(({ cost }) => dollarsOf(cost) ?? []);
  const costUsd = dollars.length > 0 ? dollars.reduce((sum, amount) => sum.plus(amount), new Big(0)).toFixed() : null;
  return {
    ...requests.reduce<Counts>((total, { usage = {} }) => addCounts(total, usage), {}),
    costUsd,
    requests: [...requests],
  };
}

/** A running total, so that checking a limit does not add up a whole loop every turn. */
export class Spend {
  /** Some response had no price in dollars. */
  unpriced = false;
  #dollars = new Big(0);

  add({ cost, outcome }: RequestAccounting): void {
    const dollars = dollarsOf(cost);
    if (dollars !== undefined) this.#dollars = this.#dollars.plus(dollars);
    else if (outcome === "response") this.unpriced = true;
  }

  reaches(limit: string): boolean {
    return this.#dollars.gte(limit);
  }

  toString(): string {
    return this.#dollars.toFixed();
  }
}

/** A request whose outcome was never learned may well have been billed. */
export function lostRequest(route: string, reason: string): RequestAccounting {
  const [provider = "", ...model] = route.split("/");
  return { provider, model: model.join("/"), outcome: "error", cost: { kind: "unknown", reason } };
}
