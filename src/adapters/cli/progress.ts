import type { LogRow, Proposal, RunEvent } from "../../core/api.ts";
import { clip } from "../../core/text/characters.ts";
import { paint, say, visible } from "./terminal.ts";

const OUTPUT_LINES = 12;
/** Notices that are advice for the model. */
const UNSHOWN_NOTICES = new Set(["outside_text", "parse_advisory"]);

const indented = (text: string): string => visible(text).replace(/^/gm, "    ");

/** A row in one line: what was asked, and how it came out. */
export function rowLine({ op, operands = [], pattern, status, facts = {}, problem, body }: LogRow): string {
  const said =
    facts.stream || op === "NOTE" || (op === "SEND" && body)
      ? clip(body?.text.replace(/\s+/g, " ") ?? "", 100)
      : undefined;
  const asked = visible([op, operands.join(" → "), pattern, said].filter(Boolean).join(" ").replaceAll("\n", " "));
  if (facts.exitCode !== undefined)
    return `${asked}  ${paint(status < 400 ? "green" : "red", `exit ${facts.exitCode}`)}`;
  if (problem) return `${asked}  ${paint("red", visible(`${status} ${problem.detail}`))}`;
  const outcome = [
    status === 200 ? undefined : status,
    facts.change ?? facts.range,
    facts.matched !== undefined && `${facts.matched} matched`,
  ];
  return `${asked}  ${paint("dim", outcome.filter(Boolean).join(", "))}`.trimEnd();
}

function showRow(row: LogRow, worker: string): void {
  const isReply = row.op === "SEND" && !row.operands && row.status === 200;
  const isConclusion = row.op === "KILL" && !row.operands && row.status === 200;
  if (
    row.origin === "user" ||
    row.origin === "worker" ||
    row.tags?.includes("init") ||
    row.tags?.includes("backup") ||
    isConclusion ||
    (row.op === "WAIT" && row.status === 102)
  )
    return;
  const who = worker === "main" ? "" : paint("cyan", `${worker}: `);
  say(isReply ? who + visible(row.body?.text ?? "") : `  ${who}${rowLine(row)}`);
  const output = row.facts?.source ? row.body?.text.split("\n").slice(-OUTPUT_LINES) : undefined;
  if (output) say(paint("dim", indented(output.map((line) => clip(line, 200)).join("\n"))));
}

export function showEvent(event: RunEvent): void {
  if (event.type === "row") showRow(event.row, event.worker);
  else if (event.type === "notice" && !UNSHOWN_NOTICES.has(event.notice.kind)) {
    say(paint(event.notice.level === "info" ? "dim" : "yellow", `  ${visible(event.notice.message)}`));
  }
}

const diffLine = (line: string): string =>
  paint(
    /^(\+\+\+|---) /.test(line)
      ? "bold"
      : line.startsWith("+")
        ? "green"
        : line.startsWith("-")
          ? "red"
          : line.startsWith("@@")
            ? "cyan"
            : "dim",
    line,
  );

/** All of what will happen, never shortened. */
export function showProposal({ op, targets, diff, command, cwd, env = {}, aside }: Proposal): void {
  say(
    `\n${paint("bold", visible([op, ...targets].join(" ").replaceAll("\n", " ")))}${aside ? paint("dim", `  ${visible(aside)}`) : ""}`,
  );
  // A CR at the end of a line is the file's own line ending. Anywhere else it is spelt out.
  if (diff) say(visible(diff.replaceAll("\r\n", "\n").trimEnd()).split("\n").map(diffLine).join("\n"));
  if (cwd) say(indented(`in ${JSON.stringify(cwd)}`));
  for (const [name, value] of Object.entries(env)) say(indented(`with ${name}=${JSON.stringify(value)}`));
  if (command) say(paint("cyan", visible(command).replace(/^/gm, "  $ ")));
}
