import process from "node:process";
import { describeBill } from "../../core/accounting/describe.ts";
import type { RunResult, Workspace } from "../../core/api.ts";
import { FencelineError, isKind } from "../../core/contracts/result.ts";
import type { Flags } from "./flags.ts";
import { paint, print, quote, say, visible } from "./terminal.ts";

export const EXIT = { concluded: 0, failed: 1, stopped: 3, cancelled: 130 };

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

/** Prints how a run came out, and gives the exit code. */
export function report(
  { status, content, problem, reason, usage }: RunResult,
  workspace: Workspace,
  flags: Flags,
): number {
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
