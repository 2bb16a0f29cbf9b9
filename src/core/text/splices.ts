import type { Lines } from "./lines.ts";
import type { Span } from "./scope.ts";

/** Text to put in place of a span of offsets. */
export interface Splice {
  start: number;
  end: number;
  text: string;
  /** A line ending to put first, if what comes before has none. */
  lead?: string;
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
  const { start, end } = span;
  if (body === "" || lines.count === 0) return { start, end, text: body };

  const near = Math.min(span.first, lines.count);
  const ending = lines.ending(near) || (near > 1 ? lines.ending(near - 1) : "");
  const text = ending ? body.replace(/\r\n|\r|\n/g, ending) : body;
  if (span.kind === "region") return { start, end, text };

  // A text with no final line ending keeps that trait.
  const last = span.kind === "lines" ? lines.ending(span.last) : ending || "\n";
  const unterminated = end === lines.text.length && lines.ending(lines.count) === "";
  if (unterminated) return { start, end, text, lead: span.kind === "between" ? last : undefined };
  return { start, end, text: ENDS_LINE.test(text) ? text : text + last };
}

/** An insertion sorts before a replacement that starts where it is. */
export const inTextOrder = (a: Splice, b: Splice): number => a.start - b.start || a.end - b.end;

/** Whether `later` overlaps `earlier`, or both insert at one point. */
export const collide = (earlier: Splice, later: Splice): boolean =>
  later.start < earlier.end || (earlier.start === later.end && earlier.end === later.start);

/** One hunk for each of some splices that are in text order and do not collide. */
export function toHunks(text: string, splices: readonly Splice[]): Hunk[] {
  let [read, tail] = [0, ""];
  return splices.map(({ start, end, text: body, lead }) => {
    if (start > read) tail = text.charAt(start - 1);
    const inserted = lead && tail && !ENDS_LINE.test(tail) ? lead + body : body;
    [read, tail] = [end, inserted.at(-1) ?? tail];
    return { at: start, removed: text.slice(start, end), inserted };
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

/** The hunks that take the changed text back. */
export function invert(hunks: readonly Hunk[]): Hunk[] {
  let shift = 0;
  return hunks.map(({ at, removed, inserted }) => {
    const inverse = { at: at + shift, removed: inserted, inserted: removed };
    shift += inserted.length - removed.length;
    return inverse;
  });
}

/** Where a splice belongs once `hunks` are applied, or undefined if it collides with one of them. */
export function carry(splice: Splice, hunks: readonly Hunk[]): Splice | undefined {
  let shift = 0;
  for (const { at, removed, inserted } of hunks) {
    const applied = { start: at, end: at + removed.length, text: inserted };
    const before = inTextOrder(applied, splice) <= 0;
    if (before ? collide(applied, splice) : collide(splice, applied)) return undefined;
    if (before) shift += inserted.length - removed.length;
  }
  return { ...splice, start: splice.start + shift, end: splice.end + shift };
}
