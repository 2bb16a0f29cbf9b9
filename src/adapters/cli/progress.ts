import type { LogRow, Notice, Proposal, RunEvent } from "../../core/api.ts";
import { clip } from "../../core/text/characters.ts";
import { citation } from "./problems.ts";
import { headingOf, linesOf } from "./proposal.ts";
import { paint, say, visible, visibleLine } from "./terminal.ts";

const OUTPUT_LINES = 12;
/** Notices that are advice for the model. */
const UNSHOWN_NOTICES = new Set(["outside_text", "parse_advisory", "tools_changed"]);

const indented = (text: string): string => visible(text).replace(/^/gm, "    ");

/** What a row's operation was asked to do, after its name. */
export function subjectOf({ op, operands = [], pattern, facts = {}, body }: LogRow): string {
  const isSpoken = facts.stream || op === "NOTE" || op === "SEND";
  const said = isSpoken ? clip(body?.text.replace(/\s+/g, " ") ?? "", 100) : undefined;
  return visibleLine([operands.join(" → "), pattern, said].filter(Boolean).join(" "));
}

export function outcomeOf({ status, facts = {}, problem }: LogRow): string {
  if (facts.exitCode !== undefined) return paint(status < 400 ? "green" : "red", `exit ${facts.exitCode}`);
  if (problem) return paint("red", visibleLine(`${status} ${problem.detail}${citation(problem)}`));
  const outcome = [
    status === 200 ? undefined : status,
    facts.change ?? facts.range,
    facts.matched !== undefined && `${facts.matched} matched`,
  ];
  return paint("dim", visibleLine(outcome.filter(Boolean).join(", ")));
}

/** A message from the model to the user. */
export const isReply = ({ op, operands, status }: LogRow): boolean => op === "SEND" && !operands && status === 200;

/** Rows that would tell the user nothing: their own words, the engine's chores, and the answer, which is given apart. */
export const isRoutine = ({ origin, tags = [], op, operands, status }: LogRow): boolean =>
  origin === "user" ||
  origin === "worker" ||
  tags.includes("init") ||
  tags.includes("backup") ||
  (op === "KILL" && !operands && status === 200) ||
  (op === "WAIT" && status === 102);

export const noticeText = ({ kind, level, message }: Notice): string | undefined =>
  UNSHOWN_NOTICES.has(kind) ? undefined : paint(level === "info" ? "dim" : "yellow", visible(message));

function showRow(row: LogRow, worker: string, conversation: string): void {
  if (isRoutine(row)) return;
  const who = worker === conversation ? "" : paint("cyan", `${worker}: `);
  const asked = `${visibleLine(row.op)} ${subjectOf(row)}`.trimEnd();
  say(isReply(row) ? who + visible(row.body?.text ?? "") : `  ${who}${asked}  ${outcomeOf(row)}`.trimEnd());
  const output = row.facts?.source ? row.body?.text.split("\n").slice(-OUTPUT_LINES) : undefined;
  if (output) say(paint("dim", indented(output.map((line) => clip(line, 200)).join("\n"))));
}

export function showEvent(event: RunEvent, conversation: string): void {
  if (event.type === "row") showRow(event.row, event.worker, conversation);
  const remark = event.type === "notice" && noticeText(event.notice);
  if (remark) say(`  ${remark}`);
}

export function showProposal(proposal: Proposal): void {
  say(`\n${headingOf(proposal)}`);
  for (const { style, text, kind } of linesOf(proposal))
    say(paint(style, `${{ diff: "", command: "  $ ", remark: "    " }[kind]}${text}`));
}
