import { notice } from "../contracts/notice.ts";
import { type Problem, problem } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Emission } from "../journal/facts.ts";
import { type Capacity, capacityOf, ifKnown, lessonOf, SAFE_OUTPUT } from "../models/capacity.ts";
import { exchange, lostExchange } from "../models/exchange.ts";
import type { Route } from "../models/routes.ts";
import type { Packet, ProviderFailure } from "../ports/provider.ts";
import { limitOf } from "../settings/settings.ts";
import { allowanceFor, outOfTurns, pricesFor, reserve, rivalsOf } from "./budgets.ts";
import type { LoopContext } from "./context.ts";
import { admitRoute } from "./routing.ts";

const MAX_BACKOFF_FACTOR = 12;
/** A server that keeps saying "try again now" is still left alone for this long. */
const LEAST_REPEATED_WAIT_MS = 1000;

const ABANDONED = problem(499, "cancelled", "The request was abandoned before it was made.");

export interface Call {
  packet: Packet;
  weight: number;
  routes: readonly Route[];
  /** For a BARE: its place in the program. */
  step?: number;
  /** For the turn's own packet: why a reply must not run, if so. Without it the reply is only data. */
  judge?(emission: Emission): Problem | undefined;
}

interface Answer {
  kind: "reply";
  emission: Emission;
  refusal?: Problem;
}

/** `park` can be resumed; `end` cannot; `refused` is policy's word, or a budget's. */
export type CallOutcome = Answer | { kind: "overflow" | "park" | "end" | "refused"; problem: Problem };

type Refused = { kind: "refused"; problem: Problem };
type Cleared = { kind: "cleared"; maxOutputTokens: number; release(): void };

/** A route's part in one call. */
interface Candidate {
  route: Route;
  failures: number;
  cause?: Problem;
  /** When it may be asked, if ever. */
  readyAt: number;
}

export const capacity = (route: Route, { self, settings }: LoopContext): Promise<Capacity> =>
  capacityOf(route, self.route(route.id), settings);

/** Stores the intent to make a request, once the rules in force and every budget allow it. */
async function clear(route: Route, call: Call, context: LoopContext): Promise<Refused | Cleared> {
  const { rules, system, signal } = context;
  const [{ maxOutputTokens, tokensPerWeight }, prices] = await Promise.all([
    capacity(route, context),
    pricesFor(route, context),
  ]);
  // Prices are looked up only where the rules need them.
  if (context.rules !== rules) return clear(route, call, context);
  const admitted = admitRoute(route, context);
  const forbidden = rules.refusal ?? (admitted.ok ? call.judge && outOfTurns(context) : admitted.problem);
  if (forbidden) return { kind: "refused", problem: forbidden };

  const inputTokens = Math.ceil(call.weight * tokensPerWeight);
  const allowance = allowanceFor({ inputTokens, maxOutputTokens }, prices, context);
  const isShort = "status" in allowance || allowance.maxOutputTokens < Math.min(maxOutputTokens, SAFE_OUTPUT);
  const rivals = isShort ? rivalsOf(context) : [];
  if (rivals.length > 0) {
    await waitFor(Promise.race(rivals.map(({ settled }) => settled)), Infinity, system, signal);
    return signal.aborted ? { kind: "refused", problem: ABANDONED } : clear(route, call, context);
  }
  if ("status" in allowance) return { kind: "refused", problem: allowance };

  const release = reserve(allowance, context);
  const intent = { type: "request", route: route.id, aside: call.judge ? undefined : true } as const;
  if (await context.intend(intent, rules))
    return { kind: "cleared", release, maxOutputTokens: allowance.maxOutputTokens };
  release();
  return clear(route, call, context);
}

/** One physical request, and the facts of it. */
async function request(route: Route, call: Call, context: LoopContext): Promise<Answer | Refused | ProviderFailure> {
  const { self, settings, system, signal, loop, cacheKey } = context;
  const { packet, weight, judge, step } = call;
  const sent = { route: route.id, aside: judge ? undefined : true };
  const cleared = await clear(route, call, context);
  if (cleared.kind === "refused") return cleared;

  const answering = exchange(route, {
    packet,
    cacheKey,
    effort: loop.terms.effort,
    maxOutputTokens: ifKnown(cleared.maxOutputTokens),
    timeoutMs: settings.providerTimeoutMs,
    signal,
    onDelta: judge || loop.terms.single ? context.onDelta : () => {},
  });
  // A host's own provider may not heed the signal.
  const { outcome, accounting } =
    (await waitFor(answering, Infinity, system, signal)) ?? lostExchange(route, 499, "The request was abandoned.");
  cleared.release();

  if (outcome.kind === "reply") {
    const emission = { text: outcome.text, reasoning: outcome.reasoning, cutOff: outcome.cutOff };
    const [refusal, question] = judge ? [judge(emission)] : [undefined, packet.tail];
    context.record({ type: "response", ...sent, step, question, accounting, emission, problem: refusal });
    return { kind: "reply", emission, refusal };
  }
  const overflow = outcome.kind === "overflow" || undefined;
  const lesson = overflow && judge && (await lessonOf(outcome, weight, route, self.route(route.id), settings));
  context.record({ type: "response", ...sent, accounting, problem: outcome.problem, overflow });
  if (lesson) context.record(lesson);
  return outcome;
}

/** The routes worth trying, in order. A fallback must be allowed, and have room for the packet. */
async function candidatesFor({ routes, weight }: Call, context: LoopContext): Promise<Candidate[]> {
  const fitting: Route[] = [];
  for (const route of routes)
    if (route === routes[0] || (admitRoute(route, context).ok && weight <= (await capacity(route, context)).budget))
      fitting.push(route);
  const isResting = ({ restsUntil = 0 }: Route): number => Number(restsUntil > context.system.uptime());
  return fitting.sort((a, b) => isResting(a) - isResting(b)).map((route) => ({ route, failures: 0, readyAt: 0 }));
}

/** Decides when a route that has failed may be asked again. */
function setBack(candidate: Candidate, failure: ProviderFailure, now: number, { self, settings }: LoopContext): void {
  const { route, failures } = candidate;
  const { kind, problem: cause, retryAfterMs } = failure;
  const longest = settings.providerBackoffMs * MAX_BACKOFF_FACTOR;
  const backoff = Math.min(settings.providerBackoffMs * 2 ** failures, longest);
  const waitMs = Math.max(retryAfterMs ?? backoff, failures > 0 ? Math.min(backoff, LEAST_REPEATED_WAIT_MS) : 0);
  // An endpoint that has never answered is more likely misspelt than down, and a spent quota does not refill.
  const hasAnswered = route.hasAnswered || self.route(route.id).answeredWeight !== undefined;
  const mayRecover = kind === "transient" || (kind === "unreachable" && hasAnswered);

  candidate.failures++;
  candidate.cause = retryAfterMs ? { ...cause, retryAfterMs } : cause;
  candidate.readyAt = mayRecover ? now + waitMs : Infinity;
  route.restsUntil = now + Math.max(longest, waitMs);
}

const seconds = (ms: number): string => `${Math.ceil(ms / 1000)} s`;

/** Why the loop's own model is not answering. */
function outage(candidates: Candidate[], { routes }: Call): Problem {
  const cause = candidates.find(({ route }) => route === routes[0])?.cause;
  if (!cause) return problem(503, "no-route", "No model can take this request.");
  const { detail, retryAfterMs } = cause;
  return retryAfterMs
    ? { ...cause, detail: `${detail} It asks for a wait of ${seconds(Number(retryAfterMs))}.` }
    : cause;
}

/** Sends one packet until some route answers it, for at most `providerRecoveryMs` after the first failure. */
export async function callModel(call: Call, context: LoopContext): Promise<CallOutcome> {
  const { settings, system, signal } = context;
  const candidates = await candidatesFor(call, context);
  let [deadline, failedAt] = [Infinity, 0];
  for (let last: Candidate | undefined; ; ) {
    const soonest = Math.min(...candidates.map(({ readyAt }) => readyAt));
    const next = candidates.find(({ readyAt }) => readyAt === soonest);
    if (!next || soonest >= deadline) return { kind: "park", problem: outage(candidates, call) };
    const { route, cause } = next;

    if (cause) {
      const waitMs = Math.max(0, soonest - failedAt);
      await context.commit();
      const message = `${cause.detail} Trying again in ${seconds(waitMs)}.`;
      context.report({ ...notice("warn", "provider_unavailable", message), waitMs });
      await waitFor(undefined, waitMs, system, signal);
      if (signal.aborted) return { kind: "end", problem: cause };
    } else if (last) context.report(notice("warn", "provider_fallback", `${last.cause?.detail} Trying ${route.id}.`));

    const outcome = await request(route, call, context);
    const isPrimary = route === call.routes[0];
    if (outcome.kind === "refused") {
      if (isPrimary || admitRoute(route, context).ok) return outcome;
      // A fallback that has just been forbidden is only left out.
      next.readyAt = Infinity;
      continue;
    }
    if (outcome.kind === "reply") {
      [route.hasAnswered, route.restsUntil] = [true, undefined];
      if (cause) context.report(notice("info", "provider_recovered", `${route.id} is answering again.`));
      return outcome;
    }
    if (signal.aborted || (isPrimary && outcome.kind === "fatal")) return { kind: "end", problem: outcome.problem };
    if (isPrimary && outcome.kind === "overflow") return { kind: "overflow", problem: outcome.problem };
    [last, failedAt] = [next, system.uptime()];
    deadline = Math.min(deadline, failedAt + limitOf(settings.providerRecoveryMs));
    setBack(next, outcome, failedAt, context);
  }
}
