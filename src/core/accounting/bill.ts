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

/** What a request is expected to take. */
export interface Estimate {
  tokens: number;
  dollars: number;
}

/** The most that a request under way can take. */
export interface Reservation extends Estimate {
  /** Resolves once it is known what it took. */
  settled: Promise<void>;
}

/** A running total, so that checking a limit does not add up a whole loop every turn. */
export class Spend {
  /** Some response had no price in dollars, or no count of its tokens. */
  unpriced = false;
  uncounted = false;
  tokens = 0;
  /** Of the latest response that had a price. */
  lastDollars = 0;
  /** Requests that are under way, here or below, so that workers side by side do not each spend the same remainder. */
  readonly underWay = new Set<Reservation>();
  #dollars = new Big(0);
  /** The same sum, for comparing. */
  #nearest = 0;

  add({ cost, outcome, usage = {} }: RequestAccounting): void {
    const dollars = dollarsOf(cost);
    if (dollars !== undefined) {
      this.#dollars = this.#dollars.plus(dollars);
      this.#nearest = this.#dollars.toNumber();
    }
    this.tokens += usage.totalTokens ?? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
    if (outcome !== "response") return;
    this.unpriced ||= dollars === undefined;
    this.uncounted ||= (usage.totalTokens ?? usage.inputTokens) === undefined;
    this.lastDollars = Number(dollars ?? this.lastDollars);
  }

  reaches(limit: number): boolean {
    return this.#nearest >= limit;
  }

  dollarsLeft(limit: number, next: number): number {
    const left = [...this.underWay].reduce((rest, { dollars }) => rest - dollars, limit - this.#nearest - next);
    // To a billionth, so that a request which exactly meets the limit is not lost to rounding.
    return Math.round(left * 1e9) / 1e9;
  }

  tokensLeft(limit: number, next: number): number {
    return [...this.underWay].reduce((left, { tokens }) => left - tokens, limit - this.tokens - next);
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
