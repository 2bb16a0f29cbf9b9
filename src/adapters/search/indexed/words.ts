import type { Connection } from "../../storage/connection.ts";
import { scoreByBm25 } from "./bm25.ts";
import { addChunks, chunksOf, FIRST_CHUNK, MAX_CHUNKED_BYTES, type Scores } from "./chunks.ts";
import { sql } from "./database.ts";
import type { Facet } from "./facet.ts";
import { addListings } from "./listings.ts";
import { NEW_CONTENT, PLACE_BITS } from "./schema.ts";

const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu;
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

/**
 * The words of a chunk by the binary digits of their counts: one that occurs five times is in places 0 and 2. A query
 * reads every occurrence of its words, and this leaves it half as many.
 */
function placesOf(words: string[]): string[] {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const places: string[] = [];
  for (const [word, count] of counts) {
    for (let place = 0; count >> place > 0; place++)
      places[place] = (places[place] ?? "") + ((count >> place) & 1 ? `${word} ` : "");
  }
  return places;
}

export const WORDS: Facet = {
  name: "words",
  maxBytes: MAX_CHUNKED_BYTES,
  batchBytes: 2 << 20,
  derive: async (sources) =>
    sources.map((source) => {
      const { text } = source;
      const chunks = chunksOf(text);
      const lengths: number[] = [];
      const rows = chunks.flatMap(({ start, end }, chunk) => {
        const words = wordsOf(text.slice(start, end));
        lengths.push(words.length);
        return placesOf(words).flatMap((some, place) => (some ? [[(chunk << PLACE_BITS) + place, some]] : []));
      });
      return [
        addChunks(chunks),
        addListings(source, chunks),
        sql(`INSERT INTO lengths VALUES (${NEW_CONTENT}, ?)`, JSON.stringify(lengths)),
        sql(
          `INSERT INTO words (rowid, text) SELECT (${FIRST_CHUNK} << ${PLACE_BITS}) + (value ->> 0), value ->> 1 FROM json_each(?)`,
          JSON.stringify(rows),
        ),
      ];
    }),
};

/** Ranks by BM25 the contents that have any of the words. `edition` is the catalog's, as last seen. */
export async function rankByWords(database: Connection, edition: number, text: string): Promise<Scores> {
  const all = [...new Set(wordsOf(text).map((word) => word.toLowerCase()))];
  const telling = all.filter((word) => !FILLERS.has(word));
  const words = (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_WORDS);
  return scoreByBm25(database, edition, words);
}
