import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import type { LineMove } from "../journal/writes.ts";
import type { Resource } from "../resources/resource.ts";
import { clip, countCodePoints } from "../text/characters.ts";
import { asScope, type Interval } from "../text/intervals.ts";
import type { Lines } from "../text/lines.ts";
import { type Hunk, invert } from "../text/splices.ts";
import { showBriefly } from "./show.ts";

/** A hunk, where it is in the new text, and what it does to lines. */
export interface Landing extends Hunk {
  newAt: number;
  move: LineMove;
  newLine: number;
}

export function landings(hunks: readonly Hunk[], before: Lines, after: Lines): Landing[] {
  const inverse = invert(hunks);
  return hunks.map((hunk, index) => {
    const newAt = inverse[index]?.at ?? 0;
    const [oldEnd, newEnd] = [hunk.at + hunk.removed.length, newAt + hunk.inserted.length];
    const [oldLast, newLast] = [before.lineOf(oldEnd), after.lineOf(newEnd)];
    // Text that stops at a line's start leaves that line alone, and so does text appended behind a new line ending.
    const sparesLast = before.start(oldLast) === oldEnd && after.start(newLast) === newEnd ? 1 : 0;
    const sparesFirst =
      hunk.at === before.end(before.count) && !hunk.removed && /^[\r\n]/.test(hunk.inserted) && hunk.at > 0 ? 1 : 0;
    const [line, newLine] = [before.lineOf(hunk.at) + sparesFirst, after.lineOf(newAt) + sparesFirst];
    const removed = Math.max(0, Math.min(oldLast - sparesLast, before.count) - line + 1);
    const inserted = Math.max(0, Math.min(newLast - sparesLast, after.count) - newLine + 1);
    return { ...hunk, newAt, newLine, move: { line, removed, inserted } };
  });
}

/** Replacements that share a line count as one. */
export function lineMoves(landed: readonly Landing[]): LineMove[] {
  const moves: LineMove[] = [];
  for (const { move } of landed) {
    const last = moves.at(-1);
    if (!last || move.line >= last.line + last.removed) moves.push({ ...move });
    else {
      const removed = Math.max(last.removed, move.line + move.removed - last.line);
      last.inserted += removed - last.removed + move.inserted - move.removed;
      last.removed = removed;
    }
  }
  return moves;
}

const lineScope = (first: number, count: number): string =>
  count > 0 ? asScope([first, first + count - 1]) : `<${first},1,${first},1>`;

const sum = <T>(items: readonly T[], size: (item: T) => number): number =>
  items.reduce((total, item) => total + size(item), 0);

function measure(
  landed: readonly Landing[],
  first: Landing,
  last: Landing,
  before: Lines,
  after: Lines,
  inChars: boolean,
): Record<string, string> {
  if (inChars) {
    const [from, to] = [
      before.region(first.at, last.at + last.removed.length),
      after.region(first.newAt, last.newAt + last.inserted.length),
    ];
    return {
      change: `-${sum(landed, ({ removed }) => countCodePoints(removed))} +${sum(landed, ({ inserted }) => countCodePoints(inserted))}`,
      effect: `${from} → ${to}`,
      extent: `chars ${before.characters()}→${after.characters()}`,
    };
  }
  const moves = lineMoves(landed);
  const from = lineScope(first.move.line, last.move.line + last.move.removed - first.move.line);
  const to = lineScope(first.newLine, last.newLine + last.move.inserted - first.newLine);
  return {
    change: `-${sum(moves, ({ removed }) => removed)} +${sum(moves, ({ inserted }) => inserted)}`,
    effect: `${from} → ${to}`,
    extent: `lines ${before.count}→${after.count}`,
  };
}

/** Syntax errors before and after, if there are any. What did not exist had none. */
export async function parseIssues(
  before: Lines | undefined,
  { mimetype, lines }: Resource,
  { formats }: Context,
): Promise<string | undefined> {
  const [counted = 0, now = 0] = (await formats.parseIssues(mimetype, before ?? lines, lines)) ?? [];
  const was = before ? counted : 0;
  return was + now > 0 ? `${was}→${now}` : undefined;
}

/** What one statement's hunks did, with the lines on both sides of each end of the first and the last. */
export function receipt(
  landed: readonly Landing[],
  before: Lines,
  after: Resource,
  inChars: boolean,
  context: Context,
): Pick<Draft, "facts" | "body" | "shows"> {
  const [first, last] = [landed[0], landed.at(-1)];
  if (!first || !last) return {};
  const { receiptContext: reach, errorDetailChars } = context.settings;
  const boundaries = [first, last].flatMap(({ newLine, move }) => [newLine, newLine + move.inserted]);
  const around = boundaries.map((line): Interval => [line - reach, line + reach - 1]);
  const focus = new Map([last, first].map(({ newLine, newAt }) => [newLine, newAt]));
  const { cut, ...shown } = showBriefly(after, around, focus, context);
  const isDeletion = landed.every(({ inserted }) => inserted === "");
  const removed = isDeletion ? clip(landed.map((hunk) => hunk.removed).join(""), errorDetailChars) : undefined;
  return { ...shown, facts: { ...measure(landed, first, last, before, after.lines, inChars), removed, cut } };
}
