import { rmSync } from "node:fs";
import type { InStatement, InValue } from "@libsql/client/sqlite3";
import { isKind, type Problem, unwrap } from "../../../core/contracts/result.ts";
import { type Connection, openConnection } from "../../storage/connection.ts";
import { IN_MEMORY } from "../../storage/database-file.ts";
import { attempt } from "../../system/errors.ts";
import { SCHEMA } from "./schema.ts";

/** Long enough for another process to commit a batch, or to drop a large part of the index. */
const BUSY_TIMEOUT_MS = 60_000;

/** Whether starting again would help. Another program's database is not ours to delete. */
export const isDamage = (problem: Problem): boolean =>
  ["database-damaged", "database-format", "database-failed"].some((kind) => isKind(problem, kind)) ||
  (isKind(problem, "foreign-database") && !problem.detail.includes("another program"));

export function discard(path: string): void {
  if (path !== IN_MEMORY) for (const suffix of ["-wal", "-shm", ""]) attempt(() => rmSync(path + suffix));
}

/** The index is only a cache: a damaged file is replaced, and memory stands in for one that cannot be used. */
export async function openIndex(path: string): Promise<Connection> {
  const open = (location: string) => openConnection(location, SCHEMA, { busyTimeoutMs: BUSY_TIMEOUT_MS });
  let opened = await open(path);
  if (!opened.ok && isDamage(opened.problem)) {
    discard(path);
    opened = await open(path);
  }
  return unwrap(opened.ok ? opened : await open(IN_MEMORY));
}

export const sql = (text: string, ...args: InValue[]): InStatement => ({ sql: text, args });

/** Runs `SELECT columns rest`. The rows come back as one JSON value, since the driver is slow to build each. */
export async function select<Row>(
  database: Connection,
  columns: string,
  rest: string,
  ...args: InValue[]
): Promise<Row[]> {
  const [result] = unwrap(
    await database.read([sql(`SELECT json_group_array(json_array(${columns})) ${rest}`, ...args)]),
  );
  return JSON.parse(String(result?.rows[0]?.[0]));
}
