import { fail, isKind, ok, type Problem, type Result } from "../contracts/result.ts";
import { addRow, openTurn } from "../effects/context.ts";
import type { Emission } from "../journal/facts.ts";
import { textBody } from "../log/body.ts";
import { stored } from "../models/routes.ts";
import { type Loop, schemaNameOf } from "../state/loop.ts";
import { weightOf } from "../text/characters.ts";
import { openWithArrivals } from "./arrivals.ts";
import { callModel } from "./calls.ts";
import { chooseRepair, mayBegin } from "./choices.ts";
import { closeTurn, endLoop, halt } from "./closing.ts";
import type { LoopContext } from "./context.ts";
import { ASIDE_SYSTEM } from "./inference.ts";

/** A single call stores no packet, so the history builds this again. */
export const systemTextOf = ({ terms }: Loop): string =>
  [terms.output ? "You have no tools." : ASIDE_SYSTEM.text, terms.instructions].filter(Boolean).join("\n\n");

function questionOf({ loop, self }: LoopContext): string {
  const { output } = loop.terms;
  const { schema } = output?.named?.find(({ name }) => name === schemaNameOf(loop)) ?? output ?? {};
  const refusal = loop.refusedAnswers > 0 ? self.log.items.findLast(({ row }) => row.problem)?.row.problem : undefined;
  return [
    ...loop.prompts.map(({ text }) => text),
    output && `Answer with one JSON value and nothing else${schema ? `, fitting this JSON Schema:\n${schema}` : "."}`,
    refusal && `An earlier attempt was refused. ${refusal.detail}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The turn's reply. Without one, the loop has been ended or set aside. */
async function ask(context: LoopContext): Promise<Emission | undefined> {
  const { loop, routes, signal } = context;
  const system = { text: systemTextOf(loop) };
  const tail = questionOf(context);
  const weight = weightOf(system.text.length + tail.length);
  const outcome = await callModel({ packet: { system, log: [], tail }, weight, routes, step: 0 }, context);
  if (signal.aborted || outcome.kind === "reply") return outcome.kind === "reply" ? outcome.emission : undefined;
  if (outcome.kind === "park") context.record({ type: "loop.parked", reason: outcome.problem });
  else await (outcome.kind === "refused" ? halt : endLoop)(context, outcome.problem);
  return undefined;
}

async function check({ text, cutOff }: Emission, { validate, loop }: LoopContext): Promise<Result<unknown>> {
  if (cutOff) return fail(502, "cut-off", "The answer was cut off by the output limit.");
  if (!text.trim()) return fail(502, "empty-reply", "The model gave no answer.");
  return validate?.(text, schemaNameOf(loop)) ?? ok(undefined);
}

/** A turn of a loop that has no tools: its model's reply is its answer, and is never read as operations. */
export async function takeSingleTurn(context: LoopContext): Promise<void> {
  if (!context.loop.turn) {
    if (!(await mayBegin(context))) return;
    openWithArrivals(context, "inference");
  }
  const emission = openTurn(context).asides?.get(0) ?? (await ask(context));
  if (!emission || context.signal.aborted) return;

  const checked = await check(emission, context);
  const cause: Problem | undefined = checked.ok ? undefined : checked.problem;
  const repair = cause && isKind(cause, "invalid-output") ? await chooseRepair(context) : undefined;
  addRow(context, { op: "KILL", status: cause?.status ?? 200, problem: cause, body: textBody(emission.text) });
  closeTurn(context);
  if (!repair?.ok || !repair.value.retries) {
    const problem = repair?.ok === false ? repair.problem : cause && { ...cause, recovery: undefined };
    return endLoop(context, { status: problem?.status ?? 200, problem, content: emission.text });
  }
  if (repair.value.route) context.record({ type: "chosen", chosen: { route: stored(repair.value.route) } });
}
