import type { Connection } from "../../storage/connection.ts";
import { addChunks, bestChunks, chunksOf, FIRST_CHUNK, MAX_CHUNKED_BYTES, type Scores } from "./chunks.ts";
import { sql } from "./database.ts";
import type { Facet } from "./facet.ts";
import { addListings } from "./listings.ts";

const WORD = /[\p{L}\p{M}\p{N}]+/gu;
/** Where an identifier's parts meet, and around each character of the scripts that use no spaces. */
const JOINT =
  /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=[\u3040-\u30ff\u3400-\u9fff])|(?=[\u3040-\u30ff\u3400-\u9fff])/u;
const PLAIN = /^[A-Z]?[a-z\d]*$|^[A-Z]*$/;
/** A longer run of ASCII letters and digits is encoded data. */
const NOISE = /^[A-Za-z\d]{65}/;

const MAX_QUERY_WORDS = 64;
const FILLERS = new Set(
  "a an and are as at be by do does for how in is it not of on or that the this to we what when where which with".split(
    " ",
  ),
);

/** Each word, and after a compound its parts, so that `retryDelay` is found by itself and by `retry delay`. */
function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const word of text.match(WORD) ?? []) {
    if (word.length > 64 && NOISE.test(word)) continue;
    words.push(word);
    const parts = PLAIN.test(word) ? [] : word.split(JOINT);
    if (parts.length > 1) for (const part of parts) words.push(part);
  }
  return words;
}

export const WORDS: Facet = {
  name: "words",
  maxBytes: MAX_CHUNKED_BYTES,
  batchBytes: 2 << 20,
  derive: async (sources) =>
    sources.map((source) => {
      const { text } = source;
      const chunks = chunksOf(text);
      const words = JSON.stringify(chunks.map(({ start, end }) => wordsOf(text.slice(start, end)).join(" ")));
      return [
        addChunks(chunks),
        addListings(source, chunks),
        sql(`INSERT INTO words (rowid, text) SELECT ${FIRST_CHUNK} + key, value FROM json_each(?)`, words),
      ];
    }),
};

/** Ranks by BM25 the contents that have any of the words. Only quoted letters and digits reach the query. */
export async function rankByWords(database: Connection, text: string): Promise<Scores> {
  const all = [...new Set(wordsOf(text).map((word) => word.toLowerCase()))];
  const telling = all.filter((word) => !FILLERS.has(word));
  const words = (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_WORDS);
  if (words.length === 0) return new Map();
  const query = words.map((word) => `"${word}"`).join(" OR ");
  return bestChunks(database, "SELECT rowid AS id, bm25(words) AS cost FROM words WHERE words MATCH ?", query);
}
