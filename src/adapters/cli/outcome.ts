import process from "node:process";
import { describeBill } from "../../core/accounting/describe.ts";
import type { RunResult, Workspace } from "../../core/api.ts";
import { isKind, type Problem } from "../../core/contracts/result.ts";
import type { Flags } from "./flags.ts";
import { problemText } from "./problems.ts";
import { paint, print, quote, say, visible } from "./terminal.ts";

export const EXIT = { concluded: 0, failed: 1, stopped: 3, cancelled: 130 };

/** The journal does not hold these. Nor does it hold `--set`, whose values may be keys and so are not printed. */
const REPEATED = ["db", "replay", "include", "exclude"] as const;

function resumeCommand({ name }: Workspace, flags: Flags, command: string): string {
  const program = process.env.npm_lifecycle_event === "start" ? "npm start --" : "fenceline";
  return [
    program,
    `${command} --workspace`,
    name,
    ...REPEATED.flatMap((flag) => [flags[flag] ?? []].flat().map((value) => `--${flag} ${quote(value)}`)),
  ].join(" ");
}

/** What to do about a loop that has stopped for this reason. */
function wayOn(reason: Problem, resume: string): string {
  if (isKind(reason, "awaiting-decision"))
    return `Decide at a terminal with \`${resume}\`, or add --approve accept or --approve reject.`;
  if (isKind(reason, "attention-deferred")) return `From that time, carry on with \`${resume}\`.`;
  if (isKind(reason, "paused-for-review")) return `Once you have looked over its log, carry on with \`${resume}\`.`;
  return `Carry on with \`${resume}\`.`;
}

/** Prints how a run came out, and gives the exit code. */
export function report(
  { status, content, problem, reason, usage }: RunResult,
  workspace: Workspace,
  flags: Flags,
  resuming = "resume",
): number {
  if (content !== undefined && !flags.json) print(content);
  if (status === 200) {
    if (!flags.json) say(paint("dim", `workspace ${workspace.name}: ${describeBill(usage)}`));
    return EXIT.concluded;
  }
  if (reason) {
    const how = wayOn(reason, resumeCommand(workspace, flags, resuming));
    say(visible(`fenceline: ${problemText(reason)} ${how}${flags.set ? " Give the same --set flags again." : ""}`));
    return EXIT.stopped;
  }
  if (problem) say(visible(`fenceline: ${problemText(problem)}`.replaceAll("\n", " ")));
  return status === 499 ? EXIT.cancelled : EXIT.failed;
}
