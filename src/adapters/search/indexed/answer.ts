import { unwrap } from "../../../core/contracts/result.ts";
import { isReadToList } from "../../../core/operations/catalog.ts";
import { byKey, onPage, totalsOf } from "../../../core/operations/matching.ts";
import type { Found } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import type { Shelf } from "../scan/shelf.ts";
import type { Catalog } from "./catalog.ts";
import { firstChunkOf } from "./chunks.ts";
import type { Facet } from "./facet.ts";
import { type Holding, type Holdings, hitOf, holdingsOf, isPlainFile, type Selection } from "./holdings.ts";
import { listingsAt } from "./listings.ts";
import { rankedHits, type Tier } from "./ranking.ts";
import { type IndexHost, type IndexRequest, relationOf } from "./request.ts";
import { definersOf, matchesAt, relate, type Spans, SYMBOLS } from "./symbols.ts";
import { rankByVector, vectorsFacet } from "./vectors.ts";
import { rankByWords, WORDS } from "./words.ts";

export interface Inquiry {
  request: IndexRequest;
  selection: Selection;
  database: Connection;
  catalog: Catalog;
  shelf: Shelf;
  host: IndexHost;
}

function holdings({ catalog, shelf, host }: Inquiry, facet: Facet, selection: Selection): Promise<Holdings> {
  const report = async (indexed: number, total: number): Promise<void> => unwrap(await host.report(indexed, total));
  return holdingsOf({ catalog, facet, shelf, report }, selection);
}

/** What `~` has found. */
interface Ranking {
  tiers: Tier[];
  skipped: string[];
}

async function byWords(inquiry: Inquiry, selection: Selection, text: string): Promise<Ranking> {
  const { catalog, database } = inquiry;
  // Ranked while other workers take the stamps, and again if the index turns out to have been behind.
  const edition = await catalog.edition();
  const early = await rankByWords(database, edition, text);
  const { held, left } = await holdings(inquiry, WORDS, selection);
  const now = await catalog.edition();
  const scores = now === edition ? early : await rankByWords(database, now, text);
  return { tiers: [{ held, scores }], skipped: left };
}

/** Texts too long to embed have no similarity, so they follow the rest by their words, unless one is demanded. */
async function byMeaning(
  inquiry: Inquiry,
  { model, maxBytes }: NonNullable<IndexRequest["embedder"]>,
  text: string,
): Promise<Ranking> {
  const { request, selection, database, host } = inquiry;
  const embed = async (texts: string[]): Promise<number[][]> => unwrap(await host.embed(texts));
  const [vector = []] = await embed([text]);
  const { held, left } = await holdings(inquiry, vectorsFacet(`${vector.length} ${model}`, maxBytes, embed), selection);
  const scores = await rankByVector(database, vector, new Set(held.map(({ content }) => content)));
  const least = request.threshold ?? Number.NEGATIVE_INFINITY;
  const similar = { held, scores: new Map([...scores].filter(([, { cost }]) => 1 - cost >= least)) };
  if (request.threshold !== undefined || left.length === 0) return { tiers: [similar], skipped: left };

  const rest = new Set(left);
  const paths = selection.paths.filter((path) => rest.has(path));
  const stamps = async (): Promise<number[]> =>
    Array.from(await selection.stamps()).filter((_, at) => rest.has(selection.paths[at] ?? ""));
  const texts = selection.texts.filter(({ key }) => rest.has(key));
  const worded = await byWords(inquiry, { ...selection, paths, stamps, texts }, text);
  return { tiers: [similar, ...worded.tiers], skipped: worded.skipped };
}

/** The places that a relation leads to, among what the selection holds now. */
async function placesOf(inquiry: Inquiry): Promise<Holdings & { places: Map<number, Spans> }> {
  const { request, selection, database, catalog } = inquiry;
  const relation = relationOf(request.matcher.raw);
  // Looked up while other workers take the stamps, and again if the index was behind or a definition is out of sight.
  const edition = await catalog.edition();
  const assumed = await definersOf(database, relation);
  const early = await relate(database, relation, assumed);
  const { held, left } = await holdings(inquiry, SYMBOLS, selection);
  const definers = (await catalog.edition()) === edition ? assumed : await definersOf(database, relation);
  const unseen = new Set(definers.map(([content]) => content));
  for (const { content } of held) unseen.delete(content);
  if (definers === assumed && unseen.size === 0) return { held, left, places: early };
  const visible = definers.filter(([content]) => !unseen.has(content));
  return { held, left, places: await relate(database, relation, visible) };
}

async function bySymbol(inquiry: Inquiry): Promise<Found> {
  const { request, selection, database } = inquiry;
  const { held, left, places } = await placesOf(inquiry);
  const unselected = new Set(selection.paths.slice(request.selected));
  const skipped = left.filter((key) => !unselected.has(key));
  const holders = held.filter(({ key, content }) => places.has(content) && !unselected.has(key));
  const spansIn = ({ content }: Holding): Spans => places.get(content) ?? [];
  if (!request.page) return { hits: holders.map((each) => hitOf(each, matchesAt(spansIn(each)))), skipped };

  const shown = onPage(holders.sort(byKey), request.page);
  const listings = await listingsAt(
    database,
    shown.map(({ content }) => firstChunkOf(content)),
  );
  const hits = shown.map((each) => {
    const spans = spansIn(each);
    // A sole match is pointed at, which takes the text.
    const isListed = spans.length > 1 && isReadToList(each.size, false) && isPlainFile(each);
    return hitOf(each, matchesAt(spans), isListed ? listings.get(firstChunkOf(each.content)) : undefined);
  });
  const totals = totalsOf(holders.map((each) => ({ count: spansIn(each).length, length: each.size })));
  return { hits, totals, skipped };
}

export async function answer(inquiry: Inquiry): Promise<Found> {
  const { matcher, embedder } = inquiry.request;
  if (matcher.dialect === "graph") return bySymbol(inquiry);
  const text = matcher.raw.slice(1).trim();
  if (text === "") return { hits: [], skipped: [] };
  const ranking = embedder ? byMeaning(inquiry, embedder, text) : byWords(inquiry, inquiry.selection, text);
  const { tiers, skipped } = await ranking;
  return { ...(await rankedHits(inquiry.database, inquiry.request, tiers)), skipped };
}
