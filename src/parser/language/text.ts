import type { Position } from "../types.ts";

/** A stretch of the source, in UTF-16 offsets. */
export interface Span {
  from: number;
  to: number;
}

/** Where a match of the sticky `pattern` at `at` ends, or -1. */
export function matchEnd(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** The match of a sticky `pattern` at `at`, or of a global one from `at` on. */
export function matchFrom(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where the run of `char` that starts at `at` ends. */
export function runEnd(text: string, at: number, char: string): number {
  let end = at;
  while (end < text.length && text[end] === char) end++;
  return end;
}

/** The offset of the next line, or the length of the text. */
export const nextLine = (text: string, at: number): number => text.indexOf("\n", at) + 1 || text.length;

/** Steps back over one LF or CRLF. A lone CR ends no line. */
export function beforeLineEnding(text: string, at: number): number {
  if (text[at - 1] !== "\n") return at;
  return text[at - 2] === "\r" ? at - 2 : at - 1;
}

/** Where the content of the line holding `at` ends. */
export const lineEnd = (text: string, at: number): number => Math.max(at, beforeLineEnding(text, nextLine(text, at)));

const WHITESPACE = /\s*/y;

export const skipWhitespace = (text: string, at: number): number => matchEnd(WHITESPACE, text, at);

/** Whether only whitespace lies between two offsets. */
export function isBlank(text: string, from: number, to: number): boolean {
  let at = from;
  while (at < to && text[at] === "\n") at++;
  return at >= to || skipWhitespace(text, at) >= to;
}

/** At most `limit` code points, for quoting in a diagnostic. */
export function clip(text: string, limit = 200): string {
  if (text.length <= limit) return text;
  const kept = [...text.slice(0, limit * 2)].slice(0, limit).join("");
  return kept === text ? text : `${kept}…`;
}

/** Turns offsets into positions. It walks on from the last one asked for, so ask in source order. */
export function locator(text: string): (offset: number) => Position {
  let at = 0;
  let line = 1;
  let column = 0;
  let newline = text.indexOf("\n");
  return (offset) => {
    for (; newline >= 0 && newline < offset; newline = text.indexOf("\n", at)) {
      at = newline + 1;
      line++;
      column = 0;
    }
    for (; at < offset; column++) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
    return { line, column };
  };
}
