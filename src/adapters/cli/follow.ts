import process from "node:process";
import type { ProposalPolicy, Run, UndertakingEvent, UndertakingResult, Workspace } from "../../core/api.ts";
import { decide, policyOn, reply } from "./answers.ts";
import type { Flags } from "./flags.ts";
import { EXIT, report } from "./outcome.ts";
import { showEvent, showProposal } from "./progress.ts";
import { canAsk, printJson } from "./terminal.ts";

export type Entry = Extract<UndertakingEvent<unknown>, { type: "entry" }>;

/** A run, a flow or a room. */
interface Followed extends AsyncIterable<UndertakingEvent<unknown>> {
  readonly result: Promise<UndertakingResult<unknown>>;
  cancel(): Promise<unknown>;
}

/** Shows work in plain lines as it goes, and gets its proposals decided. */
export async function watch(
  run: Followed,
  workspace: Workspace,
  flags: Flags,
  standing: ProposalPolicy,
  waiting?: string[],
  showEntry?: (entry: Entry) => void,
): Promise<UndertakingResult<unknown>> {
  const over = new AbortController();
  let interrupts = 0;
  const interrupt = (): void => {
    if (++interrupts > 1) process.exit(EXIT.cancelled);
    void run.cancel().catch(() => undefined);
  };
  process.on("SIGINT", interrupt);

  for await (const event of run) {
    if (event.type === "end") break;
    if (flags.json) printJson(event);
    else if (event.type === "entry") showEntry?.(event);
    else showEvent(event, workspace.worker);
    if (event.type !== "proposal" && event.type !== "question") continue;
    void run.result.then(() => over.abort());
    if (event.type === "question") {
      if (await reply(event, over.signal)) continue;
      break;
    }
    const policy = policyOn(event, standing, waiting);
    if (!flags.json || (policy === "review" && canAsk())) showProposal(event);
    if (!(await decide(event, policy, over.signal))) break;
  }
  const result = await run.result;
  process.off("SIGINT", interrupt);
  if (flags.json) printJson({ type: "end", workspace: workspace.name, result });
  return result;
}

/** Gives the exit code. */
export const follow = async (
  run: Run,
  workspace: Workspace,
  flags: Flags,
  standing: ProposalPolicy,
  waiting?: string[],
): Promise<number> => report(await watch(run, workspace, flags, standing, waiting), workspace, flags);
