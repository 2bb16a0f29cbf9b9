import { unwrap } from "../../../core/contracts/result.ts";
import type { Found, Hit } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import type { Shelf } from "../scan/shelf.ts";
import type { Catalog } from "./catalog.ts";
import type { Ranked } from "./chunks.ts";
import type { Answer, Facet } from "./facet.ts";
import { type Holding, type Holdings, holdingsOf, type Selection } from "./holdings.ts";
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

/** In the answer's order. Copies of one text are in the order of their keys. */
function hitsOf(answer: Answer, held: Holding[]): Hit[] {
  const ranks = new Map([...answer.keys()].map((content, rank) => [content, rank]));
  return held
    .filter(({ content }) => answer.has(content))
    .sort((a, b) => (ranks.get(a.content) ?? 0) - (ranks.get(b.content) ?? 0) || (a.key < b.key ? -1 : 1))
    .map(({ content, ...hit }) => {
      const matches = answer.get(content) ?? [];
      return { ...hit, count: matches.length, matches };
    });
}

const answerOf = (ranked: Ranked[]): Answer =>
  new Map(ranked.map(([content, start, end]) => [content, [{ start, end }]]));

async function byWords(inquiry: Inquiry, selection: Selection, text: string): Promise<Found> {
  const { held, left } = await holdings(inquiry, WORDS, selection);
  return { hits: hitsOf(answerOf(await rankByWords(inquiry.database, text)), held), skipped: left };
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
  const hits = hitsOf(answerOf(ranked.filter(([, , , distance]) => 1 - distance >= least)), held);
  if (request.threshold !== undefined || left.length === 0) return { hits, skipped: left };

  const rest = new Set(left);
  const paths = selection.paths.filter((path) => rest.has(path));
  const stamps = Array.from(selection.stamps).filter((_, at) => rest.has(selection.paths[at] ?? ""));
  const texts = selection.texts.filter(({ key }) => rest.has(key));
  const worded = await byWords(inquiry, { ...selection, paths, stamps, texts }, text);
  return { hits: [...hits, ...worded.hits], skipped: worded.skipped };
}

async function bySymbol(inquiry: Inquiry): Promise<Found> {
  const { request, selection, database } = inquiry;
  const { held, left } = await holdings(inquiry, SYMBOLS, selection);
  const answer = await relate(database, relationOf(request.matcher.raw), new Set(held.map(({ content }) => content)));
  const unselected = new Set(selection.paths.slice(request.selected));
  return {
    hits: hitsOf(answer, held).filter(({ key }) => !unselected.has(key)),
    skipped: left.filter((key) => !unselected.has(key)),
  };
}

export async function answer(inquiry: Inquiry): Promise<Found> {
  const { matcher, embedder } = inquiry.request;
  if (matcher.dialect === "graph") return bySymbol(inquiry);
  const text = matcher.raw.slice(1).trim();
  if (text === "") return { hits: [], skipped: [] };
  return embedder ? byMeaning(inquiry, embedder, text) : byWords(inquiry, inquiry.selection, text);
}
