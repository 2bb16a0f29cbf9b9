import { isReadToList } from "../../core/operations/catalog.ts";
import { byKey, onPage } from "../../core/operations/matching.ts";
import type { Found, Hit, Query } from "../../core/ports/search.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import { limitOf } from "./options.ts";
import { hasOneChannel } from "./scan/texts.ts";
import type { Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";
import { INLINE_LENGTH, MAX_LANES } from "./workers.ts";

/** Opening a file costs about as much as reading this much of it. */
const OPENING_BYTES = 8192;

/** The largest first, each to the lane that has least. */
function shareOut(hits: Hit[]): Hit[][] {
  const lanes = Array.from({ length: Math.min(MAX_LANES, hits.length) }, () => ({ hits: [] as Hit[], bytes: 0 }));
  for (const hit of hits.toSorted((a, b) => b.length - a.length)) {
    const lane = lanes.reduce((least, each) => (each.bytes < least.bytes ? each : least));
    lane.hits.push(hit);
    lane.bytes += hit.length + OPENING_BYTES;
  }
  return lanes.map((lane) => lane.hits);
}

/** Gives the files on a query's page their listings, if reading them is worth sharing among workers. */
export async function listPage(workers: Pool<WorkerApi>, root: string, query: Query, found: Found): Promise<void> {
  const { matcher, page, corpus, timeoutMs, signal } = query;
  if (!page) return;
  const texts = new Set(corpus.texts.map(({ key }) => key));
  const shown = found.totals ? found.hits : onPage(found.hits.sort(byKey), page);
  const unlisted = shown.filter(
    (hit) =>
      !hit.listing &&
      hit.realPath === undefined &&
      !texts.has(hit.key) &&
      hasOneChannel(mimetypeOf(hit.key)) &&
      isReadToList(hit.length, hit.count === 1),
  );
  if (unlisted.reduce((sum, { length }) => sum + length, 0) <= INLINE_LENGTH) return;
  await Promise.all(
    shareOut(unlisted).map(async (hits) => {
      const listed = await workers.run((worker) => worker.list(matcher, root, hits, limitOf(timeoutMs)), signal);
      if (listed.ok) for (const [at, hit] of hits.entries()) hit.listing = listed.value[at];
    }),
  );
}
