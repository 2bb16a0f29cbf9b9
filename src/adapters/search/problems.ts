import { type Failure, fail } from "../../core/contracts/result.ts";

export const cancelled = (): Failure => fail(499, "cancelled", "The search was cancelled.");

export const timedOut = (key?: string): Failure =>
  fail(400, "match-timeout", `The pattern ran out of time${key === undefined ? "" : ` on ${key}`}.`, {
    recovery: "Simplify it: nested or adjacent repeats such as (a+)+ and .*.* can backtrack without end.",
  });

export const badPattern = (cause: string): Failure =>
  fail(400, "invalid-pattern", `The pattern cannot be evaluated: ${cause}`, { recovery: "Correct the pattern." });

export const crashed = (cause: string): Failure =>
  fail(500, "search-failed", `The search stopped unexpectedly: ${cause}`, {
    recovery: "Try again, or narrow the target.",
  });
