import type { Demand } from "../authority/policy.ts";
import { isCovered } from "../authority/prefixes.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Proposal, StreamStart } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import type { Launcher } from "../ports/executor.ts";
import { streamAddress } from "../streams/address.ts";
import type { LiveStream, Manner } from "../streams/streams.ts";
import { type Context, finishSteps, nextPath } from "./context.ts";
import { type Consent, effectOf, refused, review } from "./review.ts";
import { type Cleared, stillCleared } from "./risk.ts";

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
  { records }: Context,
): Promise<boolean> {
  if (op !== "sh" || targets.length > 0 || cwd || env) return false;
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

/** A command may wait long for its turn to start. */
const recheckedAtStart = (launcher: Launcher, cleared: Cleared, context: Context): Launcher => ({
  channels: launcher.channels,
  async start(io) {
    const admitted = await stillCleared(cleared, context);
    return admitted.ok ? launcher.start(io) : admitted;
  },
});

/** Gets a command decided on, and starts it behind any command of its turn that is still running. */
export async function performCommand(
  step: number,
  command: PlannedCommand,
  behind: LiveStream | undefined,
  context: Context,
): Promise<void> {
  const { draft, proposal, demand } = command;
  const profile = proposal && { ...proposal, tool: demand?.tool };
  const verdict: Result<Consent> = profile
    ? await review(
        { ...effectOf(proposal, draft, context), profile, isAllowed: () => isAllowed(proposal, context) },
        context,
      )
    : ok({ byPerson: false });
  // A step that was admitted under other rules is left undone, and so is planned again.
  if (context.signal.aborted || (verdict.ok && context.admission && context.rules !== context.admission.rules)) return;
  if (!verdict.ok)
    return finishSteps(
      context,
      [step],
      [{ ...refused(draft, verdict.problem), body: draft.body, preview: draft.preview }],
    );
  const { admission, loop } = context;
  const cleared = { admission, profile, count: loop.effects + 1, byPerson: verdict.value.byPerson };
  const launcher = recheckedAtStart(command.launcher, cleared, context);
  openStream(step, { ...command, launcher }, context, behind);
}
