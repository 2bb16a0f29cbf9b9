import type { Connection } from "../../storage/connection.ts";
import { addChunks, chunksOf, FIRST_CHUNK, MAX_CHUNKED_BYTES, type Scores } from "./chunks.ts";
import { select, sql } from "./database.ts";
import type { Facet } from "./facet.ts";
import { addListings } from "./listings.ts";
import { CHUNK_BITS } from "./schema.ts";

export type Embed = (texts: string[]) => Promise<number[][]>;

const blobOf = (vector: number[] | undefined): Uint8Array => new Uint8Array(Float32Array.from(vector ?? []).buffer);

/** `model` must differ between embedders whose vectors cannot be compared. */
export function vectorsFacet(model: string, maxBytes: number, embed: Embed): Facet {
  return {
    name: `vectors ${model}`,
    maxBytes: Math.min(maxBytes, MAX_CHUNKED_BYTES),
    // Small, because what was paid for is only kept once its batch is.
    batchBytes: 1 << 16,
    async derive(sources) {
      const chunked = sources.map((source) => ({ source, chunks: chunksOf(source.text) }));
      const vectors = await embed(
        chunked.flatMap(({ source, chunks }) => chunks.map(({ start, end }) => source.text.slice(start, end))),
      );
      let next = 0;
      return chunked.map(({ source, chunks }) => [
        addChunks(chunks),
        addListings(source, chunks),
        ...chunks.map((_, at) =>
          sql(`INSERT INTO vectors VALUES (${FIRST_CHUNK} + ${at}, ?)`, blobOf(vectors[next++])),
        ),
      ]);
    },
  };
}

/** Ranks `contents` by cosine distance, every chunk of them, so that the order is exact. */
export async function rankByVector(
  database: Connection,
  vector: number[],
  contents: Iterable<number>,
): Promise<Scores> {
  const rows = await select<[number, number, number]>(
    database,
    "content, id, cost",
    `FROM (
      SELECT value AS content, vectors.id, min(vector_distance_cos(embedding, ?)) AS cost
      FROM json_each(?) CROSS JOIN vectors
      WHERE vectors.id >= value << ${CHUNK_BITS} AND vectors.id < (value + 1) << ${CHUNK_BITS} GROUP BY value
    ) WHERE cost NOTNULL`,
    blobOf(vector),
    JSON.stringify([...contents]),
  );
  return new Map(rows.map(([content, chunk, cost]) => [content, { chunk, cost }]));
}
