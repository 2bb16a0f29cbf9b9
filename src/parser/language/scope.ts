import type { Mark, Scope } from "../types.ts";

const NUMBER = /^-?(?:\d+(?:\.\d+)?|\.\d+)$/;
const DASHED = /^(-?\d+)\s*-\s*(-?\d+)$/;
const ANCHOR = /^(@[0-9A-Za-z]{5})([+-]\d{1,9})?$/;
const RELATIVE = /^\+\d{1,9}$/;
const NUMBERED = /^@\d{1,4}$/;

export interface WrittenScope extends Scope {
  /** Some line number was written as if it were an anchor, `@42`. */
  numbered: boolean;
}

/** Reads the text between a scope's angle brackets. */
export function readScope(inner: string): WrittenScope | undefined {
  const parts = (inner.includes(",") ? undefined : DASHED.exec(inner.trim())?.slice(1)) ?? inner.split(",");
  const marks = parts.map((): Mark => 0);
  let numbered = false;
  for (const [index, part] of parts.entries()) {
    const mark = readMark(part.trim(), index > 0 ? marks[index - 1] : undefined);
    const isColumn = parts.length > 2 && index % 2 === 1;
    if (mark === undefined || (isColumn && typeof mark === "string")) return undefined;
    numbered ||= typeof mark === "number" && part.includes("@");
    marks[index] = mark;
  }
  return { marks, numbered };
}

function readMark(part: string, previous: Mark | undefined): Mark | undefined {
  const number = NUMBER.test(part) ? Number(part) : Number.NaN;
  if (Number.isFinite(number)) return number || 0;
  if (ANCHOR.test(part)) return part;
  if (NUMBERED.test(part)) return Number(part.slice(1));

  const [, anchor, offset = 0] = (RELATIVE.test(part) && ANCHOR.exec(String(previous))) || [];
  if (!anchor) return undefined;
  const sum = Number(offset) + Number(part);
  return `${anchor}${sum < 0 ? "" : "+"}${sum}`;
}

export const writeScope = ({ marks }: Scope): string => `<${marks.map(writeMark).join(",")}>`;

function writeMark(mark: Mark): string {
  if (typeof mark === "string" || NUMBER.test(String(mark))) return String(mark);
  return mark.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 });
}
