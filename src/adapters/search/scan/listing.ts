import { listingsOf } from "../../../core/operations/catalog.ts";
import type { Hit, Listing, Match, Source } from "../../../core/ports/search.ts";
import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import type { Shelf } from "./shelf.ts";
import { locate, type Terms } from "./tally.ts";
import { bytesOf, textIn } from "./texts.ts";

async function textOf(shelf: Shelf, { key, length }: Hit): Promise<string | undefined> {
  const entry = await shelf.entry(key);
  const bytes = entry?.size === length && entry.realPath === undefined ? await bytesOf(shelf, entry) : undefined;
  return bytes && textIn(mimetypeOf(key), bytes);
}

async function firstIn(terms: Terms, source: Source): Promise<Match | undefined> {
  const found = await locate(terms, source);
  return found.ok ? found.value[0] : undefined;
}

/** Undefined if the file is no longer the one that was hit, or cannot be read. The core then looks for itself. */
export async function listingOf(terms: Terms, shelf: Shelf, hit: Hit): Promise<Listing | undefined> {
  const text = await textOf(shelf, hit).catch(() => undefined);
  if (text === undefined) return undefined;
  const source = { key: hit.key, mimetype: mimetypeOf(hit.key), text };
  const sole = hit.count === 1 ? (hit.matches?.[0] ?? (await firstIn(terms, source))) : undefined;
  return listingsOf(source, [sole])[0];
}
