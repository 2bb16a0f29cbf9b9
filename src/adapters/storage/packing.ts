import { deflateSync, inflateSync } from "node:zlib";
import type { Value } from "@libsql/client/sqlite3";

/** The zlib wrapper costs six bytes, and its checksum catches damage inside a row, which SQLite cannot see. */
export const pack = (content: Uint8Array | string): Uint8Array => deflateSync(content, { level: 1 });

/** Throws if the column is damaged. */
export const unpack = (column: Value | undefined): Buffer => inflateSync(new Uint8Array(column as ArrayBuffer));

/** Reads text that was selected `AS BLOB`, because the driver ends a text value at its first NUL. */
export const textOf = (column: Value | undefined): string => Buffer.from(column as ArrayBuffer).toString();
