import process from "node:process";
import { describeBill } from "../../core/accounting/describe.ts";
import type { ProposalPolicy, Run, RunResult, Workspace } from "../../core/api.ts";
import { FencelineError, isKind } from "../../core/contracts/result.ts";
import { decide, reply } from "./answers.ts";
import type { Flags } from "./flags.ts";
import { showEvent, showProposal } from "./progress.ts";
import { canAsk, paint, print, printJson, quote, say, visible } from "./terminal.ts";

const EXIT = { concluded: 0, failed: 1, stopped: 3, cancelled: 130 };

/** The journal does not hold these. Nor does it hold `--set`, whose values may be keys and so are not printed. */
const REPEATED = ["db", "replay", "include", "exclude"] as const;

function resumeCommand({ name }: Workspace, flags: Flags): string {
  const program = process.env.npm_lifecycle_event === "start" ? "npm start --" : "fenceline";
  return [
    program,
    "resume --workspace",
    name,
    ...REPEATED.flatMap((flag) => [flags[flag] ?? []].flat().map((value) => `--${flag} ${quote(value)}`)),
  ].join(" ");
}

function report({ status, content, problem, reason, usage }: RunResult, workspace: Workspace, flags: Flags): number {
  if (content !== undefined && !flags.json) print(content);
  if (status === 200) {
    if (!flags.json) say(paint("dim", `workspace ${workspace.name}: ${describeBill(usage)}`));
    return EXIT.concluded;
  }
  if (reason) {
    const resume = resumeCommand(workspace, flags);
    const how = isKind(reason, "awaiting-decision")
      ? `Decide at a terminal with \`${resume}\`, or add --approve accept or --approve reject.`
      : `Carry on with \`${resume}\`.`;
    say(
      visible(
        `fenceline: ${new FencelineError(reason).message} ${how}${flags.set ? " Give the same --set flags again." : ""}`,
      ),
    );
    return EXIT.stopped;
  }
  if (problem) say(visible(`fenceline: ${new FencelineError(problem).message}`.replaceAll("\n", " ")));
  return status === 499 ? EXIT.cancelled : EXIT.failed;
}

/** Shows a run as it goes and gets its proposals decided. Gives the exit code. */
export async function follow(run: Run, workspace: Workspace, flags: Flags, policy: ProposalPolicy): Promise<number> {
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
    if (!flags.json || (policy === "review" && canAsk())) showProposal(event);
    if (!(await decide(event, policy, over.signal))) break;
  }
  const result = await run.result;
  process.off("SIGINT", interrupt);
  if (flags.json) printJson({ type: "end", workspace: workspace.name, result });
  return report(result, workspace, flags);
}
