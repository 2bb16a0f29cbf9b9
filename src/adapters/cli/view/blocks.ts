// What goes into the scrollback.
import type { LogRow, Problem, Proposal } from "../../../core/api.ts";
import { clip, plural } from "../../../core/text/characters.ts";
import { citation, problemText } from "../problems.ts";
import { outcomeOf, subjectOf } from "../progress.ts";
import { headingOf, linesOf } from "../proposal.ts";
import { paint, readable, type Style, visible, visibleLine } from "../terminal.ts";
import { chop, fit, hang, untab, widthOf, wrap, wrapUnder } from "../tui/layout.ts";
import type { Block } from "../tui/ui.ts";
import { markdown } from "./markdown.ts";

const OUTPUT_ROWS = 10;

export const spaced =
  (block: Block): Block =>
  (width) => ["", ...block(width), ""];

export const remark =
  (text: string, style: Style = "dim"): Block =>
  (width) =>
    wrap(paint(style, readable(text)), width);

const EXPLAIN = remark("`fenceline policy explain` says where that comes from.");

export const failure = (problem: Problem): Block =>
  spaced((width) => [...remark(problemText(problem), "red")(width), ...(citation(problem) ? EXPLAIN(width) : [])]);

export const message = (text: string): Block =>
  spaced((width) => {
    const rows = text.split("\n").flatMap((line) => {
      const [indent = ""] = /^ */.exec(untab(line)) ?? [];
      return wrapUnder(indent.slice(0, width / 2), paint("bold", readable(line)), width - 2);
    });
    return hang(paint("cyan", "› "), rows);
  });

export const answer = (text: string): Block => spaced((width) => markdown(text, width));

export const thought = (text: string, width: number): string[] =>
  wrap(readable(text.trim()), width).map((row) => paint("dim", paint("italic", row)));

/** The name of a worker other than the one that the user is talking to. */
export const speaker = (worker: string | undefined): string =>
  worker === undefined ? "" : paint("magenta", `${visibleLine(worker)} `);

export const titleOf = (row: LogRow, worker?: string): string =>
  `${speaker(worker)}${paint("bold", visibleLine(row.op))} ${subjectOf(row)}`.trimEnd();

/** `result` is the row that says how it came out, if that is a later one. */
export function operation(row: LogRow, worker?: string, result = row): Block {
  const mark = result.status < 400 ? paint("green", "✓ ") : paint("red", "✗ ");
  return (width) => {
    const [title, outcome] = [titleOf(row, worker), outcomeOf(result)];
    const parting = widthOf(`${mark}${title}  ${outcome}`) > width && outcome ? "\n" : "  ";
    return wrapUnder(mark, title + parting + outcome, width);
  };
}

/** The end of what a command printed. As on a terminal, a carriage return starts its line again. */
export function output(text: string, width: number, height = OUTPUT_ROWS): string[] {
  const lines = text.trimEnd().split(/\r*\n/);
  const shown = lines
    .slice(-height)
    .map((line) => untab(visible(clip(line.slice(line.lastIndexOf("\r") + 1), 4 * width))));
  const skipped = lines.length > height ? [`… ${plural(lines.length - height, "earlier line")}`] : [];
  return text.trim() ? [...skipped, ...shown].map((line) => paint("dim", fit(`  │ ${line}`, width))) : [];
}

/** Every row is behind a gutter, so nothing in a proposal can pass for the interface, and a wrapped line shows as one. */
export const proposal = (proposed: Proposal, worker?: string): Block =>
  spaced((width) => {
    const lines = linesOf(proposed);
    const digits = String(lines.reduce((most, { number = 0 }) => Math.max(most, number), 0)).length;
    const gutter = (mark: string, edge: string): string => paint("dim", `  ${mark.padStart(digits)} ${edge} `);
    const rows = lines.flatMap(({ kind, text, style, number }) => {
      const pieces = chop(text.replaceAll("\t", "⇥   "), width - digits - 5).map((row) => paint(style, row));
      return hang(gutter(kind === "command" ? "$" : String(number ?? ""), "│"), pieces, gutter("", "┆"));
    });
    return [...wrapUnder(paint("yellow", "? "), speaker(worker) + headingOf(proposed), width), ...rows];
  });
