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
  const parts = DASHED.exec(inner.trim())?.slice(1) ?? inner.split(",").map((part) => part.trim());
  const marks: Mark[] = [];
  for (const part of parts) {
    const mark = readMark(part, marks.at(-1));
    const isColumn = parts.length > 2 && marks.length % 2 === 1;
    if (mark === undefined || (isColumn && typeof mark === "string")) return undefined;
    marks.push(mark);
  }
  return { marks, numbered: parts.some((part) => NUMBERED.test(part)) };
}

function readMark(part: string, previous: Mark | undefined): Mark | undefined {
  if (NUMBER.test(part)) return Number.isFinite(Number(part)) ? Number(part) || 0 : undefined;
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
