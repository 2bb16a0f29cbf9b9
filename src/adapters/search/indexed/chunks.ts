import type { InStatement } from "@libsql/client/sqlite3";
import type { Match } from "../../../core/ports/search.ts";
import { boundary } from "../../../core/text/characters.ts";
import type { Connection } from "../../storage/connection.ts";
import { select, sql } from "./database.ts";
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

export const firstChunkOf = (content: number): number => content * (1 << CHUNK_BITS);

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
