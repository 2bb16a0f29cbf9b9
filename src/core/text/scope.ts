import type { Mark, Scope } from "../../parser/index.ts";
import { type Failure, fail, ok, type Result } from "../contracts/result.ts";
import type { AnchoredLines } from "./anchors.ts";
import { plural } from "./characters.ts";
import type { Lines } from "./lines.ts";

/** What a scope selects, as offsets and as the lines they touch. */
export interface Span {
  /** `between` is the empty place before line `first`, where whole lines go in. */
  kind: "lines" | "region" | "between";
  start: number;
  end: number;
  first: number;
  last: number;
  /** It runs to the end of the text, wherever that is. */
  isOpen?: boolean;
}

export const formatScope = ({ marks }: Scope): string => `<${marks}>`;

export const isWhole = (scope: Scope | null): boolean => scope?.marks.join() === "1,-1";

/** `<0>` or `<-1>`. */
export const isEdge = (scope: Scope | null): boolean =>
  scope?.marks.length === 1 && [0, -1].includes(+`${scope.marks}`);

/** The marks that name its first and last line. */
export function lineMarks({ marks }: Scope): [first: Mark, last: Mark] {
  const [first = 1, last = first] = marks.length > 2 ? [marks[0], marks[2]] : marks;
  return [first, last];
}

/** Takes a mark such as `@k3Rw9+2` apart. */
export const readAnchor = (mark: string): [anchor: string, offset: number] => [mark.slice(1, 6), Number(mark.slice(6))];

export const wholeLines = (lines: Lines, first: number, last: number): Span => ({
  kind: "lines",
  start: lines.start(first),
  end: lines.start(last + 1),
  first,
  last,
});

const between = (lines: Lines, line: number): Span => ({ ...wholeLines(lines, line, line - 1), kind: "between" });

function unsatisfiable(scope: Scope, lines: Lines, cause: string): Failure {
  return fail(416, "bad-scope", `${formatScope(scope)} ${cause}; the text has ${plural(lines.count, "line")}.`, {
    recovery: "Count from 1: <7>, <7,9>, <7,-1> to the end, or <line,column,line,column>.",
  });
}

/** Turns anchors into line numbers. Each must name exactly one line: the engine never guesses. */
function resolveAnchors({ marks }: Scope, lines: AnchoredLines): Result<number[]> {
  const unresolved: Record<string, "missing" | "ambiguous"> = {};
  const resolve = (mark: Mark): number => {
    if (typeof mark === "number") return mark;
    const [anchor, offset] = readAnchor(mark);
    const line = lines.anchors.find(anchor);
    if (typeof line === "string") unresolved[`@${anchor}`] = line;
    // An offset that leaves the text must not come out as 0 or -1, which mean its start and end.
    return typeof line === "string" || line + offset < 1 ? -2 : line + offset;
  };
  const numbers = marks.map(resolve);
  if (Object.keys(unresolved).length === 0) return ok(numbers);
  return fail(
    409,
    "stale-anchor",
    "An anchor no longer names exactly one line: that line or one near it has changed.",
    {
      anchors: unresolved,
      recovery: "Use the anchors in the newest row that shows those lines, or READ them again.",
      retryable: false,
    },
  );
}

function region(scope: Scope, [first = 0, from = 0, to = 0, until]: number[], lines: Lines): Result<Span> {
  if (first === to && from === 1 && until === 1 && first <= lines.count + 1) return ok(between(lines, first));
  const start = first > lines.count || from < 1 ? undefined : lines.offset(first, from);
  if (start === undefined) return unsatisfiable(scope, lines, "starts outside the text");
  if (until !== undefined && until < 1 && until !== -1) return unsatisfiable(scope, lines, "has no such end column");

  const line = to === -1 ? lines.count : to;
  const end = (until === undefined || until === -1 ? undefined : lines.offset(line, until)) ?? lines.end(line);
  if (line < first || end < start) return unsatisfiable(scope, lines, "ends before it starts");
  const isOpen = to === -1 || to > lines.count;
  return ok({ kind: "region", start, end, first, last: lines.touched(start, end)[1], isOpen });
}

/** An end past the text is clamped. Nothing is ever rounded or reordered. */
export function resolveScope(scope: Scope, lines: AnchoredLines, purpose: "read" | "write"): Result<Span> {
  const resolved = resolveAnchors(scope, lines);
  if (!resolved.ok) return resolved;
  const numbers = resolved.value;
  const [first = 0, to = first] = numbers;

  if (numbers.length > 4) return unsatisfiable(scope, lines, "has more than four numbers");
  if (!numbers.every(Number.isInteger)) return unsatisfiable(scope, lines, "has a fraction");
  if (purpose === "write" && isEdge(scope)) return ok(between(lines, first === 0 ? 1 : lines.count + 1));
  if (first < 1) return unsatisfiable(scope, lines, "starts before line 1");
  if (numbers.length > 2) return region(scope, numbers, lines);
  if (to !== -1 && to < first) return unsatisfiable(scope, lines, "ends before it starts");

  const pagesPastEnd = purpose === "read" && numbers.length === 2;
  if (first > Math.max(lines.count, 1) && !pagesPastEnd) return unsatisfiable(scope, lines, "starts past the end");
  const isOpen = to === -1 || to > lines.count;
  return ok({ ...wholeLines(lines, first, isOpen ? lines.count : to), isOpen });
}
