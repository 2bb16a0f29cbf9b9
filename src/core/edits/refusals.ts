import type { Mark, Scope } from "../../parser/index.ts";
import { isKind, type Problem, problem } from "../contracts/result.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { refused } from "../effects/review.ts";
import type { Draft } from "../journal/rows.ts";
import type { Resource } from "../resources/resource.ts";
import { ANCHOR_LENGTH } from "../text/anchors.ts";
import { asScope, each, type Interval, merge, subtract } from "../text/intervals.ts";
import { isEdge, lineMarks, readAnchor } from "../text/scope.ts";
import { firstPage, showBriefly } from "./show.ts";

/** How far from a line that has lost its anchor to look for one that has kept its own. */
const SEARCHED_NEIGHBOURS = 20;

export const overlapping = (address: string): Problem =>
  problem(409, "edits-overlap", `Two edits of ${address} in this turn touch the same text, so none was written.`, {
    recovery:
      "All of a turn's edits to a file refer to its text before the turn. Join those that overlap; <1,-1> must stand alone.",
  });

export const blocked = (address: string): Problem =>
  problem(424, "batch-failed", `Another edit of ${address} in this turn failed, so this one was not written either.`, {
    recovery: "Send it again with the other one corrected.",
  });

/** A line as a row showed it, at `place` among that row's lines. */
interface Sighting {
  row: { number: number; anchor: string }[];
  place: number;
}

/** The last that earlier turns showed of each line, both by its number and by its anchor. */
function sightingsOf(address: string, context: Context): Map<number | string, Sighting> {
  const sightings = new Map<number | string, Sighting>();
  for (const item of context.self.log.items.slice(0, openTurn(context).logStart)) {
    const { shows, body } = item.row;
    if (shows?.address !== address) continue;
    const row = [...each(body?.numbers ?? [])].map((number, place) => ({
      number,
      anchor: body?.anchors?.slice(place * ANCHOR_LENGTH, (place + 1) * ANCHOR_LENGTH) ?? "",
    }));
    for (const [place, { number, anchor }] of row.entries()) {
      sightings.set(number, { row, place }).set(anchor, { row, place });
    }
  }
  return sightings;
}

/** Where a line is now, going by the nearest of its neighbours that can still be found. */
function whereNow({ row, place }: Sighting, { lines }: Resource): number {
  const was = row[place]?.number ?? 1;
  for (let distance = 0; distance <= SEARCHED_NEIGHBOURS; distance++) {
    for (const near of [row[place - distance], row[place + distance]]) {
      const line = near && lines.anchors.find(near.anchor);
      if (near && typeof line === "number") return was + line - near.number;
    }
  }
  return was;
}

const isAboutLines = (cause: Problem): boolean =>
  ["stale-lines", "stale-anchor", "edit-collision"].some((kind) => isKind(cause, kind));

/** Makes the rows that refuse statements on a resource. Over coordinates they show its lines, so a retry needs no READ. */
export function refuser(
  current: Resource,
  context: Context,
): (statement: { draft: Draft; scope: Scope | null }, cause: Problem) => Draft {
  const { address, lines } = current;
  const reach = context.settings.receiptContext + context.settings.anchorContext;
  let sightings: Map<number | string, Sighting> | undefined;

  const meant = (mark: Mark): number | undefined => {
    const [name, offset] = typeof mark === "number" ? [mark, 0] : readAnchor(mark);
    sightings ??= sightingsOf(address, context);
    const sighting = sightings.get(name);
    const line = sighting ? whereNow(sighting, current) : typeof name === "number" ? name : lines.anchors.find(name);
    return typeof line === "number" ? line + offset : undefined;
  };
  const covered = (ends: (Mark | undefined)[]): Interval[] => {
    const numbers = ends.filter((end) => typeof end === "number");
    const within = numbers.map((line) => (line === -1 ? lines.count : Math.max(1, Math.min(line, lines.count))));
    return within.length > 0 && lines.count > 0 ? [[Math.min(...within), Math.max(...within)]] : [];
  };

  return ({ draft, scope }, cause) => {
    if (!scope || isEdge(scope) || !isAboutLines(cause)) return refused(draft, cause);
    // Both where the lines that were meant have gone, and what their numbers name now.
    const aims = merge([...covered(lineMarks(scope).map(meant)), ...covered(lineMarks(scope))]);
    const page = firstPage(current, merge(aims.map(([first, last]) => [first - reach, last + reach])), context);
    const { body, shows } = showBriefly(current, page, new Map(), context);
    const hasMore = subtract(aims, page).length > 0;
    const recovery = hasMore ? `READ ${aims.map(asScope).join(" and ")}, then write it again.` : cause.recovery;
    return { ...refused(draft, { ...cause, recovery }), body, shows };
  };
}
