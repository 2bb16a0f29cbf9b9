import { byKey, onPage, totalsOf } from "../../../core/operations/matching.ts";
import type { Found, Hit } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import { type Scores, spansAt } from "./chunks.ts";
import { type Holding, hitOf, isPlainFile } from "./holdings.ts";
import { listingsAt } from "./listings.ts";
import type { IndexRequest } from "./request.ts";

/** A file or source, with its best chunk. */
export interface Scored {
  holding: Holding;
  chunk: number;
  cost: number;
}

export function scoredAmong(held: Holding[], scores: Scores): Scored[] {
  const scored: Scored[] = [];
  for (const holding of held) {
    const score = scores.get(holding.content);
    if (score) scored.push({ holding, chunk: score.chunk, cost: score.cost });
  }
  return scored;
}

/** The best `count`, in order. Bare numbers sort several times faster, so they rule the rest out first. */
function leading(scored: Scored[], count: number): Scored[] {
  const worst = new Float64Array(scored.map(({ cost }) => cost)).sort()[count - 1] ?? Number.POSITIVE_INFINITY;
  return scored
    .filter(({ cost }) => cost <= worst)
    .sort((a, b) => a.cost - b.cost || a.chunk - b.chunk || byKey(a.holding, b.holding))
    .slice(0, count);
}

/** The request's page of hits, or else all of them. Each tier is ranked by itself, and follows the one before. */
export async function rankedHits(
  database: Connection,
  { page }: IndexRequest,
  tiers: Scored[][],
): Promise<Omit<Found, "skipped">> {
  const ranks = page ?? [1, Number.POSITIVE_INFINITY];
  const shown = onPage(
    tiers.flatMap((tier) => leading(tier, ranks[1])),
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
  if (!page) return { hits };
  const all = ([] as Scored[]).concat(...tiers);
  return { hits, totals: totalsOf(all.map(({ holding }) => ({ count: 1, length: holding.size }))) };
}
