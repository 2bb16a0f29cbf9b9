import { checkGlob, globTest } from "../address/globs.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Row } from "../journal/rows.ts";
import { type Interval, merge } from "../text/intervals.ts";
import { bisect } from "../text/lines.ts";
import type { Item, Log } from "./log.ts";

/** The numbers that one segment of a path allows. They all lie from `least` to `most`. */
interface Numbers {
  has(value: number): boolean;
  least: number;
  most: number;
}

export interface RowPattern {
  matches(row: Row): boolean;
  /** It names one row. */
  exact: boolean;
  loops: Numbers;
  turns: Numbers;
  sequences: Numbers;
  /** Absent if every kind will do. */
  isKind?(op: string): boolean;
}

/** `7`, `[2-14]`, `{2..14}`, `[10,12-14]`. A glob would read some of these digit by digit, and KILL the wrong turns. */
function listIn(segment: string): Interval[] | undefined {
  const ranges = segment
    .replace(/^[[{](.*[-.,].*)[\]}]$/, "$1")
    .split(",")
    .map((range) => /^(\d+)(?:(?:-|\.\.)(\d+))?$/.exec(range));
  if (!ranges.every((range) => range !== null)) return undefined;
  return merge(ranges.map(([, from, to = from]) => [Number(from), Number(to)]));
}

function numbersIn(segment: string): Numbers {
  if (segment === "*") return { has: () => true, least: 1, most: Infinity };
  const list = listIn(segment);
  if (list) {
    const has = (value: number): boolean => list.some(([from, to]) => value >= from && value <= to);
    return { has, least: list[0]?.[0] ?? 0, most: list.at(-1)?.[1] ?? 0 };
  }
  const matches = globTest(segment, { dot: true });
  return { has: (value) => matches(String(value)), least: 1, most: Infinity };
}

/** A long log has few kinds of row, so each is tested once. */
function leafTest(leaf: string): (op: string) => boolean {
  const [matches, known] = [globTest(leaf, { dot: true, nocase: true }), new Map<string, boolean>()];
  return (op) => known.get(op) ?? Boolean(known.set(op, matches(op)).get(op));
}

/** A path as its four slots: loop, turn, sequence and leaf. A short path means everything below it. */
function slotsOf(path: string): string[] | undefined {
  const segments = path.split("/").filter(Boolean);
  const leaf = segments.length === 4 || /[a-z]/i.test(segments.at(-1) ?? "") ? segments.pop() : undefined;
  const gap = segments.includes("**") ? segments.indexOf("**") : segments.length;
  const numbers = segments.filter((segment) => segment !== "**");
  if (numbers.length > 3 || !numbers.every((segment) => /^[\d*?[\]{},.!-]+$/.test(segment))) return undefined;
  return [...numbers.toSpliced(gap, 0, ...Array<string>(3 - numbers.length).fill("*")), leaf ?? "*"];
}

/** Reads what follows `log:///`. */
export function rowPattern(path: string): Result<RowPattern> {
  const slots = slotsOf(path);
  if (!slots) {
    return fail(400, "bad-log-address", `log:///${path} is not a place in the log.`, {
      recovery:
        "Write log:///1/2/3 for a row, log:///1/2 for a turn, log:///1/[2-9] for turns or log:///**/READ by kind.",
    });
  }
  const costly = slots.map((slot) => checkGlob(slot, { dot: true, nocase: true })).find(({ ok }) => !ok);
  if (costly && !costly.ok) return costly;
  const [loop = "", turn = "", sequence = "", leaf = ""] = slots;
  const [loops, turns, sequences] = [numbersIn(loop), numbersIn(turn), numbersIn(sequence)];
  const isKind = leaf === "*" ? undefined : leafTest(leaf);
  return ok({
    matches: (row) =>
      (isKind?.(row.op) ?? true) && loops.has(row.loop) && turns.has(row.turn) && sequences.has(row.sequence),
    exact: [loop, turn, sequence].every((segment) => /^\d+$/.test(segment)),
    loops,
    turns,
    sequences,
    isKind,
  });
}

/** The rows that a `log:///` path selects. Retired ones are gone. A sweep can be kept to the rows in the packet. */
export function selectRows(log: Log, path: string, onlyShown = false): Result<{ exact: boolean; items: Item[] }> {
  const pattern = rowPattern(path);
  if (!pattern.ok) return pattern;
  const { matches, exact, loops, turns, sequences, isKind } = pattern.value;
  const sweepsByKind = isKind && turns.most === Infinity;
  const items = onlyShown && !exact ? log.shown : sweepsByKind ? log.ofKinds(isKind) : log.items;

  // Rows are in order, so naming some of them costs the same however long the log is.
  const startOf = (loop: number, turn: number, sequence: number): number =>
    bisect(items.length, (index) => {
      const row = items[index]?.row;
      return !row || (row.loop - loop || row.turn - turn || row.sequence - sequence) >= 0;
    });
  const candidates = items.slice(
    startOf(loops.least, turns.least, sequences.least),
    startOf(loops.most, turns.most, sequences.most + 1),
  );
  return ok({ exact, items: candidates.filter(({ row, place }) => place !== "retired" && matches(row)) });
}
