import { FORMAT_VERSION } from "../../core/ports/storage.ts";
import type { Schema } from "./database.ts";

/** A server takes no pragmas, so there the format is known by the name of an empty table. */
export const FORMAT_TABLE = "fenceline_format_";

/**
 * A record's key is its stream's id in the high bits and its position in the low 32. So a stream is one range of the
 * table, no name is stored twice, and a commit has no index to update.
 */
export const JOURNAL: Schema = {
  applicationId: 0x466e636c, // "Fncl"
  version: FORMAT_VERSION,
  // Records are small, and the space left at the end of each page is wasted.
  pageSize: 1024,
  tables: [
    `CREATE TABLE IF NOT EXISTS ${FORMAT_TABLE}${FORMAT_VERSION} (unused INTEGER)`,
    "CREATE TABLE IF NOT EXISTS streams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE IF NOT EXISTS records (key INTEGER PRIMARY KEY, batch TEXT NOT NULL, body BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, body BLOB NOT NULL)",
    `CREATE TABLE IF NOT EXISTS pieces (
       owner TEXT NOT NULL, digest TEXT NOT NULL, number INTEGER NOT NULL, body BLOB NOT NULL,
       PRIMARY KEY (owner, digest, number))`,
    `CREATE TABLE IF NOT EXISTS leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires REAL NOT NULL)
     WITHOUT ROWID`,
  ],
};

/** SQL for the key of a position in a stream, or NULL if the stream is unknown. Both arguments are SQL. */
export const keyAt = (stream: string, position: string): string =>
  `(SELECT (id << 32) + ${position} FROM streams WHERE name = ${stream})`;

/** SQL that picks the records of stream `?1` from position `?2` on. */
export const STREAM_FROM = `key BETWEEN ${keyAt("?1", "?2")} AND ${keyAt("?1", "0xffffffff")}`;
