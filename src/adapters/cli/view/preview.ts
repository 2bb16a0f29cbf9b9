import { parse, type Selection, type Statement } from "../../../parser/index.ts";
import { paint, readable, visibleLine } from "../terminal.ts";
import { wrap } from "../tui/layout.ts";
import { output } from "./blocks.ts";
import { markdown } from "./markdown.ts";

const BODY_ROWS = 6;

const selected = ({ target, matcher }: Selection): string => [target?.raw, matcher?.raw].filter(Boolean).join(" ");

function statementRows(statement: Statement, width: number, isLast: boolean): string[] {
  const heading = (name: string, subject: string): string =>
    `${paint("dim", "○")} ${paint("bold", visibleLine(name))} ${visibleLine(subject)}`;
  if ("source" in statement)
    return [heading(statement.op, `${selected(statement.source)} → ${selected(statement.destination)}`)];
  const body = (statement.op === "SEND" ? statement.body?.raw : statement.body) ?? "";
  if (["KILL", "SEND"].includes(statement.op) && !statement.target) return markdown(body, width);
  if (statement.op !== "EXEC")
    return [heading(statement.op, selected(statement)), ...(isLast ? output(body, width, BODY_ROWS) : [])];
  const [first = "", ...others] = body.split("\n");
  const subject = `${selected(statement)} ${first}`.trim();
  return [heading(statement.executor, subject), ...(isLast ? output(others.join("\n"), width, BODY_ROWS) : [])];
}

/** A response that is still arriving: its operations so far, and an answer as it will look. */
export function preview(text: string, width: number): string[] {
  const { statements, outside } = parse(text.replace(/\n`+$/, ""));
  const parts = [
    ...statements.map((statement, index) => ({
      line: statement.position.line,
      rows: statementRows(statement, width, index === statements.length - 1),
    })),
    ...outside.map(({ text, position }) => ({ line: position.line, rows: wrap(readable(text.trim()), width) })),
  ];
  return parts.sort((a, b) => a.line - b.line).flatMap(({ rows }) => rows);
}
