import type { Demand } from "../authority/policy.ts";
import { isCovered } from "../authority/prefixes.ts";
import { ok } from "../contracts/result.ts";
import type { Proposal, StreamStart } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import type { Launcher } from "../ports/executor.ts";
import { streamAddress } from "../streams/address.ts";
import type { LiveStream, Manner } from "../streams/streams.ts";
import { type Context, finishSteps, nextPath } from "./context.ts";
import { refused, reviewOf } from "./review.ts";

/** Something to start as a stream. */
export interface PlannedCommand {
  start: Omit<StreamStart, "path" | "during">;
  draft: Draft;
  /** What the reviewer is shown. Absent if its effect needs no decision. */
  proposal?: Omit<Proposal, "id">;
  demand?: Demand;
  launcher: Launcher;
  manner: Manner;
}

/** A prefix that the user has allowed stands for their answer, but only for a plain `sh` command in the root. */
async function isAllowed(
  { op, targets, command = "", cwd, env }: Omit<Proposal, "id">,
  { loop, records }: Context,
): Promise<boolean> {
  if (loop.terms.proposals !== "review" || loop.turn?.proposal || op !== "sh" || targets.length > 0 || cwd || env)
    return false;
  // It may have been revoked by another process a moment ago.
  await records.catchUp();
  return isCovered(command, records.prefixes);
}

/** Records the step as done and the stream as started, and only then starts it. */
export function openStream(
  step: number,
  { start, draft, launcher, manner }: PlannedCommand,
  context: Context,
  behind?: LiveStream,
): void {
  const { streams, settings } = context;
  const stream = { ...start, path: nextPath(context), during: context.stamp().during };
  const ahead = manner === "open" ? undefined : (streams.wait ?? (behind && streams.get(behind.path) && 0));
  const queue =
    ahead === undefined
      ? { outcome: "started" }
      : { outcome: "queued", executionsAhead: ahead, concurrency: settings.execConcurrency };
  context.record({ type: "stream.started", ...stream });
  finishSteps(
    context,
    [step],
    [
      {
        ...draft,
        status: ahead === undefined ? draft.status : 202,
        facts: { ...draft.facts, ...queue, stream: streamAddress(stream) },
      },
    ],
  );
  streams.start(stream, launcher, manner, manner === "open" ? undefined : behind);
}

/** Gets a command decided on, and starts it behind any command of its turn that is still running. */
export async function performCommand(
  step: number,
  command: PlannedCommand,
  behind: LiveStream | undefined,
  context: Context,
): Promise<void> {
  const { draft, proposal } = command;
  const verdict = !proposal || (await isAllowed(proposal, context)) ? ok({}) : await reviewOf(proposal, draft, context);
  if (context.signal.aborted) return;
  if (verdict.ok) openStream(step, command, context, behind);
  else finishSteps(context, [step], [{ ...refused(draft, verdict.problem), body: draft.body, preview: draft.preview }]);
}
