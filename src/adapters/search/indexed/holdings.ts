import type { Hit, Listing, Match, Source } from "../../../core/ports/search.ts";
import type { Entry } from "../scan/shelf.ts";
import { isBinaryFile } from "../scan/texts.ts";
import { type Filed, UNINDEXABLE } from "./catalog.ts";
import { type Item, itemOf, type Refresh, refreshItems } from "./refresh.ts";

export interface Selection {
  paths: readonly string[];
  /** The stamp that each path had when the query began, or NaN. */
  stamps(): Promise<ArrayLike<number>>;
  texts: readonly Source[];
  maxFileBytes: number;
  isMember(path: string): boolean;
}

/** A file or a source, and the content that it has now. */
export interface Holding extends Omit<Filed, "stamp"> {
  /** Set when links lead the path elsewhere. */
  realPath?: string;
  isSource?: boolean;
}

export const hitOf = ({ key, realPath, size }: Holding, matches: Match[], listing?: Listing): Hit => ({
  key,
  ...(realPath !== undefined && { realPath }),
  length: size,
  count: matches.length,
  matches,
  ...(listing && { listing }),
});

/** Only such a holding can be listed from the index. */
export const isPlainFile = ({ realPath, isSource }: Holding): boolean => realPath === undefined && !isSource;

export interface Holdings {
  held: Holding[];
  /** Keys that are too large for the facet, or that it could not index. */
  left: string[];
}

/**
 * The file whose text stands for each path. A link is never indexed: it shares the entry of the file that it leads to
 * if that is a member, and otherwise has none.
 */
async function resolve({ shelf }: Refresh, paths: string[], { isMember }: Selection): Promise<Map<string, Entry>> {
  const resolved = new Map<string, Entry>();
  for (const entry of await shelf.entries(paths)) {
    const real = entry?.realPath !== undefined && isMember(entry.realPath) ? await shelf.entry(entry.realPath) : entry;
    if (entry && real && real.realPath === undefined) resolved.set(entry.path, real);
  }
  return resolved;
}

/** Brings a facet up to date with a selection. A file whose stamp has not changed is not read. */
export async function holdingsOf(refresh: Refresh, selection: Selection): Promise<Holdings> {
  const { catalog, facet, shelf } = refresh;
  const { paths, texts } = selection;
  const maxBytes = Math.min(facet.maxBytes, selection.maxFileBytes);
  const known = await catalog.files(facet.name);
  const recorded = await catalog.filesAt(facet.name, paths);
  const stamps = await selection.stamps();
  const holdings: Holdings = { held: [], left: [] };

  function hold(holding: Holding): void {
    if (holding.content === UNINDEXABLE) holdings.left.push(holding.key);
    else if (holding.content > 0) holdings.held.push(holding);
  }

  const doubtful = paths.filter((_, at) => {
    const filed = recorded[at];
    if (!filed || filed.stamp !== (stamps[at] ?? Number.NaN) || filed.size > maxBytes) return true;
    hold(filed);
    return false;
  });
  const before = doubtful.map((path) => known.get(path)?.content);

  const resolved = await resolve(refresh, doubtful, selection);
  const items: { key: string; item: Item }[] = [];
  for (const [path, entry] of resolved) {
    if (entry.size <= maxBytes) items.push({ key: path, item: itemOf(entry) });
    else if (!(await isBinaryFile(shelf, entry).catch(() => false))) holdings.left.push(path);
  }
  for (const source of texts) {
    if (Buffer.byteLength(source.text) > facet.maxBytes) holdings.left.push(source.key);
    else items.push({ key: source.key, item: itemOf(source) });
  }
  await refreshItems(
    refresh,
    items.map(({ item }) => item),
  );

  for (const { key, item } of items) {
    const link = "path" in item.origin && item.origin.path !== key ? { realPath: item.origin.path } : {};
    hold({ key, ...link, isSource: "text" in item.origin, size: item.size, content: item.content });
  }

  const gone = new Set(doubtful.filter((path) => known.has(path) && resolved.get(path)?.path !== path));
  if (gone.size > 0) await catalog.sweep((path) => gone.has(path));
  else if (doubtful.some((path, at) => before[at] !== undefined && before[at] !== known.get(path)?.content))
    await catalog.sweep();
  return holdings;
}
