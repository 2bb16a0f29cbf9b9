import type { Proposal, StreamStart } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import type { Launcher, LiveStream } from "../streams/streams.ts";
import { type Context, finishSteps, nextPath } from "./context.ts";
import { refused, review } from "./review.ts";

export interface PlannedCommand extends Omit<StreamStart, "path"> {
  draft: Draft;
  /** What the reviewer is shown. */
  proposal: Omit<Proposal, "id">;
  launcher: Launcher;
  background: boolean;
}

/** Reviews a command and starts it as a stream, behind any command of its turn that is still running. */
export async function performCommand(
  step: number,
  command: PlannedCommand,
  behind: LiveStream | undefined,
  context: Context,
): Promise<void> {
  const { draft, proposal, launcher, background, ...rest } = command;
  const subject = context.system.digest(JSON.stringify(proposal));
  const verdict = await review({ subject, drafts: [draft], describe: async () => proposal }, context);
  if (context.signal.aborted) return;
  if (!verdict.ok)
    return finishSteps(
      context,
      [step],
      [{ ...refused(draft, verdict.problem), body: draft.body, preview: draft.preview }],
    );

  const start = { ...rest, path: nextPath(context) };
  const queued = behind !== undefined && context.streams.get(behind.path) !== undefined;
  const facts = {
    ...draft.facts,
    outcome: queued ? "queued" : "started",
    stream: `${start.executor}:///${start.path}`,
  };
  context.record({ type: "stream.started", ...start });
  finishSteps(context, [step], [{ ...draft, status: queued ? 202 : 200, facts }]);
  context.streams.start(start, launcher, { background, behind });
}
