import { problem, unwrap } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { performCommand } from "../effects/command.ts";
import { type Context, finishSteps, openTurn } from "../effects/context.ts";
import { closeInterruptedCall, performCall } from "../effects/remote.ts";
import { landWrites, performWrites, refusedWrite } from "../effects/write.ts";
import { readmit, remarkOnOptions, screen } from "../operations/demands.ts";
import { planStep } from "../operations/plan.ts";
import { failed, type Later, type Plan, type Step } from "../operations/step.ts";
import type { LiveStream } from "../streams/streams.ts";
import type { Program } from "./program.ts";

const EARLY = problem(
  425,
  "command-running",
  "A command earlier in this turn is still running, so this was not written.",
  {
    recovery: "WAIT for the command, then send this again.",
  },
);

const startedThisTurn = (context: Context): LiveStream[] =>
  context.streams.live.filter(
    ({ path, manner }) => manner !== "open" && path.startsWith(`${context.loop.number}/${openTurn(context).number}/`),
  );

/** Gives commands until `settleMs` after their start to end. A client has no later turn, so it waits them out. */
async function settle(streams: readonly LiveStream[], context: Context): Promise<void> {
  const { system, settings, signal } = context;
  for (const { ended, startedAt, manner } of streams) {
    const patient = !context.loop.terms.route && manner === "foreground";
    await waitFor(ended, patient ? Infinity : startedAt + settings.settleMs - system.uptime(), system, signal);
  }
}

async function perform(step: Step, plan: Plan, running: LiveStream | undefined, context: Context): Promise<void> {
  const steps = [step, ...(plan.absorbs ?? [])].map(({ index }) => index);
  if (plan.command) return performCommand(step.index, plan.command, running, context);

  if (plan.call && running && !plan.call.isInput) return finishSteps(context, steps, [failed(step, EARLY)]);
  if (plan.call) return performCall(step.index, plan.call, context);

  let succeeded = true;
  if (plan.writes) {
    const writes = plan.writes.map((write) =>
      running && write.changes.length > 0 ? refusedWrite(write, EARLY) : write,
    );
    succeeded = await performWrites(steps, writes, context);
  } else finishSteps(context, steps, plan.act?.() ?? plan.rows ?? []);
  if (plan.curation && succeeded) context.record({ type: "curated", curation: plan.curation });
}

const foreground = (context: Context): LiveStream[] =>
  startedThisTurn(context).filter(({ manner }) => manner === "foreground");

/** Screens, plans and does one step. It is left undone if policy changes before its intent is stored. */
async function runStep(step: Step, later: Later, context: Context): Promise<Plan | undefined> {
  const { rules } = context;
  const screened = screen(step, context);
  if (!screened.ok) return void finishSteps(context, [step.index], [failed(step, screened.problem)]);
  await settle(foreground(context), context);
  if (context.checkout) unwrap(await context.checkout.settleMembers());
  if (context.rules !== rules) return undefined;

  context.admission = { rules, again: () => readmit(step, {}, context) };
  const plan = await planStep(step, context, later);
  context.admission = { rules, again: () => readmit(step, plan, context) };
  if (context.signal.aborted) return undefined;
  await perform(step, plan, foreground(context).at(-1), context);
  return openTurn(context).doneSteps.has(step.index) ? plan : undefined;
}

/** Runs the steps that are not done yet, in written order. Returns true if the worker has cancelled itself. */
export async function runSteps({ steps }: Program, context: Context): Promise<boolean> {
  const { writing, doneSteps } = openTurn(context);
  if (writing) await landWrites(context);
  closeInterruptedCall(context);

  const isToRun = (next: Program["steps"][number]): next is Step =>
    !("fault" in next || doneSteps.has(next.index)) && screen(next, context).ok;
  for (const [place, step] of steps.entries()) {
    while (!doneSteps.has(step.index)) {
      if (context.signal.aborted) return false;
      if ("fault" in step) {
        finishSteps(context, [step.index], [step.fault]);
        break;
      }
      const plan = await runStep(step, () => steps.slice(place + 1).filter(isToRun), context);
      for (const done of plan ? [step, ...(plan.absorbs ?? [])] : []) remarkOnOptions(done, context);
      if (plan?.quits) return true;
    }
  }
  await settle(startedThisTurn(context), context);
  return false;
}
