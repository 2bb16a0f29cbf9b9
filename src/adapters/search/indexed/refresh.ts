import { createHash } from "node:crypto";
import type { InStatement } from "@libsql/client/sqlite3";
import type { Source } from "../../../core/ports/search.ts";
import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import type { Entry, Shelf } from "../scan/shelf.ts";
import { bytesOf, textIn } from "../scan/texts.ts";
import { BINARY, type Catalog, type Filed, UNINDEXABLE } from "./catalog.ts";
import type { Facet } from "./facet.ts";

export interface Refresh {
  catalog: Catalog;
  facet: Facet;
  shelf: Shelf;
  /** Throws if the query has been cancelled. */
  report(indexed: number, total: number): Promise<void>;
}

/** Something to index. Until it is indexed, its `content` says why it has none. */
export interface Item extends Omit<Filed, "key"> {
  origin: Entry | Source;
  hash?: string;
}

const MAX_BATCH_ITEMS = 256;
/** Their rows are copied several times on the way to the database. */
const SETTLED_AT_ONCE = 2000;

const hashOf = (mimetype: string, content: string | Uint8Array): string =>
  createHash("sha256").update(`${mimetype}\0`).update(content).digest("base64url").slice(0, 24);

export const itemOf = (origin: Entry | Source): Item =>
  "text" in origin
    ? { origin, stamp: undefined, size: origin.text.length, content: UNINDEXABLE }
    : { origin, stamp: origin.stamp, size: origin.size, content: UNINDEXABLE };

/** Sets the item's hash from what it holds now, and returns a way to its text. */
async function load(shelf: Shelf, item: Item): Promise<(() => Promise<Source>) | undefined> {
  const { origin } = item;
  if ("text" in origin) {
    item.hash = hashOf(origin.mimetype, origin.text);
    return async () => origin;
  }
  const mimetype = mimetypeOf(origin.path);
  try {
    const bytes = await bytesOf(shelf, origin);
    item.hash = bytes && hashOf(mimetype, bytes);
    if (!bytes) item.content = BINARY;
    return bytes && (async () => ({ key: origin.path, mimetype, text: await textIn(mimetype, bytes) }));
  } catch {
    // With no stamp, it is tried again by the next query.
    Object.assign(item, { hash: undefined, stamp: undefined });
    return undefined;
  }
}

/** Gives each item the content that has its hash, and records the files among them. Returns those that have none. */
async function settle({ catalog, facet }: Refresh, items: Item[], isFinal: boolean): Promise<Item[]> {
  const ids = await catalog.ids(
    facet.name,
    items.flatMap(({ hash }) => hash ?? []),
  );
  const known = await catalog.files(facet.name);
  const [missing, changed, texts]: [Item[], Filed[], number[]] = [[], [], []];
  for (const item of items) {
    const id = item.hash === undefined ? undefined : ids.get(item.hash);
    item.content = id ?? item.content;
    const { origin, stamp, size, content } = item;
    if (item.hash !== undefined && id === undefined && !isFinal) missing.push(item);
    else if ("text" in origin) texts.push(content);
    else if (known.get(origin.path)?.content !== content || known.get(origin.path)?.stamp !== stamp) {
      changed.push({ key: origin.path, stamp, size, content });
    }
  }
  await catalog.file(facet.name, changed);
  await catalog.keep(texts);
  return missing;
}

async function index(refresh: Refresh, batch: Item[]): Promise<void> {
  const { catalog, facet, shelf } = refresh;
  const sources = new Map<string, Source>();
  const indexed = await catalog.ids(
    facet.name,
    batch.flatMap(({ hash }) => hash ?? []),
  );
  for (const item of batch) {
    if (indexed.has(item.hash ?? "") || sources.has(item.hash ?? "")) continue;
    const source = await (await load(shelf, item))?.().catch(() => undefined);
    if (source && item.hash) sources.set(item.hash, source);
  }
  const derived = await facet.derive([...sources.values()]);
  const contents = [...sources.keys()].flatMap((hash, at): [string, InStatement[]][] =>
    derived[at] ? [[hash, derived[at]]] : [],
  );
  await catalog.add(facet.name, new Map(contents));
  await settle(refresh, batch, true);
}

/** Finds or makes the content of each item. Only texts that the index has never seen are indexed, or counted. */
export async function refreshItems(refresh: Refresh, items: Item[]): Promise<void> {
  const missing: Item[] = [];
  for (let from = 0; from < items.length; from += SETTLED_AT_ONCE) {
    const some = items.slice(from, from + SETTLED_AT_ONCE);
    for (const item of some) await load(refresh.shelf, item);
    missing.push(...(await settle(refresh, some, false)));
  }
  if (missing.length > 0) await refresh.report(0, missing.length);

  let [from, bytes] = [0, 0];
  for (const [at, { size }] of missing.entries()) {
    bytes += size;
    const to = at + 1;
    if (to < missing.length && to - from < MAX_BATCH_ITEMS && bytes < refresh.facet.batchBytes) continue;
    await index(refresh, missing.slice(from, to));
    await refresh.report(to, missing.length);
    [from, bytes] = [to, 0];
  }
}
