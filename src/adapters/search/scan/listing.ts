import { listingsOf } from "../../../core/operations/catalog.ts";
import type { Hit, Listing } from "../../../core/ports/search.ts";
import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import type { Shelf } from "./shelf.ts";
import { locate, type Terms } from "./tally.ts";
import { bytesOf, textIn } from "./texts.ts";

async function textOf(shelf: Shelf, { key, length }: Hit): Promise<string | undefined> {
  const [entry] = await shelf.entries([key]);
  const bytes = entry?.size === length && entry.realPath === undefined ? await bytesOf(shelf, entry) : undefined;
  return bytes && textIn(mimetypeOf(key), bytes);
}

/** Undefined if the file is no longer the one that was hit, or cannot be read. The core then looks for itself. */
export async function listingOf(terms: Terms, shelf: Shelf, hit: Hit): Promise<Listing | undefined> {
  const text = await textOf(shelf, hit).catch(() => undefined);
  if (text === undefined) return undefined;
  const source = { key: hit.key, mimetype: mimetypeOf(hit.key), text };
  if (hit.count > 1 || hit.matches) return listingsOf(source, [hit.count > 1 ? undefined : hit.matches?.[0]])[0];
  const found = await locate(terms, source);
  return listingsOf(source, [found.ok ? found.value[0] : undefined])[0];
}
