import { unwrap } from "../../../core/contracts/result.ts";
import type { Connection } from "../../storage/connection.ts";
import { firstChunkOf, type Scores } from "./chunks.ts";
import { select, sql } from "./database.ts";
import { CHUNK_BITS, PLACE_BITS, TOKENIZER } from "./schema.ts";

// This is the formula of FTS5's own bm25(), which takes several times as long: it runs a query for each chunk's length.
const K1 = 1.2;
const B = 0.75;
/** The weight of a word that is in more than half of all chunks. */
const LEAST_RARITY = 1e-6;

const PLACES = 1 << PLACE_BITS;
const CONTENT_ROWS = PLACES << CHUNK_BITS;

/** Every chunk that has been indexed by its words, numbered from 0 in the order of their ids. */
interface Census {
  edition: number;
  /** The numbers of each content's chunks. */
  contents: Map<number, { from: number; to: number }>;
  /** For each chunk, the count at which a word gets half of what it can. It grows with the chunk's length. */
  halfway: Float64Array;
}

const censuses = new WeakMap<Connection, Census>();

async function censusOf(database: Connection, edition: number): Promise<Census> {
  const known = censuses.get(database);
  if (known?.edition === edition) return known;
  const rows = await select<[number, number[]]>(database, "content, json(lengths)", "FROM lengths");
  const contents: Census["contents"] = new Map();
  const all: number[] = [];
  for (const [content, lengths] of rows) {
    contents.set(content, { from: all.length, to: all.length + lengths.length });
    for (const length of lengths) all.push(length);
  }
  const mean = all.reduce((sum, length) => sum + length, 0) / all.length;
  const census = {
    edition,
    contents,
    halfway: new Float64Array(all).map((length) => K1 * (1 - B + (B * length) / mean)),
  };
  censuses.set(database, census);
  return census;
}

/** For each term, how many of the words come to it, and the row of each occurrence, as JSON in rising order. */
async function occurrencesOf(database: Connection, words: string[]): Promise<{ weight: number; rows: string }[]> {
  // Only a table can say what the tokenizer makes of a word.
  const results = await database.read([
    `CREATE VIRTUAL TABLE IF NOT EXISTS temp.asked USING fts5 (text, tokenize = ${TOKENIZER})`,
    "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab (asked, row)",
    sql("INSERT OR REPLACE INTO asked (rowid, text) VALUES (0, ?)", words.join(" ")),
    "SELECT cnt, (SELECT group_concat(doc) FROM occurrences WHERE occurrences.term = terms.term) FROM terms",
  ]);
  return (unwrap(results).at(-1)?.rows ?? []).map((row) => ({
    weight: Number(row[0]),
    rows: `[${row[1] ?? ""}]`,
  }));
}

/** Adds a term's count in each chunk to `counts`, and gives the chunks that have it. */
function tally({ contents }: Census, rows: number[], counts: Uint16Array): number[] {
  const having: number[] = [];
  let [firstRow, endRow] = [0, 0];
  let from: number | undefined;
  for (const row of rows) {
    if (row >= endRow) {
      const content = Math.floor(row / CONTENT_ROWS);
      firstRow = content * CONTENT_ROWS;
      endRow = firstRow + CONTENT_ROWS;
      from = contents.get(content)?.from;
    }
    // Another process has added it since the census.
    if (from === undefined) continue;
    const chunk = from + ((row - firstRow) >> PLACE_BITS);
    const before = counts[chunk] ?? 0;
    if (before === 0) having.push(chunk);
    counts[chunk] = before + (1 << ((row - firstRow) & (PLACES - 1)));
  }
  return having;
}

function addTerm(census: Census, rows: number[], weight: number, costs: Float64Array): void {
  const counts = new Uint16Array(costs.length);
  const having = tally(census, rows, counts);
  const rarity = Math.max(LEAST_RARITY, Math.log((costs.length - having.length + 0.5) / (having.length + 0.5)));
  for (const chunk of having) {
    const count = counts[chunk] ?? 0;
    costs[chunk] = (costs[chunk] ?? 0) - (weight * rarity * count * (K1 + 1)) / (count + (census.halfway[chunk] ?? 0));
  }
}

function bestOfEach({ contents }: Census, costs: Float64Array): Scores {
  const scores: Scores = new Map();
  contents.forEach(({ from, to }, content) => {
    let best = from;
    for (let chunk = from + 1; chunk < to; chunk++) if ((costs[chunk] ?? 0) < (costs[best] ?? 0)) best = chunk;
    const cost = costs[best] ?? 0;
    if (from < to && cost < 0) scores.set(content, { chunk: firstChunkOf(content) + best - from, cost });
  });
  return scores;
}

/** Scores the contents that have any of the words. */
export async function scoreByBm25(database: Connection, edition: number, words: string[]): Promise<Scores> {
  const census = await censusOf(database, edition);
  const costs = new Float64Array(census.halfway.length);
  for (const { weight, rows } of await occurrencesOf(database, words)) addTerm(census, JSON.parse(rows), weight, costs);
  return bestOfEach(census, costs);
}
