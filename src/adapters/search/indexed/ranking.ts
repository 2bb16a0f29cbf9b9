import { addHit, byKey, onPage, totalsOf } from "../../../core/operations/matching.ts";
import type { Found, Hit, Totals } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import { type Scores, spansAt } from "./chunks.ts";
import { type Holding, hitOf, isPlainFile } from "./holdings.ts";
import { listingsAt } from "./listings.ts";
import type { IndexRequest } from "./request.ts";

/** Files and sources that are ranked among themselves. Those that have a score are hits. */
export interface Tier {
  held: Holding[];
  scores: Scores;
}

interface Scored {
  holding: Holding;
  chunk: number;
  cost: number;
}

const byRank = (a: Scored, b: Scored): number => a.cost - b.cost || a.chunk - b.chunk || byKey(a.holding, b.holding);

/** The best `count` in order, without sorting the rest. Every hit is added to `totals`. */
function leading({ held, scores }: Tier, count: number, totals: Totals): Scored[] {
  let best: Scored[] = [];
  let worst = Number.POSITIVE_INFINITY;
  for (const holding of held) {
    const score = scores.get(holding.content);
    if (!score) continue;
    addHit(totals, 1, holding.size);
    if (score.cost > worst || best.push({ holding, chunk: score.chunk, cost: score.cost }) < 2 * count) continue;
    best = best.sort(byRank).slice(0, count);
    worst = best.at(-1)?.cost ?? worst;
  }
  return best.sort(byRank).slice(0, count);
}

/** The request's page of hits, or else all of them. Each tier follows the one before. */
export async function rankedHits(
  database: Connection,
  { page }: IndexRequest,
  tiers: Tier[],
): Promise<Omit<Found, "skipped">> {
  const ranks = page ?? [1, Number.POSITIVE_INFINITY];
  const totals = totalsOf([]);
  const shown = onPage(
    tiers.flatMap((tier) => leading(tier, ranks[1], totals)),
    ranks,
  );
  const chunks = shown.map(({ chunk }) => chunk);
  const spans = await spansAt(database, chunks);
  const listings = page && (await listingsAt(database, chunks));
  const hits = shown.flatMap(({ holding, chunk }): Hit | [] => {
    const span = spans.get(chunk);
    // Another process has just removed it, and the query will be run again.
    if (!span) return [];
    return hitOf(holding, [span], isPlainFile(holding) ? listings?.get(chunk) : undefined);
  });
  return page ? { hits, totals } : { hits };
}
