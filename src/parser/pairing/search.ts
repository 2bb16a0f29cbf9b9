import { compare, FREE } from "./cost.ts";
import { framePool } from "./frames.ts";
import type { Fence } from "./lines.ts";
import { advance, finish, type Reading, type Step } from "./moves.ts";
import type { Surroundings } from "./surroundings.ts";

/** When more readings than this are alive at one fence, they are thinned, which keeps the work linear. */
const MAX_READINGS = 48;
const KEEP_SHALLOWEST = 16;
const KEEP_CHEAPEST = 8;

const START: Reading = { top: null, mustClose: false, cost: FREE, events: null };

/**
 * The best reading of the fences. One that needs no repair wins, unless it gets there by letting a message run on
 * over operations; so text with nothing wrong is searched once, and never through the repairs.
 */
export function bestReading(fences: readonly Fence[], around: Surroundings): Reading {
  const complete = search(fences, around, "repairs");
  if (complete && (complete.cost.supplied === 0 || complete.cost.hidden === 0)) return complete;
  return search(fences, around, "hidden") ?? START;
}

/** Carries every reading forward a fence at a time, each with its own stack, among those with no `barred` cost. */
function search(fences: readonly Fence[], around: Surroundings, barred: "repairs" | "hidden"): Reading | undefined {
  const push = framePool();
  let alive: Reading[] = [START];
  let offered: (Reading | undefined)[] = [];
  const places: number[] = [];

  // Readings with one stack have one future, so only the cheapest is kept. The list stays in order of preference,
  // and a later reading displaces an earlier one only by costing less.
  const offer = (reading: Reading): void => {
    if (reading.cost[barred] > 0) return;
    const state = stateOf(reading);
    const place = places[state] ?? -1;
    const rival = place >= 0 ? offered[place] : undefined;
    if (rival && stateOf(rival) === state) {
      if (compare(reading.cost, rival.cost) >= 0) return;
      offered[place] = undefined;
    }
    places[state] = offered.push(reading) - 1;
  };

  for (const [index, fence] of fences.entries()) {
    const step: Step = { fence, index, around, push, offer };
    for (const reading of alive) advance(step, reading);
    alive = offered.filter((reading) => reading !== undefined);
    offered = [];
    if (alive.length === 0) return undefined;
    if (alive.length > MAX_READINGS) alive = thin(alive);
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

/** The cheapest readings may be so only because their blocks are still open; the shallowest are the way out. */
function thin(readings: Reading[]): Reading[] {
  const byCost = readings.toSorted((a, b) => compare(a.cost, b.cost));
  const byDebt = byCost.toSorted((a, b) => debt(a) - debt(b));
  const kept = new Set([...byCost.slice(0, KEEP_CHEAPEST), ...byDebt.slice(0, KEEP_SHALLOWEST)]);
  return readings.filter((reading) => kept.has(reading));
}
