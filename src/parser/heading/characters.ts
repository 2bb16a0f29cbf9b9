import type { Name, Vocabulary } from "../language/operations.ts";
import { matchEnd, runEnd } from "../language/text.ts";

const BLANK = /[ \t\u00a0\u200b-\u200d\u2060\ufeff]*/y;
const ZERO_WIDTH = /[\u200b-\u200d\u2060\ufeff]*/y;
const WORD = /[\w.+-]*/y;

export const MIN_FENCE = 3;

/** Skips spaces, and the invisible characters that some models scatter between slots. */
export const skipBlank = (line: string, at: number): number => matchEnd(BLANK, line, at);

export function trimBlank(text: string): string {
  let end = text.length;
  while (end > 0 && skipBlank(text, end - 1) >= end) end--;
  return text.slice(skipBlank(text, 0), end);
}

export const withoutZeroWidth = (text: string): string => text.replace(/[\u200b-\u200d\u2060\ufeff]/g, "");

/** A known name, and where it ends. */
export interface WrittenName {
  name: Name;
  end: number;
}

export function nameAt(line: string, at: number, vocabulary: Vocabulary): WrittenName | undefined {
  const start = matchEnd(ZERO_WIDTH, line, at);
  const end = matchEnd(WORD, line, start);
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
