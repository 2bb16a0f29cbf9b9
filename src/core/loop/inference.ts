import { notice } from "../contracts/notice.ts";
import { fail, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { addRow, openTurn } from "../effects/context.ts";
import type { Emission } from "../journal/facts.ts";
import { previewed } from "../log/body.ts";
import { ifKnown } from "../models/capacity.ts";
import type { Route } from "../models/routes.ts";
import { draftPacket } from "../packet/draft.ts";
import { makeRoom } from "../packet/overflow.ts";
import { outputLength } from "../packet/sections.ts";
import { weightOf } from "../text/characters.ts";
import { objection } from "./admission.ts";
import { type CallOutcome, callModel, capacity } from "./calls.ts";
import { closeTurn, endLoop, halt } from "./closing.ts";
import type { LoopContext } from "./context.ts";
import { hasNews } from "./gate.ts";
import { selectRoute } from "./routing.ts";

const OVERFLOWS_TOLERATED = 3;

/** The heaviest packet that the loop's model takes, if that is known. */
export async function budgetOf(context: LoopContext): Promise<number | undefined> {
  const [route] = context.routes;
  return route && ifKnown((await capacity(route, context)).budget);
}

/** What refusals taught is forgotten, so that the model is tried afresh once the user has seen to it. */
function endTooLarge(detail: string, refusal: Problem | undefined, context: LoopContext): Promise<void> {
  const recovery = refusal?.recovery ?? "Use a model with a larger window, or shorten the instructions.";
  for (const { id } of context.routes) context.record({ type: "limit", route: id });
  const cause = refusal ? `${refusal.detail} ${detail}` : detail;
  return endLoop(context, problem(413, "context-overflow", cause, { recovery }));
}

/** Spends the turn on making the packet fit. `refusal` is the provider's, if it found the last one too long. */
async function overflow(context: LoopContext, refusal?: Problem): Promise<void> {
  if (refusal && context.loop.overflows >= OVERFLOWS_TOLERATED)
    return endTooLarge("Making the request smaller has not helped.", refusal, context);

  const { budget, window, reserve } = await capacity(context.routes[0] as Route, context);
  const weight = makeRoom(context, budget);
  if (weight > budget) {
    const least = `With all else put away, the instructions weigh ${weight}`;
    const basis =
      window === Infinity ? "" : ` (a window of ${window} tokens, ${reserve} of them kept for the response)`;
    return endTooLarge(`${least}, and the model has room for ${budget}${basis}.`, refusal, context);
  }
  if (refusal) {
    const message = [refusal.detail, "The context has been cut down to fit.", refusal.recovery].join(" ").trim();
    context.report(notice("warn", "window_learned", message));
  }
  closeTurn(context, { kind: "overflow" });
}

/** Sees to it that the turn has a packet to send, or else closes the turn. One over its budget is never sent. */
async function preparePacket(context: LoopContext): Promise<boolean> {
  const budget = await budgetOf(context);
  const { weight: waiting } = openTurn(context);
  if (waiting !== undefined) {
    // The loop stopped before this packet was answered. It is sent again as it was, unless it is out of date.
    const isCurrent = waiting <= (budget ?? Infinity) && !hasNews(context);
    if (!isCurrent) closeTurn(context, { kind: "maintenance" });
    return isCurrent;
  }
  const { change, weight } = draftPacket(context, budget ?? Infinity);
  if (weight > (budget ?? Infinity)) return overflow(context).then(() => false);
  context.record({ type: "packet", change, weight, budget });
  for (const stream of context.streams.live) stream.reportedLength = outputLength(stream);
  return true;
}

/** Every response to this packet was refused. The model is shown why, once; if that does not help, the loop ends. */
async function giveUpOnPacket(emission: Emission, cause: Problem, context: LoopContext): Promise<void> {
  if (context.loop.recovering) {
    return endLoop(
      context,
      problem(500, "nothing-admissible", `None of the model's responses could be run. ${cause.detail}`),
    );
  }
  addRow(context, { op: "attempt", status: 200, display: "open-once", ...previewed(emission.text, context.settings) });
  const message = `Your last response was refused, and none of it ran. ${cause.detail}`;
  context.record({ type: "notice", notice: notice("error", "invalid_emission", message) });
  closeTurn(context);
}

/** Gets the turn a program from the model. If it cannot, the turn is closed, or the loop parks or ends. */
export async function infer(context: LoopContext): Promise<void> {
  const turn = openTurn(context);
  if (!(await preparePacket(context))) return;

  const call = {
    packet: context.self.sent.packet,
    weight: turn.weight ?? 0,
    routes: context.routes,
    judge: (emission: Emission) => objection(emission, context.self.vocabulary),
  };
  for (;;) {
    const outcome = await callModel(call, context);
    if (context.signal.aborted) return;
    switch (outcome.kind) {
      case "end":
        return endLoop(context, outcome.problem);
      case "refused":
        return halt(context, outcome.problem);
      case "overflow":
        return overflow(context, outcome.problem);
      case "park":
        return context.record({ type: "loop.parked", reason: outcome.problem });
      case "reply":
        // With no policy at all, the next commit is soon enough to learn of the first.
        if (!outcome.refusal) return context.isGoverned ? context.refreshRules() : undefined;
        if (turn.refused >= context.settings.emissionAttempts)
          return giveUpOnPacket(outcome.emission, outcome.refusal, context);
    }
  }
}

export const ASIDE_SYSTEM = { text: "Answer the request in plain text. You have no tools." };

async function callAside(prompt: string, step: number, context: LoopContext): Promise<CallOutcome> {
  const [packet, weight] = [{ system: ASIDE_SYSTEM, log: [], tail: prompt }, weightOf(prompt.length)];
  const { childRoutes, models } = context;
  const about = { purpose: "bare", depth: context.team.depth, "token-estimate": weight };
  const picked = childRoutes[0] ? await selectRoute(childRoutes[0], about, context) : ok(undefined);
  if (!picked.ok) return { kind: "refused", problem: picked.problem };
  const routes = picked.value ? models.withFallbacks(picked.value) : ok(childRoutes);
  return routes.ok
    ? callModel({ packet, weight, routes: routes.value, step }, context)
    : { kind: "end", problem: routes.problem };
}

/** One call with nothing but `prompt`. Its reply is never parsed, and once stored, never asked for again. */
export async function askAside(prompt: string, step: number, context: LoopContext): Promise<Result<string>> {
  const emission = openTurn(context).asides?.get(step);
  const outcome = emission ? ({ kind: "reply", emission } as const) : await callAside(prompt, step, context);
  if (outcome.kind !== "reply") return { ok: false, problem: outcome.problem };
  const { text, cutOff } = outcome.emission;
  if (!text.trim()) return fail(502, "empty-reply", "The model gave no answer.");
  return ok(cutOff ? `${text}\n[cut off by the output limit]` : text);
}
