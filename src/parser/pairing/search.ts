import { type Cost, compare, FREE } from "./cost.ts";
import { framePool } from "./frames.ts";
import type { Fence } from "./lines.ts";
import { advance, finish, type Reading, type Step } from "./moves.ts";
import type { Surroundings } from "./surroundings.ts";

/**
 * How many readings stay alive at one fence. Trying them all is cubic, so the more fences a text has, the fewer are
 * followed, and the work stays linear.
 */
const readingLimit = (fences: number): number => Math.max(4, Math.min(96, Math.floor(24_000 / fences)));

const START: Reading = { top: null, mustClose: false, cost: FREE, events: null };

export interface Choice extends Pick<Reading, "cost" | "events"> {
  /** It had to mend something, and a reading that was dropped unfinished might have done better. */
  unproven: boolean;
}

/**
 * The best reading of the fences. One that needs no repair wins, unless it gets there by letting a message run on
 * over operations; so text with nothing wrong is searched once, and never through the repairs.
 */
export function bestReading(fences: readonly Fence[], around: Surroundings): Choice {
  let dropped: Cost | undefined;
  const drop = ({ cost }: Reading): void => {
    if (!dropped || compare(cost, dropped) < 0) dropped = cost;
  };
  const complete = search(fences, around, "repairs", drop);
  const stands = complete && (complete.cost.supplied === 0 || complete.cost.hidden === 0);
  const { cost, events } = stands ? complete : (search(fences, around, "hidden", drop) ?? START);
  const unproven = cost.repairs + cost.unopened > 0 && dropped !== undefined && compare(dropped, cost) < 0;
  return { cost, events, unproven };
}

/** Carries every reading forward a fence at a time, each with its own stack, among those with no `barred` cost. */
function search(
  fences: readonly Fence[],
  around: Surroundings,
  barred: "repairs" | "hidden",
  drop: (reading: Reading) => void,
): Reading | undefined {
  const push = framePool();
  const limit = readingLimit(fences.length);
  // Both lists are written over at each fence: two new ones would be most of what a plain fence costs.
  const alive: Reading[] = [START];
  const offered: (Reading | undefined)[] = [];
  let offers = 0;
  const places: number[] = [];

  // Readings with one stack have one future, so only the cheapest is kept. The list stays in order of preference,
  // and a later reading displaces an earlier one only by costing less.
  const offer = (reading: Reading): void => {
    if (reading.cost[barred] > 0) return;
    const state = stateOf(reading);
    const place = places[state] ?? -1;
    const rival = place >= 0 && place < offers ? offered[place] : undefined;
    if (rival && stateOf(rival) === state) {
      if (compare(reading.cost, rival.cost) >= 0) return;
      offered[place] = undefined;
    }
    places[state] = offers;
    offered[offers++] = reading;
  };

  let index = 0;
  for (const fence of fences) {
    const step: Step = { fence, index: index++, around, push, offer };
    for (const reading of alive) advance(step, reading);
    let kept = 0;
    for (let place = 0; place < offers; place++) {
      const reading = offered[place];
      if (reading) alive[kept++] = reading;
    }
    if (kept < alive.length) alive.length = kept;
    offers = 0;
    if (alive.length === 0) return undefined;
    if (alive.length > limit) thin(alive, limit, drop);
  }

  let best: Reading | undefined;
  for (const reading of alive) {
    const ended = finish(reading, fences.length, around);
    if (ended && ended.cost[barred] === 0 && (!best || compare(ended.cost, best.cost) < 0)) best = ended;
  }
  return best;
}

const stateOf = ({ top, mustClose }: Reading): number => (top?.id ?? 0) * 2 + (mustClose ? 1 : 0);

/** How much of the text to come a reading depends on. At 2 or less it can end whatever follows. */
const debt = ({ top, mustClose }: Reading): number =>
  (top?.depth ?? 0) * 2 + (mustClose || top?.role === "after-closer" ? 1 : 0);

/** Drops the deepest readings, dearest first. The cheapest stays however deep it is: it may be a long, sound nest. */
function thin(readings: Reading[], limit: number, drop: (reading: Reading) => void): void {
  const cheapest = readings.reduce((best, each) => (compare(each.cost, best.cost) < 0 ? each : best));
  while (readings.length > limit) {
    const worst = readings.reduce((so, each) => {
      if (each === cheapest || so === cheapest) return each === cheapest ? so : each;
      return (debt(each) - debt(so) || compare(each.cost, so.cost)) >= 0 ? each : so;
    });
    drop(worst);
    readings.splice(readings.indexOf(worst), 1);
  }
}
