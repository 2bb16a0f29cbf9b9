import type { LineMove } from "../journal/writes.ts";
import type { Showing } from "../state/baselines.ts";
import type { Versions } from "../state/versions.ts";
import type { AnchoredLines } from "../text/anchors.ts";
import { each, type Interval, intersect, subtract } from "../text/intervals.ts";

/** The version that a row showed, as it would be now had only the worker's own edits followed. */
interface Baseline {
  count: number;
  /** Whether its line `line` has this hash. A line that the worker wrote itself may have any. */
  holds(line: number, hash: number | undefined): boolean;
}

function lineBefore(line: number, moves: readonly LineMove[]): number | undefined {
  let before = line;
  for (const move of moves) {
    if (before < move.line) break;
    if (before < move.line + move.inserted) return undefined;
    before += move.removed - move.inserted;
  }
  return before;
}

function baselineOf({ version, edits }: Showing, versions: Versions): Baseline | undefined {
  const hashes = versions.get(version);
  if (!hashes) return undefined;
  return {
    count: edits.flat().reduce((count, move) => count + move.inserted - move.removed, hashes.length),
    holds(line, hash) {
      const origin = edits.reduceRight<number | undefined>((at, moves) => at && lineBefore(at, moves), line);
      return origin === undefined || hashes[origin - 1] === hash;
    },
  };
}

const isCurrent = ({ version, edits }: Showing, current: string): boolean => version === current && edits.length === 0;

/** Numbers are stale unless every line up to their end is as it was when those lines were last shown. */
export function numbersAreStale(
  [first, last]: Interval,
  lines: AnchoredLines,
  showings: Showing[],
  versions: Versions,
): boolean {
  const { version, hashes, count } = lines;
  let unvouched: Interval[] = [[Math.min(first, count), Math.min(last, count)]];
  for (const showing of showings) {
    if (intersect(unvouched, showing.lines).length === 0) continue;
    unvouched = subtract(unvouched, showing.lines);
    if (isCurrent(showing, version)) continue;
    const baseline = baselineOf(showing, versions);
    if (!baseline) return true;
    const end = Math.min(last, Math.max(count, baseline.count));
    for (let line = 1; line <= end; line++) if (!baseline.holds(line, hashes[line - 1])) return true;
  }
  return false;
}

/** Anchors find the ends of a range wherever it has moved to, so only the lines inside it are compared. */
export function rangeIsStale(
  [first, last]: Interval,
  lines: AnchoredLines,
  showings: Showing[],
  versions: Versions,
  context: number,
): boolean {
  const { version, hashes } = lines;
  let unvouched: Interval[] = [[first, last]];
  for (const showing of showings) {
    if (unvouched.length === 0) break;
    if (isCurrent(showing, version)) {
      unvouched = subtract(unvouched, showing.lines);
      continue;
    }
    const baseline = baselineOf(showing, versions);
    // The two anchors cover a short range by themselves.
    if (!baseline) return last - first > 2 * context + 1;

    const shiftTo = (anchored: number): number | undefined => {
      const around = [...each([[Math.max(1, anchored - context), Math.min(lines.count, anchored + context)]])];
      for (const line of each(showing.lines)) {
        if (around.every((near) => baseline.holds(near + line - anchored, hashes[near - 1]))) return anchored - line;
      }
      return undefined;
    };
    const shift = shiftTo(first) ?? shiftTo(last);
    if (shift === undefined) continue;
    if (last - shift > baseline.count) return true;
    const shown = showing.lines.map(([from, to]): Interval => [from + shift, to + shift]);
    for (const line of each(intersect(unvouched, shown)))
      if (!baseline.holds(line - shift, hashes[line - 1])) return true;
    unvouched = subtract(unvouched, shown);
  }
  return false;
}
