import type { Name, Vocabulary } from "../language/operations.ts";
import { matchEnd, runEnd } from "../language/text.ts";

export const MIN_FENCE = 3;

// These run on every fence line, where a loop over character codes is several times faster than a regex.
const isZeroWidth = (code: number): boolean => (code >= 0x200b && code <= 0x200d) || code === 0x2060 || code === 0xfeff;
const isWideSpace = (code: number): boolean =>
  code === 0xa0 || (code >= 0x2000 && code <= 0x200a) || code === 0x202f || code === 0x3000;
const isSpace = (code: number): boolean =>
  code === 0x20 || code === 0x09 || (code > 0x7f && (isWideSpace(code) || isZeroWidth(code)));

const WORD = /[\w.+-]*/y;

/** Skips spaces, and the invisible characters that some models scatter between slots. */
export function skipBlank(line: string, at: number): number {
  let end = at;
  while (end < line.length && isSpace(line.charCodeAt(end))) end++;
  return end;
}

export function trimBlank(text: string): string {
  let end = text.length;
  while (end > 0 && isSpace(text.charCodeAt(end - 1))) end--;
  return text.slice(skipBlank(text, 0), end);
}

export const withoutZeroWidth = (text: string): string => text.replace(/[\u200b-\u200d\u2060\ufeff]/g, "");

/** A known name, and where it ends. */
export interface WrittenName {
  name: Name;
  end: number;
}

export function nameAt(line: string, at: number, vocabulary: Vocabulary): WrittenName | undefined {
  let start = at;
  while (start < line.length && isZeroWidth(line.charCodeAt(start))) start++;
  const end = start < line.length && line[start] !== "\n" ? matchEnd(WORD, line, start) : start;
  const name = end > start ? vocabulary(line.slice(start, end)) : undefined;
  return name && { name, end };
}

/** The name of the statement that a fence at `at` would open. */
export function openerAt(line: string, at: number, vocabulary: Vocabulary): WrittenName | undefined {
  const end = runEnd(line, at, "`");
  return end - at >= MIN_FENCE ? nameAt(line, end, vocabulary) : undefined;
}

/** Whether the line holds nothing from `at` on, or only one aside. */
export function isSpent(line: string, at: number): boolean {
  const start = skipBlank(line, at);
  if (start === line.length) return true;
  const close = line.startsWith("<!--", start) ? line.indexOf("-->", start + 4) : -1;
  return close >= 0 && skipBlank(line, close + 3) === line.length;
}

/** Where a fence that ends the line starts, or the line's length if there is none. */
export function trailingFence(line: string): number {
  const end = line.trimEnd().length;
  let start = end;
  while (line[start - 1] === "`") start--;
  return end - start >= MIN_FENCE ? start : line.length;
}
