import type { InStatement } from "@libsql/client/sqlite3";
import type { Match } from "../../../core/ports/search.ts";
import { boundary } from "../../../core/text/characters.ts";
import type { Connection } from "../../storage/connection.ts";
import { select, selectColumns, sql } from "./database.ts";
import { CHUNK_BITS, NEW_CONTENT } from "./schema.ts";

const CHUNK_LENGTH = 1500;
/** Where to cut, best first: after an empty line, a line, or a word. */
const CUTS = [/^.*\n\r?\n/s, /^.*[\r\n]/s, /^.*[\s,;]/s];

/** Well within what `CHUNK_BITS` can number. */
export const MAX_CHUNKED_BYTES = 16 << 20;

function cutAfter(text: string, start: number): number {
  if (text.length - start <= CHUNK_LENGTH) return text.length;
  const from = start + CHUNK_LENGTH / 2;
  const tail = text.slice(from, start + CHUNK_LENGTH);
  for (const cut of CUTS) {
    const kept = cut.exec(tail)?.[0];
    if (kept) return from + kept.length;
  }
  return boundary(text, start + CHUNK_LENGTH);
}

/** The parts of a text that are ranked, without the blank lines around them. */
export function chunksOf(text: string): Match[] {
  const chunks: Match[] = [];
  for (let from = 0, to = 0; from < text.length; from = to) {
    to = cutAfter(text, from);
    const piece = text.slice(from, to);
    const [start, end] = [from + (/^\s*[\r\n]/.exec(piece)?.[0].length ?? 0), from + piece.trimEnd().length];
    if (end > start) chunks.push({ start, end });
  }
  return chunks;
}

/** Add a chunk's number to this for its id. */
export const FIRST_CHUNK = `(${NEW_CONTENT} << ${CHUNK_BITS})`;

export const addChunks = (chunks: Match[]): InStatement =>
  sql(
    `INSERT INTO chunks SELECT ${FIRST_CHUNK} + key, value ->> 'start', value ->> 'end' FROM json_each(?)`,
    JSON.stringify(chunks),
  );

/** Where each of some chunks is in its text. */
export async function spansAt(database: Connection, chunks: number[]): Promise<Map<number, Match>> {
  const rows = await select<[number, number, number]>(
    database,
    "id, start, end",
    "FROM chunks WHERE id IN (SELECT value FROM json_each(?))",
    JSON.stringify(chunks),
  );
  return new Map(rows.map(([id, start, end]) => [id, { start, end }]));
}

/** Each content's best chunk, by the content's id. A lower cost is better. */
export type Scores = Map<number, { chunk: number; cost: number }>;

/** Costs cross from the database as whole numbers, which are far quicker to write and to read. */
const COST_SCALE = 1e15;

/** `scoring` selects the `id` and `cost` of chunks, each content's in rising order. */
export async function bestChunks(
  database: Connection,
  scoring: string,
  ...args: (string | Uint8Array)[]
): Promise<Scores> {
  // The LIMIT keeps the scoring apart from the aggregate, inside which bm25() cannot run.
  const [chunks = [], costs = []] = await selectColumns(
    database,
    ["id", `CAST(cost * ${COST_SCALE} AS INTEGER)`],
    `FROM (${scoring} LIMIT -1) WHERE cost NOTNULL`,
    ...args,
  );
  const scores: Scores = new Map();
  chunks.forEach((chunk, at) => {
    const content = Math.floor(chunk / 2 ** CHUNK_BITS);
    const cost = (costs[at] ?? 0) / COST_SCALE;
    if (cost < (scores.get(content)?.cost ?? Number.POSITIVE_INFINITY)) scores.set(content, { chunk, cost });
  });
  return scores;
}
