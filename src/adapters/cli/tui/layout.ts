import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

const segmenter = new Intl.Segmenter();

/** The columns that text takes, its styles aside. */
export const widthOf = (text: string): number => stringWidth(text);

/** What a reader takes for characters. The segmenter is quadratic, so it is given a piece at a time. */
export const graphemes = (text: string): string[] =>
  (text.match(/.{1,256}\p{M}*/gsu) ?? []).flatMap((piece) =>
    [...segmenter.segment(piece)].map(({ segment }) => segment),
  );

/** One unstyled line as rows, with not a character added, dropped or normalised. */
export function chop(line: string, width: number): string[] {
  if (line.length * 2 <= width) return [line];
  const rows: string[] = [];
  let [row, used] = ["", 0];
  for (const grapheme of graphemes(line)) {
    const needed = widthOf(grapheme);
    if (used > 0 && used + needed > width) {
      rows.push(row);
      [row, used] = ["", 0];
    }
    row += grapheme;
    used += needed;
  }
  return [...rows, row];
}

export const untab = (text: string): string => text.replaceAll("\t", "    ");

/** Prose, which may be styled, as rows that break between words. */
export const wrap = (text: string, width: number): string[] =>
  wrapAnsi(untab(text), Math.max(width, 4), { hard: true }).split("\n");

/** One line, which may be styled, cut to fit. */
export function fit(line: string, width: number): string {
  if (widthOf(line) <= width) return line;
  const options = { hard: true, wordWrap: false, trim: false };
  return `${wrapAnsi(line.slice(0, 20 * width), Math.max(width - 1, 2), options).split("\n")[0]}…`;
}

export const pad = (text: string, width: number): string => text + " ".repeat(Math.max(0, width - widthOf(text)));

/** Rows under a marker, lined up after it. */
export const hang = (marker: string, rows: string[], below = " ".repeat(widthOf(marker))): string[] =>
  rows.map((row, index) => (index === 0 ? marker : below) + row);

export const wrapUnder = (marker: string, text: string, width: number): string[] =>
  hang(marker, wrap(text, width - widthOf(marker)));

/** Pairs in two columns, the second of which wraps. Where there is no room for that, it goes underneath. */
export function columns(pairs: [string, string][], width: number): string[] {
  const left = Math.max(...pairs.map(([name]) => widthOf(name))) + 2;
  return pairs.flatMap(([name, text]) =>
    left > width / 2
      ? [...wrap(name, width), ...wrapUnder("  ", text, width)]
      : wrapUnder(pad(name, left), text, width),
  );
}

/** At most `height` of the items, around the one at `index`. */
export function around<T>(items: T[], index: number, height: number): { shown: T[]; first: number } {
  const first = Math.max(0, Math.min(index - Math.floor(height / 2), items.length - height));
  return { shown: items.slice(first, first + height), first };
}
