import process from "node:process";
import type { ProposalPolicy, Run, Workspace } from "../../core/api.ts";
import { decide, policyOn, reply } from "./answers.ts";
import type { Flags } from "./flags.ts";
import { EXIT, report } from "./outcome.ts";
import { showEvent, showProposal } from "./progress.ts";
import { canAsk, printJson } from "./terminal.ts";

/** Shows a run in plain lines as it goes, and gets its proposals decided. Gives the exit code. */
export async function follow(
  run: Run,
  workspace: Workspace,
  flags: Flags,
  standing: ProposalPolicy,
  waiting?: string[],
): Promise<number> {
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
    else showEvent(event);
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
  return report(result, workspace, flags);
}
