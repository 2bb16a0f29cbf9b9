import { lostRequest } from "../accounting/bill.ts";
import { notice } from "../contracts/notice.ts";
import { messageOf, type Problem, problem } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Emission } from "../journal/facts.ts";
import { capacityOf } from "../models/capacity.ts";
import type { Route } from "../models/routes.ts";
import type { Exchange, Packet, ProviderFailure } from "../ports/provider.ts";
import { limitOf } from "../settings/settings.ts";
import type { LoopContext } from "./context.ts";

const MAX_BACKOFF_FACTOR = 12;

export interface Call {
  packet: Packet;
  weight: number;
  routes: readonly Route[];
  /** For a BARE: its place in the program. */
  step?: number;
  /** For the turn's own packet: why a reply must not run, if so. Without it the reply is only data. */
  judge?(emission: Emission): Problem | undefined;
}

export type CallOutcome =
  | { kind: "reply"; emission: Emission; refusal?: Problem }
  | { kind: "overflow"; problem: Problem; contextWindow?: number }
  /** `park` can be resumed; `end` cannot. */
  | { kind: "park" | "end"; problem: Problem };

/** Checked before every request, retries included. */
export function overspent({ team }: LoopContext): Problem | undefined {
  const { terms, spend } = team.payer;
  const limit = terms.maxCostUsd;
  if (limit === undefined) return undefined;
  if (spend.reaches(limit))
    return problem(429, "max-cost", `The loop has spent $${spend}, and its limit is $${limit}.`, {
      recovery: "Raise maxCostUsd (--max-cost) and continue.",
    });
  if (!spend.unpriced) return undefined;
  return problem(
    429,
    "cost-unknown",
    `The loop may spend $${limit}, but what this model costs is not known, so that limit cannot be kept.`,
    {
      recovery: "Use maxTurns (--max-turns) instead, or a model with a known price.",
    },
  );
}

async function request(
  route: Route,
  call: Call,
  context: LoopContext,
): Promise<Extract<CallOutcome, { kind: "reply" }> | ProviderFailure> {
  const { settings, signal, loop, cacheKey } = context;
  const { packet, judge, step } = call;
  const aside = judge ? undefined : true;
  const { maxOutputTokens } = await capacityOf(route, context.self.route(route.id), settings);
  context.record({ type: "request", route: route.id, aside });
  await context.commit();

  const onDelta = judge ? context.onDelta : (): void => {};
  const sent = {
    packet,
    cacheKey,
    effort: loop.terms.effort,
    maxOutputTokens,
    timeoutMs: settings.providerTimeoutMs,
    signal,
    onDelta,
  };
  // A host's own provider may break its promise never to throw, or to heed the signal.
  const lost = (status: number, cause: string): Exchange => ({
    outcome: { kind: "fatal", problem: problem(status, "provider-failed", cause) },
    accounting: lostRequest(route.id, cause),
  });
  const exchange = (async () => route.provider.generate(sent))().catch((error) =>
    lost(502, `${route.id} threw: ${messageOf(error)}`),
  );
  const { outcome, accounting } =
    (await waitFor(exchange, Infinity, context.system, signal)) ?? lost(499, "The request was abandoned.");

  if (outcome.kind !== "reply") {
    context.record({
      type: "response",
      route: route.id,
      aside,
      accounting,
      problem: outcome.problem,
      overflow: outcome.kind === "overflow" || undefined,
    });
    return outcome;
  }
  const emission = { text: outcome.text, reasoning: outcome.reasoning, cutOff: outcome.cutOff };
  const refusal = judge?.(emission);
  context.record({ type: "response", route: route.id, aside, step, accounting, emission, problem: refusal });
  return { kind: "reply", emission, refusal };
}

/** The routes worth trying now, in order. A fallback must have room for the packet. */
async function available({ routes, weight }: Call, context: LoopContext): Promise<Route[]> {
  const fitting: Route[] = [];
  for (const route of routes) {
    const { budget = Infinity } =
      route === routes[0] ? {} : await capacityOf(route, context.self.route(route.id), context.settings);
    if (weight <= budget) fitting.push(route);
  }
  const isResting = ({ restsUntil = 0 }: Route): number => Number(restsUntil > context.system.now());
  return fitting.sort((a, b) => isResting(a) - isResting(b));
}

/** An endpoint that has never answered is more likely misspelt than down, and a spent quota does not refill. */
const mayRecover = ({ kind }: ProviderFailure, route: Route, { self }: LoopContext): boolean =>
  kind === "transient" || (kind === "unreachable" && self.route(route.id).answeredWeight !== undefined);

/** Sends one packet until some route answers it, backing off between rounds, for at most `providerRecoveryMs`. */
export async function callModel(call: Call, context: LoopContext): Promise<CallOutcome> {
  const { settings, system, signal } = context;
  const longestBackoff = settings.providerBackoffMs * MAX_BACKOFF_FACTOR;
  let deadline: number | undefined;
  for (let round = 0; ; round++) {
    const failures: (ProviderFailure & { recovers: boolean })[] = [];
    for (const route of await available(call, context)) {
      const spent = overspent(context);
      if (spent) return { kind: "end", problem: spent };
      const previous = failures.at(-1)?.problem.detail;
      if (previous) context.report(notice("warn", "provider_fallback", `${previous} Trying ${route.id}.`));

      const outcome = await request(route, call, context);
      if (outcome.kind === "reply") {
        route.restsUntil = undefined;
        if (round > 0) context.report(notice("info", "provider_recovered", `${route.id} is answering again.`));
        return outcome;
      }
      const isPrimary = route === call.routes[0];
      if (signal.aborted || (isPrimary && outcome.kind === "fatal")) return { kind: "end", problem: outcome.problem };
      if (isPrimary && outcome.kind === "overflow") return { ...outcome, kind: "overflow" };
      route.restsUntil = system.now() + longestBackoff;
      failures.push({ ...outcome, recovers: mayRecover(outcome, route, context) });
    }

    deadline ??= system.now() + limitOf(settings.providerRecoveryMs);
    const backoff = Math.min(settings.providerBackoffMs * 2 ** round, longestBackoff);
    const waitMs = Math.min(
      ...failures.filter(({ recovers }) => recovers).map(({ retryAfterMs }) => retryAfterMs ?? backoff),
    );
    const cause = failures[0]?.problem ?? problem(503, "no-route", "No model can take this request.");
    if (waitMs === Infinity || system.now() + waitMs >= deadline) return { kind: "park", problem: cause };

    await context.commit();
    context.report({
      ...notice("warn", "provider_unavailable", `${cause.detail} Trying again in ${Math.ceil(waitMs / 1000)} s.`),
      waitMs,
    });
    // A server that keeps saying "now" must not be asked in a tight loop.
    await waitFor(undefined, round > 0 ? Math.max(waitMs, Math.min(backoff, 1000)) : waitMs, system, signal);
    if (signal.aborted) return { kind: "end", problem: cause };
  }
}
