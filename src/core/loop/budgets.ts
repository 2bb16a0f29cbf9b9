import type { Estimate, Reservation } from "../accounting/bill.ts";
import type { Problem } from "../contracts/result.ts";
import { deferred } from "../contracts/waiting.ts";
import { type Bound, boundOn, pastBound } from "../effects/bounds.ts";
import type { Payer } from "../effects/context.ts";
import { MOST_OUTPUT, outputCap } from "../models/capacity.ts";
import type { Route } from "../models/routes.ts";
import type { Prices } from "../ports/provider.ts";
import { plural } from "../text/characters.ts";
import type { LoopContext } from "./context.ts";

/** A response with less room than this could do nothing. */
const LEAST_OUTPUT = 256;

/** The most that a request may take of every budget above it. */
export interface Allowance extends Estimate {
  maxOutputTokens: number;
}

/** Why the loop may take no further turn, if so. */
export function outOfTurns({ loop, rules, activeMs }: LoopContext): Problem | undefined {
  const [turns, time] = [boundOn("maxTurns", loop.terms, rules), boundOn("loopTimeoutMs", loop.terms, rules)];
  if (loop.modelTurns >= turns.size)
    return pastBound(turns, 429, "max-turns", `The loop has used its ${plural(turns.size, "turn")}.`);
  return activeMs() >= time.size ? overdue(time) : undefined;
}

export function overdue(time: Bound): Problem {
  return pastBound(time, 504, "loop-timeout", `The loop has worked for ${time.size} ms, which is its limit.`);
}

function unknowable(bound: Bound, what: string, kind: string): Problem {
  const detail = `The loop has a limit (${bound.name}), but ${what} is not known, so that limit cannot be kept.`;
  const recovery = bound.source
    ? "Give the endpoint a `price`, or use a model that reports its usage."
    : "Use maxTurns (--max-turns) instead, or a model with a known price.";
  return { ...pastBound(bound, 429, kind, detail), recovery };
}

/** How many tokens a response may have under one loop's limits, or why the request may not be made. */
function roomUnder({ loop: { terms, spend }, rules }: Payer, next: Estimate, outputPrice?: number): number | Problem {
  const [cost, tokens] = [boundOn("maxCostUsd", terms, rules), boundOn("maxTokens", terms, rules)];
  if (cost.size !== Infinity && spend.unpriced) return unknowable(cost, "what this model costs", "cost-unknown");
  if (tokens.size !== Infinity && spend.uncounted) return unknowable(tokens, "what this model uses", "usage-unknown");

  const dollarsLeft = cost.size === Infinity ? Infinity : spend.dollarsLeft(cost.size, next.dollars);
  const affordable = outputPrice ? (dollarsLeft * 1e6) / outputPrice : Infinity;
  if (dollarsLeft < 0 || (cost.size !== Infinity && spend.reaches(cost.size)) || affordable < LEAST_OUTPUT) {
    const detail = `The loop has spent $${spend}, and another request would pass its limit of $${cost.size}.`;
    return pastBound(cost, 429, "max-cost", detail);
  }
  const tokensLeft = spend.tokensLeft(tokens.size, next.tokens);
  if (tokensLeft >= LEAST_OUTPUT) return Math.floor(Math.min(affordable, tokensLeft));
  const detail = `The loop has used ${spend.tokens} tokens, and another request would pass its limit of ${tokens.size}.`;
  return pastBound(tokens, 429, "max-tokens", detail);
}

const isLimited = ({ loop: { terms }, rules }: Payer): boolean =>
  boundOn("maxCostUsd", terms, rules).size !== Infinity || boundOn("maxTokens", terms, rules).size !== Infinity;

/** A model's prices, where some limit makes them matter. */
export async function pricesFor(route: Route, { team }: LoopContext): Promise<Prices | undefined> {
  return team.payers.some(isLimited) ? route.provider.prices?.().catch(() => undefined) : undefined;
}

/**
 * Checked before every request, retries included. Its input is counted in advance, and its output is held to what is
 * left. With no list price, it is taken to cost what the last one did, here or above.
 */
export function allowanceFor(
  { inputTokens, maxOutputTokens }: { inputTokens: number; maxOutputTokens: number },
  prices: Prices | undefined,
  { team: { payers } }: LoopContext,
): Allowance | Problem {
  const last = payers.findLast(({ loop }) => loop.spend.lastDollars > 0)?.loop.spend.lastDollars ?? 0;
  const input = { tokens: inputTokens, dollars: prices ? (inputTokens * prices.input) / 1e6 : last };
  let room = Infinity;
  for (const payer of payers) {
    const left = roomUnder(payer, input, prices?.output);
    if (typeof left !== "number") return left;
    room = Math.min(room, left);
  }
  const cap = outputCap(maxOutputTokens, room);
  const output = Math.min(cap, MOST_OUTPUT);
  const dollars = input.dollars + (output * (prices?.output ?? 0)) / 1e6;
  return { tokens: inputTokens + output, dollars, maxOutputTokens: cap };
}

/** The requests that hold a part of this loop's budgets. Most give much of it back. */
export const rivalsOf = ({ team }: LoopContext): Reservation[] =>
  team.payers.filter(isLimited).flatMap(({ loop }) => [...loop.spend.underWay]);

/** Holds an allowance against every budget above, until the function that it gives is called. */
export function reserve({ tokens, dollars }: Allowance, { team }: LoopContext): () => void {
  const { promise: settled, resolve } = deferred();
  const reservation = { tokens, dollars, settled };
  const bills = team.payers.map(({ loop }) => loop.spend.underWay.add(reservation));
  return () => {
    for (const underWay of bills) underWay.delete(reservation);
    resolve();
  };
}

/** Why no request at all may be made, if so. While others are under way, it is too soon to tell. */
export function overspent(context: LoopContext): Problem | undefined {
  if (rivalsOf(context).length > 0) return undefined;
  const allowance = allowanceFor({ inputTokens: 0, maxOutputTokens: 0 }, { input: 0, output: 0 }, context);
  return "status" in allowance ? allowance : undefined;
}
