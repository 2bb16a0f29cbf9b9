import { unwrap } from "../../../core/contracts/result.ts";
import type { Found, Hit, Match } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import type { Shelf } from "../scan/shelf.ts";
import type { Catalog } from "./catalog.ts";
import { contentOf, type Ranked } from "./chunks.ts";
import type { Facet } from "./facet.ts";
import { type Holding, type Holdings, holdingsOf, type Selection } from "./holdings.ts";
import { listingsAt } from "./listings.ts";
import { type IndexHost, type IndexRequest, relationOf } from "./request.ts";
import { relate, SYMBOLS } from "./symbols.ts";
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

/** The holders of each of some contents, in the order of their keys. */
function holdersOf(contents: Iterable<number>, held: Holding[]): Map<number, Holding[]> {
  const holders = new Map<number, Holding[]>();
  for (const content of contents) holders.set(content, []);
  for (const holding of held) holders.get(holding.content)?.push(holding);
  for (const copies of holders.values()) if (copies.length > 1) copies.sort((a, b) => (a.key < b.key ? -1 : 1));
  return holders;
}

const hitOf = ({ key, realPath, length }: Holding, matches: Match[]): Hit =>
  realPath === undefined
    ? { key, length, count: matches.length, matches }
    : { key, realPath, length, count: matches.length, matches };

/** Best first. The files on the request's page get their listings. */
async function rankedHits({ request, database }: Inquiry, ranked: Ranked[], held: Holding[]): Promise<Hit[]> {
  const holders = holdersOf(
    ranked.map(([chunk]) => contentOf(chunk)),
    held,
  );
  const [first, last] = request.page ?? [1, 0];
  const texts = new Set(request.texts.map(({ key }) => key));
  const hits: Hit[] = [];
  const listed = new Map<Hit, number>();
  for (const [chunk, start, end] of ranked) {
    for (const holding of holders.get(contentOf(chunk)) ?? []) {
      const hit = hitOf(holding, [{ start, end }]);
      const rank = hits.push(hit);
      if (rank >= first && rank <= last && hit.realPath === undefined && !texts.has(hit.key)) listed.set(hit, chunk);
    }
  }
  const listings = await listingsAt(database, [...listed.values()]);
  for (const [hit, chunk] of listed) hit.listing = listings.get(chunk);
  return hits;
}

async function byWords(inquiry: Inquiry, selection: Selection, text: string): Promise<Found> {
  const { catalog, database } = inquiry;
  // Ranked while other workers take the stamps, and again if the index turns out to have been behind.
  const edition = await catalog.edition();
  const early = await rankByWords(database, text);
  const { held, left } = await holdings(inquiry, WORDS, selection);
  const ranked = (await catalog.edition()) === edition ? early : await rankByWords(database, text);
  return { hits: await rankedHits(inquiry, ranked, held), skipped: left };
}

/** Texts too long to embed have no similarity, so they follow the rest by their words, unless one is demanded. */
async function byMeaning(
  inquiry: Inquiry,
  { model, maxBytes }: NonNullable<IndexRequest["embedder"]>,
  text: string,
): Promise<Found> {
  const { request, selection, database, host } = inquiry;
  const embed = async (texts: string[]): Promise<number[][]> => unwrap(await host.embed(texts));
  const [vector = []] = await embed([text]);
  const { held, left } = await holdings(inquiry, vectorsFacet(`${vector.length} ${model}`, maxBytes, embed), selection);
  const ranked = await rankByVector(database, vector, new Set(held.map(({ content }) => content)));
  const least = request.threshold ?? Number.NEGATIVE_INFINITY;
  const similar = ranked.filter(([, , , distance]) => 1 - distance >= least);
  const hits = await rankedHits(inquiry, similar, held);
  if (request.threshold !== undefined || left.length === 0) return { hits, skipped: left };

  const rest = new Set(left);
  const paths = selection.paths.filter((path) => rest.has(path));
  const stamps = async (): Promise<number[]> =>
    Array.from(await selection.stamps()).filter((_, at) => rest.has(selection.paths[at] ?? ""));
  const texts = selection.texts.filter(({ key }) => rest.has(key));
  const worded = await byWords(inquiry, { ...selection, paths, stamps, texts }, text);
  return { hits: [...hits, ...worded.hits], skipped: worded.skipped };
}

async function bySymbol(inquiry: Inquiry): Promise<Found> {
  const { request, selection, database } = inquiry;
  const { held, left } = await holdings(inquiry, SYMBOLS, selection);
  const answer = await relate(database, relationOf(request.matcher.raw), new Set(held.map(({ content }) => content)));
  const holders = holdersOf(answer.keys(), held);
  const hits = [...answer].flatMap(
    ([content, matches]) => holders.get(content)?.map((each) => hitOf(each, matches)) ?? [],
  );
  const unselected = new Set(selection.paths.slice(request.selected));
  return { hits: hits.filter(({ key }) => !unselected.has(key)), skipped: left.filter((key) => !unselected.has(key)) };
}

export async function answer(inquiry: Inquiry): Promise<Found> {
  const { matcher, embedder } = inquiry.request;
  if (matcher.dialect === "graph") return bySymbol(inquiry);
  const text = matcher.raw.slice(1).trim();
  if (text === "") return { hits: [], skipped: [] };
  return embedder ? byMeaning(inquiry, embedder, text) : byWords(inquiry, inquiry.selection, text);
}
