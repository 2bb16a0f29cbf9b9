import { type Clock, type Job, paced } from "../contracts/pace.ts";
import { isText } from "../resources/stored.ts";
import { oneLine } from "../text/characters.ts";
import { type Interval, intersect, merge } from "../text/intervals.ts";
import { sectionsOf } from "../text/patch.ts";
import { applyHunks, type Hunk, shifted } from "../text/splices.ts";
import type { PlannedChange } from "./changes.ts";

const CONTEXT = 3;
/** Past this many differing lines the search for a shortest diff gets slow, and a stretch is shown as rewritten. */
const MAX_EDIT_LENGTH = 1_000;

/** Lines that are kept, removed or added. Each has its ending. */
interface Part {
  value: string[];
  added?: boolean;
  removed?: boolean;
}

type Compare = (before: string[], after: string[]) => Part[];

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The whole lines that hunks touch. Those that share a line share a stretch. */
function stretchesOf(text: string, hunks: readonly Hunk[]): { start: number; end: number; hunks: Hunk[] }[] {
  const stretches: ReturnType<typeof stretchesOf> = [];
  for (const hunk of hunks) {
    let stretch = stretches.at(-1);
    if (!stretch || (hunk.at >= stretch.end && stretch.end < text.length)) {
      const start = hunk.at && text.lastIndexOf("\n", hunk.at - 1) + 1;
      stretch = { start, end: start, hunks: [] };
      stretches.push(stretch);
    }
    const end = hunk.at + hunk.removed.length;
    if (end >= stretch.end) stretch.end = text.indexOf("\n", end) + 1 || text.length;
    stretch.hunks.push(hunk);
  }
  return stretches;
}

/** Only the stretches are compared, so a few edits in a long file cost little and many stay exact. */
function* partsOf(text: string, hunks: readonly Hunk[], compare: Compare): Generator<Part> {
  let read = 0;
  for (const { start, end, hunks: inside } of stretchesOf(text, hunks)) {
    yield { value: linesOf(text.slice(read, start)) };
    const before = text.slice(start, end);
    yield* compare(linesOf(before), linesOf(applyHunks(before, shifted(inside, -start))));
    read = end;
  }
  yield { value: linesOf(text.slice(read)) };
}

function* partsOfChange({ change, before, after }: PlannedChange, compare: Compare): Generator<Part> {
  if (before && change.hunks) {
    for (const { text, hunks } of sectionsOf(before.bytes, change.hunks)) yield* partsOf(text, hunks, compare);
  } else yield* compare(linesOf(before?.text ?? ""), linesOf(after?.text ?? ""));
}

function* format(parts: Iterable<Part>): Job<string> {
  const [lines, signs, changed]: [string[], string[], Interval[]] = [[], [], []];
  for (const { value, added, removed } of parts) {
    if (added || removed) changed.push([lines.length - CONTEXT, lines.length + value.length - 1 + CONTEXT]);
    for (const line of value) {
      lines.push(line);
      signs.push(added ? "+" : removed ? "-" : " ");
    }
    yield;
  }

  const range = (before: number, count: number): string => `${before + Math.sign(count)},${count}`;
  let [text, allAdded, allRemoved] = ["", 0, 0];
  for (const [first, last] of intersect(merge(changed), [[0, lines.length - 1]])) {
    const own = signs.slice(first, last + 1);
    const [added = 0, removed = 0] = ["+", "-"].map((sign) => own.filter((other) => other === sign).length);
    text += `@@ -${range(first - allAdded, own.length - added)} +${range(first - allRemoved, own.length - removed)} @@\n`;
    for (const [index, line] of lines.slice(first, last + 1).entries()) {
      text += `${own[index]}${line}${line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n"}`;
    }
    allAdded += added;
    allRemoved += removed;
  }
  return text;
}

function* diffOf(changes: readonly PlannedChange[], compare: Compare): Job<string> {
  let diff = "";
  for (const planned of changes) {
    const { change, before, after } = planned;
    const path = oneLine(change.address);
    diff += `--- ${before ? `a/${path}` : "/dev/null"}\n+++ ${after ? `b/${path}` : "/dev/null"}\n`;
    diff += [before, after].every((side) => !side || isText(side))
      ? yield* format(partsOfChange(planned, compare))
      : `Not text: ${before?.bytes.length ?? 0} bytes become ${after?.bytes.length ?? 0}\n`;
  }
  return diff;
}

/** A unified diff of file changes, for whoever decides on them. */
export async function unifiedDiff(changes: readonly PlannedChange[], clock: Clock): Promise<string> {
  const { diffArrays } = await import("diff");
  const compare: Compare = (before, after) =>
    diffArrays(before, after, { maxEditLength: MAX_EDIT_LENGTH }) ?? [
      { value: before, removed: true },
      { value: after, added: true },
    ];

  return paced(diffOf(changes, compare), clock);
}
