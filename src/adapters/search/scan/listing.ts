import { listingsOf } from "../../../core/operations/catalog.ts";
import type { Hit, Listing, Match } from "../../../core/ports/search.ts";
import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import type { Shelf } from "./shelf.ts";
import { createTally, type Terms } from "./tally.ts";
import { bytesOf, textIn } from "./texts.ts";

async function textOf(shelf: Shelf, { key, length }: Hit): Promise<string | undefined> {
  const entry = await shelf.entry(key);
  const bytes = entry?.size === length && entry.realPath === undefined ? await bytesOf(shelf, entry) : undefined;
  return bytes && textIn(mimetypeOf(key), bytes);
}

/** A file that is no longer the one that was hit, or cannot be read, gets none. The core then looks for itself. */
export async function listingsFor(terms: Terms, shelf: Shelf, hits: Hit[]): Promise<(Listing | undefined)[]> {
  const listings: (Listing | undefined)[] = [];
  // A sole match has to be found again in the whole text, and a tally lets many texts share one time limit.
  const tally = createTally(terms);
  for (const [at, hit] of hits.entries()) {
    const { key, length, count, matches } = hit;
    const mimetype = mimetypeOf(key);
    let text = await textOf(shelf, hit).catch(() => undefined);
    const list = (found: Match[]): void => {
      if (text !== undefined) listings[at] = listingsOf({ key, mimetype, text }, [found[0]])[0];
      // The tally holds on to this function.
      text = undefined;
    };
    if (text === undefined) continue;
    if (count > 1) list([]);
    else if (matches) list(matches);
    else if (!(await tally.add({ key, mimetype, length, onMatches: list }, text)).ok) return listings;
  }
  await tally.finish();
  return listings;
}
