import type { Body, Draft } from "../journal/rows.ts";
import { ANCHOR_LENGTH, type AnchoredLines } from "../text/anchors.ts";
import { skipCodePoints } from "../text/characters.ts";
import { each, type Interval } from "../text/intervals.ts";
import { Lines } from "../text/lines.ts";

export interface PageSize {
  previewLines: number;
  previewChars: number;
}

/** Any text as a row's body. Empty text has none. */
export const textBody = (text: string): Body | undefined =>
  text === "" ? undefined : { text: text.replace(/\r\n?/g, "\n").replace(/\n$/, "") };

/** Some lines of a text, under their real numbers. `textOf` can give less than a whole line. */
export function excerpt(
  lines: AnchoredLines,
  numbers: Interval[],
  anchored: boolean,
  textOf = (line: number): string => lines.at(line),
): Body | undefined {
  const shown = [...each(numbers)];
  if (shown.length === 0) return undefined;
  const anchors = anchored ? shown.map((line) => lines.anchor(line)).join("") : undefined;
  return { text: shown.map(textOf).join("\n"), numbers, anchors };
}

/** How many of some lines fit a page, and where the first is cut if it alone is too long. */
export function fitPage(
  lines: Iterable<string>,
  { previewLines, previewChars }: PageSize,
): NonNullable<Draft["preview"]> {
  let [count, length] = [0, 0];
  for (const line of lines) {
    if (count === previewLines || (count > 0 && length + line.length > previewChars)) break;
    const cut = line.length > previewChars ? skipCodePoints(line, previewChars) : undefined;
    if (cut !== undefined && cut < line.length) return { lines: 1, chars: cut };
    count++;
    length += line.length + 1;
  }
  return { lines: count };
}

export function* textsOf(lines: Lines, numbers: Iterable<number>): Generator<string> {
  for (const line of numbers) yield lines.at(line);
}

/** A body that is stored whole and shown up to one page. */
export function previewed(text: string, size: PageSize): Pick<Draft, "body" | "preview"> {
  const lines = new Lines(text);
  const preview = fitPage(textsOf(lines, each([[1, lines.count]])), size);
  return { body: textBody(text), preview: preview.lines < lines.count || preview.chars ? preview : undefined };
}

export function countLines(body: Body | undefined): number {
  if (!body) return 0;
  let count = 1;
  for (let at = body.text.indexOf("\n"); at >= 0; at = body.text.indexOf("\n", at + 1)) count++;
  return count;
}

/**
 * Lines of a body, each behind its number and anchor, so that no content can pose as a heading. Stored packets are
 * rebuilt through this, which makes its output part of the storage format.
 */
export function numbered(body: Body, lines: readonly Interval[], chars?: number): string {
  if (lines.length === 0) return "";
  const texts = body.text.split("\n");
  const numbers = body.numbers && [...each(body.numbers)];
  const rendered: string[] = [];
  for (const line of each(lines)) {
    const anchor = body.anchors?.slice((line - 1) * ANCHOR_LENGTH, line * ANCHOR_LENGTH);
    rendered.push(`${numbers?.[line - 1] ?? line}${anchor ? `<@${anchor}>` : ":"}${texts[line - 1]?.slice(0, chars)}`);
  }
  return rendered.join("\n");
}
