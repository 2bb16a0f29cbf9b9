import type { InStatement } from "@libsql/client/sqlite3";
import { listingsOf } from "../../../core/operations/catalog.ts";
import type { Listing, Match, Source } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import { hasOneChannel } from "../scan/texts.ts";
import { FIRST_CHUNK } from "./chunks.ts";
import { select, sql } from "./database.ts";

export const addListings = (source: Source, chunks: (Match | undefined)[]): InStatement =>
  sql(
    `INSERT INTO listings SELECT ${FIRST_CHUNK} + key, value FROM json_each(?)`,
    JSON.stringify(hasOneChannel(source.mimetype) ? listingsOf(source, chunks) : []),
  );

/** By the id of their chunk. */
export const listingsAt = async (database: Connection, chunks: number[]): Promise<Map<number, Listing>> =>
  new Map(
    await select<[number, Listing]>(
      database,
      "id, json(listing)",
      "FROM listings WHERE id IN (SELECT value FROM json_each(?))",
      JSON.stringify(chunks),
    ),
  );
