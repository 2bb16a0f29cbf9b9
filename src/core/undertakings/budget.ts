import * as v from "valibot";
import { billOf, Spend } from "../accounting/bill.ts";
import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import { isKind, ok, type Problem, type Result } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import { type Bound, blame, boundOn, pastBound } from "../effects/bounds.ts";
import { sizeOf } from "../settings/limits.ts";
import { SETTINGS } from "../settings/settings.ts";
import type { Terms } from "./record.ts";

const KINDS = { maxTurns: "max-turns", maxCostUsd: "max-cost", maxTokens: "max-tokens", loopTimeoutMs: "loop-timeout" };
type Measure = keyof typeof KINDS;
const MEASURES = Object.keys(KINDS) as Measure[];

/** The most that a flow or a room may spend. */
export type Limits = Pick<Terms, Measure>;

/** The limits that a flow's or a room's own document may set. */
export const StatedBudget = v.strictObject({
  maxTurns: v.optional(SETTINGS.maxTurns.wrapped),
  maxCostUsd: v.optional(SETTINGS.maxCostUsd.wrapped),
  maxTokens: v.optional(SETTINGS.maxTokens.wrapped),
  loopTimeoutMs: v.optional(SETTINGS.loopTimeoutMs.wrapped),
});

/** What some work took, here or on another node. */
export interface Charge {
  requests: readonly RequestAccounting[];
  turns: number;
  activeMs: number;
}

/** Each limit at the lowest that any of these gives it. */
export function leastOf(...all: readonly Partial<Record<Measure, number | string>>[]): Limits {
  const entries = MEASURES.flatMap((name) => {
    const size = Math.min(...all.map((limits) => sizeOf(name, limits[name])));
    return size === Infinity ? [] : [[name, name === "maxCostUsd" ? size.toFixed(12).replace(/\.?0+$/, "") : size]];
  });
  return Object.fromEntries(entries);
}

/** One budget over all the passages of an undertaking, so that repeating a step buys no more than one loop could have. */
export class Budget {
  readonly #requests: RequestAccounting[] = [];
  readonly #spend = new Spend();
  readonly #caps: Bound[] = [];
  #turns = 0;
  #activeMs = 0;

  /** Limits that someone else has set on the whole of it. */
  cap(limits: Limits, source: string): void {
    this.#caps.push(...MEASURES.map((name) => ({ name, size: sizeOf(name, limits[name]), source })));
  }

  #boundOn(name: Measure, terms: Limits, rules: Rules): Bound {
    const lower = (least: Bound, cap: Bound): Bound => (cap.name === name && cap.size < least.size ? cap : least);
    return this.#caps.reduce(lower, boundOn(name, terms, rules));
  }

  charge({ requests, turns, activeMs }: Charge): void {
    this.#requests.push(...requests);
    for (const request of requests) this.#spend.add(request);
    this.#turns += turns;
    this.#activeMs += activeMs;
  }

  get usage(): Accounting {
    return billOf(this.#requests);
  }

  #left({ name, size }: Bound): number {
    if (size === Infinity) return size;
    if (name === "maxCostUsd") return this.#spend.unpriced ? 0 : this.#spend.dollarsLeft(size, 0);
    if (name === "maxTokens") return this.#spend.uncounted ? 0 : this.#spend.tokensLeft(size, 0);
    return size - (name === "maxTurns" ? this.#turns : this.#activeMs);
  }

  /** A passage is given the remainder as a limit of its own, so it cannot say whose limit it has run into. */
  attribute(cause: Problem, terms: Limits, own: Limits, rules: Rules): Problem {
    const name = MEASURES.find((measure) => isKind(cause, KINDS[measure]) && own[measure] === undefined);
    return name ? { ...cause, ...blame(this.#boundOn(name, terms, rules)) } : cause;
  }

  /** What the next passage may use, under the undertaking's own terms and the rules in force. */
  remainder(terms: Limits, rules: Rules): Result<Limits> {
    const bounds = MEASURES.map((name) => this.#boundOn(name, terms, rules));
    const spent = bounds.find((bound) => this.#left(bound) <= 0);
    if (!spent) return ok(leastOf(Object.fromEntries(bounds.map((bound) => [bound.name, this.#left(bound)]))));
    const isUnknown =
      spent.name === "maxCostUsd" ? this.#spend.unpriced : spent.name === "maxTokens" && this.#spend.uncounted;
    const detail = isUnknown
      ? `What the passages so far have used is not known, so the limit ${spent.name} cannot be kept.`
      : `The passages so far have used up ${spent.name}, which is ${spent.size}.`;
    return { ok: false, problem: pastBound(spent, 429, KINDS[spent.name as Measure], detail) };
  }
}
