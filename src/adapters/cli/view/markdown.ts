import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { attempt } from "../../system/errors.ts";
import { hasColour, paint, readable, visible } from "../terminal.ts";
import { chop, hang, pad, untab, widthOf, wrap } from "../tui/layout.ts";

/** The lexer takes more than linear time over some texts, so longer ones are shown as they were written. */
const LONGEST = 50_000;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: " " };

const inline = (tokens: Token[] = []): string => (tokens as MarkedToken[]).map(span).join("");

/** A link shows where it leads, and is never one that the terminal follows. */
function span(token: MarkedToken): string {
  switch (token.type) {
    case "strong":
      return paint("bold", inline(token.tokens));
    case "em":
      return paint("italic", inline(token.tokens));
    case "del":
      return hasColour() ? paint("struck", inline(token.tokens)) : readable(token.raw);
    case "codespan":
      return hasColour() ? paint("cyan", visible(token.text)) : visible(token.raw);
    case "br":
      return "\n";
    case "link":
    case "image": {
      const address = paint("underline", visible(token.href));
      return token.text === token.href ? address : `${inline(token.tokens)} (${address})`;
    }
    case "escape":
      return readable(token.text);
    case "text":
      if (token.tokens) return inline(token.tokens);
      return readable(token.raw.replace(/&(amp|lt|gt|quot|nbsp);/g, (whole, name) => ENTITIES[name] ?? whole));
    default:
      return readable(token.raw);
  }
}

function list({ items, ordered, start, loose }: Tokens.List, width: number): string[] {
  const markers = items.map((_, index) => (ordered ? `${Number(start) + index}. ` : "• "));
  const left = widthOf(markers.at(-1) ?? "");
  return items.flatMap(({ tokens }, index) => {
    const rows = blocks(tokens, width - left, loose);
    const marker = paint("dim", (markers[index] ?? "").padStart(left));
    return [...(loose && index > 0 ? [""] : []), ...hang(marker, rows.length > 0 ? rows : [""])];
  });
}

/** Wide columns give way first. With too little room for columns at all, each row becomes a list of its cells. */
function table({ header, rows, align }: Tokens.Table, width: number): string[] {
  const names = header.map(({ tokens }) => paint("bold", inline(tokens)));
  const body = rows.map((row) => row.map(({ tokens }) => inline(tokens)));
  const natural = names.map((_, at) => Math.max(...[names, ...body].map((row) => widthOf(row[at] ?? ""))));
  const room = width - 2 * (names.length - 1);
  let cap = Math.min(Math.max(...natural), room);
  while (cap > 0 && natural.reduce((sum, wanted) => sum + Math.min(wanted, cap), 0) > room) cap--;
  if (cap < Math.min(10, Math.max(...natural)) && body.length > 0)
    return body.flatMap((row) => ["", ...row.flatMap((cell, at) => wrap(`${names[at]}: ${cell}`, width))]).slice(1);

  const widths = natural.map((wanted) => Math.max(1, Math.min(wanted, cap)));
  const place = (text: string, at: number, room = widths[at] ?? 0): string =>
    align[at] === "right" ? pad("", room - widthOf(text)) + text : pad(text, room);
  const layOut = (row: string[]): string[] => {
    const cells = row.map((cell, at) => wrap(cell, widths[at] ?? 0));
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
      cells
        .map((cell, at) => place(cell[line] ?? "", at))
        .join("  ")
        .trimEnd(),
    );
  };
  return [...layOut(names), paint("dim", widths.map((room) => "─".repeat(room)).join("  ")), ...body.flatMap(layOut)];
}

function block(token: MarkedToken, width: number): string[] {
  switch (token.type) {
    case "heading":
      return wrap(
        paint("bold", token.depth <= 2 ? paint("magenta", inline(token.tokens)) : inline(token.tokens)),
        width,
      );
    case "paragraph":
    case "text":
      return wrap(inline(token.tokens ?? [token]), width);
    // Not wrapped and with no border, so that it can be copied.
    case "code":
      return untab(visible(token.text))
        .split("\n")
        .map((line) => `  ${paint("cyan", line)}`);
    case "blockquote":
      return blocks(token.tokens, width - 2).map((row) => paint("dim", "│ ") + row);
    case "list":
      return list(token, width);
    case "table":
      return table(token, width);
    case "hr":
      return [paint("dim", "─".repeat(Math.max(3, Math.min(width, 40))))];
    default:
      return asWritten(token.raw.trimEnd(), width);
  }
}

function blocks(tokens: Token[], width: number, isSpaced = true): string[] {
  const box = tokens[0]?.type === "checkbox" ? tokens[0].raw : "";
  const parts = (tokens as MarkedToken[]).filter(({ type }) => !["space", "def", "checkbox"].includes(type));
  const rows = parts.flatMap((token, index) => [
    ...(isSpaced && index > 0 ? [""] : []),
    ...block(token, width - box.length),
  ]);
  return hang(box, rows);
}

const asWritten = (text: string, width: number): string[] =>
  untab(readable(text))
    .split("\n")
    .flatMap((line) => chop(line, width));

/** Markdown as rows. Text that is too long for the lexer, or nested too deeply, is shown as it was written. */
export function markdown(source: string, width: number): string[] {
  const text = readable(source.replaceAll("\r\n", "\n"));
  const rows = text.length <= LONGEST ? attempt(() => blocks(new Lexer().lex(text), width)) : undefined;
  return rows ?? asWritten(text, width);
}
