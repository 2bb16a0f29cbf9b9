import type { Allowances, ProposalEvent } from "../../../core/api.ts";
import { isCovered, wordsOf } from "../../../core/authority/prefixes.ts";
import { plural } from "../../../core/text/characters.ts";
import { isNo, isYes, unlessTooLate } from "../answers.ts";
import { linesOf, questionOf } from "../proposal.ts";
import { paint, quote, visibleLine } from "../terminal.ts";
import type { Prompt } from "../tui/dialog.ts";
import type { Choice } from "../tui/menu.ts";
import type { Ui } from "../tui/ui.ts";
import * as blocks from "../view/blocks.ts";

type Verdict = "accept" | "always" | { reason?: string };

/** A longer proposal says how long it is, since its start may have scrolled away. */
const AT_A_GLANCE = 10;

const isAlways = (typed: string): boolean => /^a(lways)?$/i.test(typed);

/** A program and its subcommands, as in `npm run lint`. A program's name alone would allow too much to be a default. */
function prefixFor({ op, targets, command = "", cwd, env, risk }: ProposalEvent): string | undefined {
  // An allowed prefix would not spare the user the next one.
  if (risk) return undefined;
  const words = op === "sh" && targets.length === 0 && !cwd && !env ? wordsOf(command) : undefined;
  if (!words) return undefined;
  const end = words.findIndex((word, index) => index > 2 || (index > 0 && !/^[a-z][\w:-]*$/.test(word)));
  const prefix = words
    .slice(0, end > 1 ? end : undefined)
    .map(quote)
    .join(" ");
  return isCovered(command, [prefix]) ? prefix : command.trim();
}

/** Nothing is picked to begin with, and whatever else is typed is a reason, so no stray sentence or Enter approves. */
function verdictPrompt(proposal: ProposalEvent, prefix: string | undefined): Prompt<Verdict> {
  const count = linesOf(proposal).length;
  const isReason = (typed: string): boolean => !isYes(typed) && !isNo(typed) && !(prefix && isAlways(typed));
  const always: Choice<Verdict>[] = prefix
    ? [{ label: "a  Always allow", note: `${visibleLine(prefix)} …`, value: "always" }]
    : [];
  const choices = (typed: string): Choice<Verdict>[] => {
    const reason = isReason(typed) && typed ? typed : undefined;
    const no = { label: reason ? "n  No, and tell the model why" : "n  No", value: { reason } };
    return [{ label: "y  Yes", value: "accept" }, ...always, no];
  };
  return {
    title:
      paint("bold", questionOf(proposal)) +
      (count > AT_A_GLANCE ? paint("dim", `  ${plural(count, "line")}, above`) : ""),
    placeholder: `y, ${prefix ? "a, " : ""}n or a reason to reject, then Enter`,
    choices,
    preferred: (typed) => (!typed ? -1 : isYes(typed) ? 0 : prefix && isAlways(typed) ? 1 : always.length + 1),
  };
}

const prefixPrompt = (command: string, prefix: string): Prompt<string> => ({
  title: `${paint("bold", "Always allow commands that start with")}  ${paint("dim", "Enter allows, Esc goes back")}`,
  placeholder: "The command's first words",
  text: prefix,
  read: (typed) =>
    isCovered(command, [typed]) ? { value: typed } : { complaint: "Give whole words from the start of this command." },
});

/** Shows a proposal and gets it decided, unless `over` aborts first. Escape rejects. */
export function review(
  proposal: ProposalEvent,
  { ui, allowances, child, over }: { ui: Ui; allowances: Allowances; child?: string; over: AbortSignal },
): Promise<void> {
  const suggested = prefixFor(proposal);
  return ui.breakIn(blocks.proposal(proposal, child), over, async (print) => {
    for (;;) {
      const verdict = (await ui.ask(verdictPrompt(proposal, suggested), over)) ?? {};
      if (over.aborted) return;
      if (typeof verdict === "object") return unlessTooLate(proposal.reject(verdict.reason));
      if (verdict === "always") {
        const prefix = await ui.ask(prefixPrompt(proposal.command ?? "", suggested ?? ""), over);
        if (prefix === undefined) continue;
        await allowances.allow(prefix);
        print(
          blocks.remark(
            `Allowed from now on: ${prefix} … (to take it back: fenceline allow --revoke ${quote(prefix)})`,
          ),
        );
      }
      return unlessTooLate(proposal.accept());
    }
  });
}
