import { notice } from "../contracts/notice.ts";
import { fail, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { addRow, openTurn } from "../effects/context.ts";
import type { Emission } from "../journal/facts.ts";
import { previewed } from "../log/body.ts";
import { capacityOf } from "../models/capacity.ts";
import { draftPacket } from "../packet/draft.ts";
import { makeRoom } from "../packet/overflow.ts";
import { outputLength } from "../packet/sections.ts";
import { weightOf } from "../text/characters.ts";
import { objection } from "./admission.ts";
import { callModel } from "./calls.ts";
import { closeTurn, endLoop } from "./closing.ts";
import type { LoopContext } from "./context.ts";

const OVERFLOWS_TOLERATED = 3;

export async function budgetOf({ routes: [route], self, settings }: LoopContext): Promise<number | undefined> {
  return route && (await capacityOf(route, self.route(route.id), settings)).budget;
}

function tooLarge(context: LoopContext, cause: string): Promise<void> {
  const recovery = "Use a model with a larger window, shorten the instructions, or start a new conversation.";
  return endLoop(context, problem(413, "context-overflow", cause, { recovery }));
}

/** Records the turn's packet. One that is over budget is never sent: the turn makes room instead. */
async function buildPacket(context: LoopContext): Promise<boolean> {
  const budget = await budgetOf(context);
  const { change, weight } = draftPacket(context, budget);
  if (budget === undefined || weight <= budget) {
    context.record({ type: "packet", change, weight, budget });
    for (const stream of context.streams.live) stream.reportedLength = outputLength(stream);
    return true;
  }
  if (makeRoom(context, budget)) closeTurn(context, { kind: "overflow" });
  else {
    const least = draftPacket(context, budget).weight;
    await tooLarge(
      context,
      `With all else put away, the instructions, prompts and notes weigh ${least}, and the model has room for ${budget}.`,
    );
  }
  return false;
}

/** The provider found the packet too long, so the next one is smaller whatever window it named. */
async function learnLimit(
  { problem: cause, contextWindow }: { problem: Problem; contextWindow?: number },
  context: LoopContext,
): Promise<void> {
  const [{ id: route = "" } = {}, weight] = [context.routes[0], openTurn(context).weight ?? 0];
  if (context.loop.overflows >= OVERFLOWS_TOLERATED)
    return tooLarge(context, `Even a smaller request was refused. ${cause.detail}`);

  if (contextWindow) context.record({ type: "limit", route, contextWindow });
  if (((await budgetOf(context)) ?? Infinity) >= weight) {
    const { answeredWeight = 0 } = context.self.route(route);
    const trusted = answeredWeight < weight && context.loop.overflows <= 1 ? answeredWeight : 0;
    context.record({ type: "limit", route, maxWeight: Math.max(trusted, Math.floor(weight / 2)) });
  }
  context.report(notice("warn", "window_learned", `${cause.detail} The context is being cut down to fit.`));
  closeTurn(context, { kind: "overflow" });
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

/** Gets the turn a program from the model. If it cannot, the turn is closed, and perhaps the loop with it. */
export async function infer(context: LoopContext): Promise<void> {
  const turn = openTurn(context);
  if (turn.weight === undefined && !(await buildPacket(context))) return;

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
      case "overflow":
        return learnLimit(outcome, context);
      case "park":
        closeTurn(context);
        return context.record({ type: "loop.parked", reason: outcome.problem });
      case "reply":
        if (!outcome.refusal) return;
        if (turn.refused >= context.settings.emissionAttempts)
          return giveUpOnPacket(outcome.emission, outcome.refusal, context);
    }
  }
}

const ASIDE_SYSTEM = { text: "Answer the request in plain text. You have no tools." };

/** One call with nothing but `prompt`. Its reply is never parsed, and once stored, never asked for again. */
export async function askAside(prompt: string, step: number, context: LoopContext): Promise<Result<string>> {
  const packet = { system: ASIDE_SYSTEM, log: [], tail: prompt };
  const emission = openTurn(context).asides?.get(step);
  const outcome = emission
    ? ({ kind: "reply", emission } as const)
    : await callModel({ packet, weight: weightOf(prompt.length), routes: context.childRoutes, step }, context);
  if (outcome.kind !== "reply") return { ok: false, problem: outcome.problem };
  const { text, cutOff } = outcome.emission;
  if (!text.trim()) return fail(502, "empty-reply", "The model gave no answer.");
  return ok(cutOff ? `${text}\n[cut off by the output limit]` : text);
}
