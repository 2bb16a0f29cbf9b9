import { detached } from "./characters.ts";
import { bisect, type Lines } from "./lines.ts";
import type { Span } from "./scope.ts";

/** Text to put in place of a span of offsets. */
export interface Splice {
  start: number;
  end: number;
  text: string;
  /** A line ending to put first, if what comes before has none. */
  lead?: string;
  /** It replaces a last line that had no ending. If an append has given that line one since, it takes that too. */
  takesEnding?: boolean;
}

/** A replacement that carries what it replaced, so that it can be applied either way. */
export interface Hunk {
  /** The offset in the text before any hunk is applied. */
  at: number;
  removed: string;
  inserted: string;
}

const ENDS_LINE = /[\r\n]$/;

/** Puts `body` in a span, in the line endings that the text has there. An empty body deletes. */
export function spliceFor(span: Span, body: string, lines: Lines): Splice {
  const { kind, start, end } = span;
  if (lines.count === 0) return { start, end, text: body };

  const near = Math.min(span.first, lines.count);
  const ending = lines.ending(near) || (near > 1 ? lines.ending(near - 1) : "");
  const text = ending ? body.replace(/\r\n|\r|\n/g, ending) : body;
  if (kind === "region") return { start, end, text };

  const isFinished = text === "" || ENDS_LINE.test(text);
  const last = kind === "lines" ? lines.ending(span.last) : ending || "\n";
  if (end < lines.length || lines.ending(lines.count)) return { start, end, text: isFinished ? text : text + last };
  // A text with no final line ending keeps that trait.
  return kind === "lines" ? { start, end, text, takesEnding: isFinished } : { start, end, text, lead: text && last };
}

/** An insertion sorts before a replacement that starts where it is. */
export const inTextOrder = (a: Splice, b: Splice): number => a.start - b.start || a.end - b.end;

/** Whether `later` overlaps `earlier`, or both insert at one point. */
export const collide = (earlier: Splice, later: Splice): boolean =>
  later.start < earlier.end || (earlier.start === later.end && earlier.end === later.start);

/** One hunk for each of some splices that are in text order and do not collide. */
export function toHunks(text: Pick<Lines, "slice">, splices: readonly Splice[]): Hunk[] {
  let [read, tail] = [0, ""];
  return splices.map(({ start, end, text: body, lead, takesEnding }) => {
    if (start > read) tail = text.slice(start - 1, start);
    const inserted = lead && tail && !ENDS_LINE.test(tail) ? lead + body : body;
    read = end + ((takesEnding && /^(\r\n?|\n)/.exec(text.slice(end, end + 2))?.[0].length) || 0);
    tail = inserted.at(-1) ?? tail;
    return { at: start, removed: detached(text.slice(start, read)), inserted };
  });
}

export function applyHunks(text: string, hunks: readonly Hunk[]): string {
  let [result, read] = ["", 0];
  for (const { at, removed, inserted } of hunks) {
    result += text.slice(read, at) + inserted;
    read = at + removed.length;
  }
  return result + text.slice(read);
}

export const shifted = (hunks: readonly Hunk[], by: number): Hunk[] =>
  hunks.map((hunk) => ({ ...hunk, at: hunk.at + by }));

/** The hunks that take the changed text back. */
export function invert(hunks: readonly Hunk[]): Hunk[] {
  let shift = 0;
  return hunks.map(({ at, removed, inserted }) => {
    const inverse = { at: at + shift, removed: inserted, inserted: removed };
    shift += inserted.length - removed.length;
    return inverse;
  });
}

/** Tells where a splice belongs once `hunks` are applied, or undefined if it collides with one of them. */
export function carrier(hunks: readonly Hunk[]): (splice: Splice) => Splice | undefined {
  const spans = (list: readonly Hunk[]): Splice[] =>
    list.map(({ at, removed, inserted }) => ({ start: at, end: at + removed.length, text: inserted }));
  const [was, is] = [spans(hunks), spans(invert(hunks))];
  return (splice) => {
    const place = bisect(was.length, (index) => inTextOrder(was[index] ?? splice, splice) > 0);
    const [before, after] = [was[place - 1], was[place]];
    if ((before && collide(before, splice)) || (after && collide(splice, after))) return undefined;
    const shift = (is[place - 1]?.end ?? 0) - (before?.end ?? 0);
    return { ...splice, start: splice.start + shift, end: splice.end + shift };
  };
}
