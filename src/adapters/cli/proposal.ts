import type { Proposal } from "../../core/api.ts";
import { paint, type Style, visible, visibleLine } from "./terminal.ts";

/** One line of what a proposal will do. Its text is safe to print. */
export interface ProposalLine {
  kind: "diff" | "command" | "remark";
  text: string;
  style: Style;
  /** In the file as it will be or, for a line that is removed, as it is. */
  number?: number;
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

const remark = (text: string, style: Style = "yellow"): ProposalLine => ({
  kind: "remark",
  text: visibleLine(text),
  style,
});

/** Hunks are followed by their counts, since a removed line `-- x` reads like a file's heading. */
function diffLines(diff: string): ProposalLine[] {
  let [old, oldEnd, next, nextEnd] = [0, 0, 0, 0];
  const lines = diff
    .replace(/\n$/, "")
    .split("\n")
    .map((text): ProposalLine => {
      const line = { kind: "diff", text } as const;
      if (text.startsWith("\\")) return { ...line, style: "dim" };
      if (old < oldEnd || next < nextEnd) {
        if (text.startsWith("+")) return { ...line, style: "green", number: next++ };
        if (text.startsWith("-")) return { ...line, style: "red", number: old++ };
        old++;
        return { ...line, style: "dim", number: next++ };
      }
      const [hunk, from, removed = 1, to, added = 1] = HUNK.exec(text) ?? [];
      if (!hunk) return { ...line, style: "bold" };
      [old, next] = [Number(from), Number(to)];
      [oldEnd, nextEnd] = [old + Number(removed), next + Number(added)];
      return { ...line, style: "cyan" };
    });
  // Where every line ends in CR, that is said once. Where only some do, each is spelt out.
  const content = lines.filter(({ number }) => number !== undefined);
  const isCrlf = content.length > 0 && content.every(({ text }) => text.endsWith("\r"));
  return [
    ...lines.map((line) => ({
      ...line,
      text: visible(isCrlf && line.number !== undefined ? line.text.slice(0, -1) : line.text),
    })),
    ...(isCrlf ? [remark("Every line ends in CRLF.", "dim")] : []),
  ];
}

export const headingOf = ({ op, targets, aside }: Proposal): string =>
  paint("bold", visibleLine([op, ...targets].join(" "))) + (aside ? paint("dim", `  ${visibleLine(aside)}`) : "");

/** All of what will happen, never shortened. */
export function linesOf({ diff, command, cwd, env = {}, risk }: Proposal): ProposalLine[] {
  return [
    ...(diff ? diffLines(diff) : []),
    ...(cwd ? [remark(`in ${JSON.stringify(cwd)}`)] : []),
    ...Object.entries(env).map(([name, value]) => remark(`with ${name}=${JSON.stringify(value)}`)),
    ...(command ? visible(command).split("\n") : []).map((text) => ({ kind: "command", text, style: "cyan" }) as const),
    // Last, so that it is beside the question however long the rest is.
    ...(risk ? [remark(`Risk: ${risk.class}. Policy (${risk.source}) wants a person to decide.`, "red")] : []),
  ];
}

export const questionOf = ({ diff, host }: Proposal): string =>
  diff ? "Write this?" : host ? `Read from ${visibleLine(host)}, now and later?` : "Run this?";
