import type { InStatement, ResultSet, Row } from "@libsql/client/sqlite3";
import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Batch, Lease, Storage } from "../../core/ports/storage.ts";
import { attempt } from "../system/errors.ts";
import { groupCommits } from "./commits.ts";
import { type Connection, type ConnectionOptions, openConnection } from "./connection.ts";
import { damagedFile } from "./database-file.ts";
import { pack, textOf, unpack } from "./packing.ts";
import { blobMissing, leaseLost } from "./problems.ts";
import { JOURNAL, STREAM_FROM } from "./schema.ts";

const SELECT_LEASE = "SELECT CAST(holder AS BLOB), expires FROM leases WHERE name = ?";

const TAKE_LEASE = `
  INSERT INTO leases VALUES (?1, ?2, ?3)
  ON CONFLICT (name) DO UPDATE SET holder = ?2, expires = ?3 WHERE holder = ?2 OR expires <= ?4`;

// No UTF-8 text holds the byte FF, so this range is exactly the names that start with the prefix.
const SELECT_NAMES = "SELECT CAST(name AS BLOB) FROM streams WHERE name >= ?1 AND name < ?1 || x'ff'";

const leaseOf = (name: string, row: Row): Lease => ({ name, holder: textOf(row[0]), expiresAt: Number(row[1]) });

function storageOn(connection: Connection): Storage {
  const commit = groupCommits(connection);

  /** Converts the rows of the last statement. */
  async function rowsOf<T>(query: Promise<Result<ResultSet[]>>, convert: (row: Row) => T): Promise<Result<T[]>> {
    const results = await query;
    if (!results.ok) return results;
    const converted = attempt(() => results.value.at(-1)?.rows.map(convert));
    return converted ? ok(converted) : damagedFile(connection.path);
  }

  const select = <T>(statement: InStatement, convert: (row: Row) => T): Promise<Result<T[]>> =>
    rowsOf(connection.read([statement]), convert);

  async function change(...statements: InStatement[]): Promise<Result<void>> {
    const written = await connection.write(statements);
    return written.ok ? done : written;
  }

  async function lease(name: string): Promise<Result<Lease | undefined>> {
    const leases = await select({ sql: SELECT_LEASE, args: [name] }, (row) => leaseOf(name, row));
    return leases.ok ? ok(leases.value[0]) : leases;
  }

  async function append(batch: Batch): Promise<Result<void>> {
    if (batch.appends.length > 0 || !batch.lease) return commit(batch);
    // With no row to insert, there is none to carry the check.
    const held = await lease(batch.lease.name);
    if (!held.ok) return held;
    return held.value?.holder === batch.lease.holder ? done : leaseLost(batch.lease.name);
  }

  return {
    append,
    read: (stream, position) =>
      select(
        { sql: `SELECT body FROM records WHERE ${STREAM_FROM} ORDER BY key`, args: [stream, BigInt(position)] },
        (row) => unpack(row[0]).toString(),
      ),
    async list(prefix) {
      const names = await select({ sql: SELECT_NAMES, args: [prefix] }, (row) => textOf(row[0]));
      return names.ok ? ok(names.value.sort()) : names;
    },
    delete: (stream) =>
      change(
        { sql: `DELETE FROM records WHERE ${STREAM_FROM}`, args: [stream, 0n] },
        { sql: "DELETE FROM streams WHERE name = ?", args: [stream] },
      ),
    putBlob: (key, bytes) => change({ sql: "INSERT OR REPLACE INTO blobs VALUES (?, ?)", args: [key, pack(bytes)] }),
    async getBlob(key) {
      const blobs = await select({ sql: "SELECT body FROM blobs WHERE key = ?", args: [key] }, (row) => unpack(row[0]));
      if (!blobs.ok) return blobs;
      return blobs.value[0] ? ok(new Uint8Array(blobs.value[0])) : blobMissing(key);
    },
    deleteBlob: (key) => change({ sql: "DELETE FROM blobs WHERE key = ?", args: [key] }),
    async acquire({ name, holder, expiresAt }, now) {
      const taken = connection.write([
        { sql: TAKE_LEASE, args: [name, holder, expiresAt, now] },
        { sql: SELECT_LEASE, args: [name] },
      ]);
      const leases = await rowsOf(taken, (row) => leaseOf(name, row));
      return leases.ok ? ok(leases.value[0] as Lease) : leases;
    },
    lease,
    release: (name, holder) =>
      change({ sql: "DELETE FROM leases WHERE name = ? AND holder = ?", args: [name, holder] }),
    close: connection.close,
  };
}

/** Storage in a libSQL database at a `file:` URL, a plain path or `:memory:`. */
export async function openLibsql(url: string, options?: ConnectionOptions): Promise<Result<Storage>> {
  const connection = await openConnection(url, JOURNAL, options);
  return connection.ok ? ok(storageOn(connection.value)) : connection;
}
