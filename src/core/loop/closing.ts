import { type Problem, problem } from "../contracts/result.ts";

import { addRow, openTurn } from "../effects/context.ts";
import { refused } from "../effects/review.ts";
import type { Ending, FactOf } from "../journal/facts.ts";
import type { LoopContext } from "./context.ts";

export function closeTurn(
  context: LoopContext,
  details?: Partial<Pick<FactOf<"turn.closed">, "kind" | "score">>,
): void {
  context.record({ type: "turn.closed", kind: openTurn(context).kind, activeMs: context.activeMs(), ...details });
}

/** Stops a loop because policy says so. If the cause may be mended, work that has been begun is kept to be resumed. */
export async function halt(context: LoopContext, cause: Problem): Promise<void> {
  const mayPass = cause.status < 300 || (cause.status >= 500 && context.loop.modelTurns > 0);
  if (mayPass) context.record({ type: "loop.parked", reason: cause });
  else await endLoop(context, cause);
}

/** Gives the loop its final status. Its commands and children are stopped first, so that nothing of it lives on. */
export async function endLoop(context: LoopContext, outcome: Ending | Problem): Promise<void> {
  const { loop, system } = context;
  const ending: Ending = "detail" in outcome ? { status: outcome.status, problem: outcome } : outcome;

  if (!loop.closing) context.record({ type: "loop.ending", ending });
  await Promise.all([
    context.team.dismiss(),
    context.streams.stopAll(problem(499, "loop-ended", "It was stopped because its loop ended.")),
  ]);

  const branch = await context.team.branch?.leave();

  const withdrawn = problem(499, "undecided", "The loop ended before this was decided, so nothing was done.", {
    outcome: "cancelled",
  });
  for (const draft of loop.turn?.proposal?.refusals ?? []) addRow(context, refused(draft, withdrawn));
  if (loop.turn) closeTurn(context);
  context.record({
    type: "loop.ended",
    loop: loop.number,
    ending: branch ? { ...ending, branch } : ending,
    at: system.now(),
  });

  // A prompt that was sent to steer it, and never seen, is a task of its own. At the top of a tree, only a person's is.
  // What was meant for a branch is not done off it.
  const prompts = loop.prompts.slice(Math.max(1, loop.promptsSeen));
  const unseen = ending.status === 499 || branch ? [] : prompts.filter(({ source }) => !source || context.team.parent);
  if (unseen.length > 0)
    context.record({ type: "loop.queued", loop: loop.number + 1, terms: loop.terms, at: system.now() });
  for (const prompt of unseen) context.record({ ...prompt, loop: loop.number + 1 });
}
