import { unwrap } from "../../../core/contracts/result.ts";
import { byKey, onPage, totalsOf } from "../../../core/operations/matching.ts";
import type { Found, Hit } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import type { Shelf } from "../scan/shelf.ts";
import type { Catalog } from "./catalog.ts";
import type { Facet } from "./facet.ts";
import { type Holdings, hitOf, holdingsOf, type Selection } from "./holdings.ts";
import { rankedHits, type Scored, scoredAmong } from "./ranking.ts";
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

/** What `~` has found, in the tiers that `rankedHits` takes. */
interface Ranking {
  tiers: Scored[][];
  skipped: string[];
}

async function byWords(inquiry: Inquiry, selection: Selection, text: string): Promise<Ranking> {
  const { catalog, database } = inquiry;
  // Ranked while other workers take the stamps, and again if the index turns out to have been behind.
  const edition = await catalog.edition();
  const early = await rankByWords(database, text);
  const { held, left } = await holdings(inquiry, WORDS, selection);
  const scores = (await catalog.edition()) === edition ? early : await rankByWords(database, text);
  return { tiers: [scoredAmong(held, scores)], skipped: left };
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
  const similar = scoredAmong(held, scores).filter(({ cost }) => 1 - cost >= least);
  if (request.threshold !== undefined || left.length === 0) return { tiers: [similar], skipped: left };

  const rest = new Set(left);
  const paths = selection.paths.filter((path) => rest.has(path));
  const stamps = async (): Promise<number[]> =>
    Array.from(await selection.stamps()).filter((_, at) => rest.has(selection.paths[at] ?? ""));
  const texts = selection.texts.filter(({ key }) => rest.has(key));
  const worded = await byWords(inquiry, { ...selection, paths, stamps, texts }, text);
  return { tiers: [similar, ...worded.tiers], skipped: worded.skipped };
}

async function bySymbol(inquiry: Inquiry): Promise<Found> {
  const { request, selection, database } = inquiry;
  const { held, left } = await holdings(inquiry, SYMBOLS, selection);
  const answer = await relate(database, relationOf(request.matcher.raw), new Set(held.map(({ content }) => content)));
  const unselected = new Set(selection.paths.slice(request.selected));
  const hits: Hit[] = [];
  for (const holding of held) {
    const matches = answer.get(holding.content);
    if (matches && !unselected.has(holding.key)) hits.push(hitOf(holding, matches));
  }
  const skipped = left.filter((key) => !unselected.has(key));
  return request.page
    ? { hits: onPage(hits.sort(byKey), request.page), totals: totalsOf(hits), skipped }
    : { hits, skipped };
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
