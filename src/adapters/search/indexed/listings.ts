import type { InStatement } from "@libsql/client/sqlite3";
import { listingsOf } from "../../../core/operations/catalog.ts";
import type { Listing, Match, Source } from "../../../core/ports/search.ts";
import { FORMATS } from "../../formats/table.ts";
import type { Connection } from "../../storage/connection.ts";
import { FIRST_CHUNK } from "./chunks.ts";
import { select, sql } from "./database.ts";

/** A text that may have a second channel gets none, since that is listed too. */
export const addListings = (source: Source, chunks: Match[]): InStatement =>
  sql(
    `INSERT INTO listings SELECT ${FIRST_CHUNK} + key, value FROM json_each(?)`,
    JSON.stringify(FORMATS.get(source.mimetype)?.readable ? [] : listingsOf(source, chunks)),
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
