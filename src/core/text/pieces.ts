import { decode } from "./encoding.ts";

/** A piece ends at the first line feed from here on. So small, its text is freed as soon as it is let go. */
const PIECE = 32 * 1024;

/** A text, or its UTF-8. */
export type Source = string | Uint8Array;

export const textOf = (source: Source, from: number, to: number): string =>
  typeof source === "string" ? source.slice(from, to) : decode(source.subarray(from, to));

/** A source as runs of whole lines, each with its place there. */
export function* piecesOf(source: Source): Generator<{ text: string; from: number; to: number }> {
  for (let [from, to] = [0, 0]; from < source.length; from = to) {
    const feed = typeof source === "string" ? source.indexOf("\n", from + PIECE) : source.indexOf(10, from + PIECE);
    to = feed < 0 ? source.length : feed + 1;
    yield { text: textOf(source, from, to), from, to };
  }
}
