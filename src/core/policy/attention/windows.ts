import { type AttentionTerms, DAYS } from "./budget.ts";
import { offsetAt, steadyUntil } from "./zone.ts";

/** Times are epoch milliseconds, and `Infinity` is never. */
export type Availability = { open: true; until: number } | { open: false; next: number };

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const WEEK = 7 * DAY;
const FIRST_MONDAY = 4 * DAY;

const inWeek = (time: number): number => ((time % WEEK) + WEEK) % WEEK;
const inDay = (time: string): number => (Number(time.slice(0, 2)) * 60 + Number(time.slice(3))) * MINUTE;

/** A wall-clock week, measured from Monday's midnight. Its `edges` are where it opens or closes. */
interface Week {
  covers(time: number): boolean;
  edges: number[];
}

function weekOf(hours: AttentionTerms["availability"]): Week {
  const spans = hours.flatMap(({ days = DAYS, from, to }) => {
    const length = inDay(to) - inDay(from) + (to < from ? DAY : 0);
    return days.map((day) => ({ start: DAYS.indexOf(day) * DAY + inDay(from), length }));
  });
  const covers = (time: number): boolean => spans.some(({ start, length }) => inWeek(time - start) < length);
  const ends = spans.flatMap(({ start, length }) => [start, start + length]);
  return { covers, edges: ends.filter((end) => covers(end) !== covers(end - 1)) };
}

/** Whether an instant is open, and a later one before which that cannot change. */
interface Stretch {
  open: boolean;
  end: number;
}

function weeklyStretch({ covers, edges }: Week, zone: string, at: number): Stretch {
  if (edges.length === 0) return { open: covers(0), end: Infinity };
  const wall = at + offsetAt(zone, at) - FIRST_MONDAY;
  const step = Math.min(DAY, ...edges.map((edge) => inWeek(edge - wall) || WEEK));
  return { open: covers(wall), end: steadyUntil(zone, at, at + step) };
}

/**
 * Whether the operator may be asked now, and when that changes. Hours follow the wall clock: a time that daylight saving
 * skips never comes, and one that it repeats comes twice.
 */
export function availability(terms: AttentionTerms, now: number): Availability {
  const week = weekOf(terms.availability);
  const overrides = terms.overrides.map((one) => ({ ...one, from: Date.parse(one.from), to: Date.parse(one.to) }));
  const overrideEdges = overrides.flatMap(({ from, to }) => [from, to]);

  function stretchAt(at: number): Stretch {
    const override = overrides.findLast(({ from, to }) => from <= at && at < to);
    const { open, end } = override
      ? { open: override.available, end: override.to }
      : weeklyStretch(week, terms["time-zone"], at);
    return { open, end: Math.min(end, ...overrideEdges.filter((edge) => edge > at)) };
  }

  let { open, end } = stretchAt(now);
  while (end !== Infinity) {
    const following = stretchAt(end);
    if (following.open !== open) break;
    end = following.end;
  }
  return open ? { open, until: end } : { open, next: end };
}
