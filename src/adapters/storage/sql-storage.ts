import type { InStatement, Value } from "@libsql/client/web";
import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Batch, Lease, Storage } from "../../core/ports/storage.ts";
import { decode } from "../../core/text/encoding.ts";
import type { BlobStore } from "./blob-store.ts";
import { blobsIn } from "./blobs.ts";
import { bodiesIn, dropPieces } from "./bodies.ts";
import { groupCommits, type PackedAppend } from "./commits.ts";
import type { Database, Rows } from "./database.ts";
import type { Packing } from "./packing.ts";
import { damaged, leaseLost, storageClosed } from "./problems.ts";
import { STREAM_FROM } from "./schema.ts";

/** A page ends at whichever it reaches first. A server refuses to send an answer of 10 MB. */
const PAGE = { rows: 1000, bytes: 2 << 20 };

// The inner queries look only at lengths, so a body that is left for the next page is not loaded.
const SELECT_RECORDS = `
  SELECT body, key & 0xffffffff FROM records WHERE key IN (
    SELECT key FROM (
      SELECT key, sum(size) OVER (ORDER BY key) - size AS ahead
      FROM (SELECT key, length(body) AS size FROM records WHERE ${STREAM_FROM} ORDER BY key LIMIT ?3)
    ) WHERE ahead < ${PAGE.bytes}
  ) ORDER BY key`;

// No UTF-8 text holds the byte FF, so this range ends with the last name that starts with the prefix.
const SELECT_NAMES = `
  SELECT CAST(name AS BLOB) FROM streams WHERE name >= ?2 AND name < ?1 || x'ff' ORDER BY name LIMIT ${PAGE.rows}`;

const SELECT_LEASE = "SELECT CAST(holder AS BLOB), expires FROM leases WHERE name = ?";

const TAKE_LEASE = `
  INSERT INTO leases VALUES (?1, ?2, ?3)
  ON CONFLICT (name) DO UPDATE SET holder = ?2, expires = ?3 WHERE holder = ?2 OR expires <= ?4`;

/** Reads text that was selected `AS BLOB`, because the driver ends a text value at its first NUL. */
const textOf = (column: Value | undefined): string => decode(new Uint8Array(column as ArrayBuffer));

const sizeOf = (body: Value | undefined): number =>
  typeof body === "string" ? body.length : (body as ArrayBuffer).byteLength;

const ownerOf = (stream: string): string => `stream ${stream}`;

/** Those of the last statement. */
const rowsOf = (results: Result<Rows[]>): Result<Rows["rows"]> =>
  results.ok ? ok(results.value.at(-1)?.rows ?? []) : results;

function leaseIn(results: Result<Rows[]>, name: string): Result<Lease | undefined> {
  const rows = rowsOf(results);
  if (!rows.ok) return rows;
  const [row] = rows.value;
  return ok(row && { name, holder: textOf(row[0]), expiresAt: Number(row[1]) });
}

type Calls = Omit<Storage, "close">;

function callsOn(database: Database, packing: Packing, store: BlobStore | undefined): Calls {
  const commit = groupCommits(database);
  const { stow, restore } = bodiesIn(database, packing);

  async function change(...statements: InStatement[]): Promise<Result<void>> {
    const written = await database.write(statements);
    return written.ok ? done : written;
  }

  const lease: Storage["lease"] = async (name) =>
    leaseIn(await database.read([{ sql: SELECT_LEASE, args: [name] }]), name);

  async function append(batch: Batch): Promise<Result<void>> {
    if (batch.appends.length === 0) {
      if (!batch.lease) return done;
      // With no row to insert, there is none to carry the check.
      const held = await lease(batch.lease.name);
      if (!held.ok) return held;
      return held.value?.holder === batch.lease.holder ? done : leaseLost(batch.lease.name);
    }
    const stowed = await Promise.all(
      batch.appends.map(async ({ stream, position, record }) => {
        return { stream, position, body: await stow(ownerOf(stream), await packing.pack(record)) };
      }),
    );
    const appends: PackedAppend[] = [];
    for (const { body, ...place } of stowed) {
      if (!body.ok) return body;
      appends.push({ ...place, body: body.value });
    }
    return commit({ ...batch, appends });
  }

  async function read(stream: string, position: number, limit = Infinity): Promise<Result<string[]>> {
    const records: string[] = [];
    for (;;) {
      const args = [stream, BigInt(position + records.length), BigInt(Math.min(PAGE.rows, limit - records.length))];
      const page = rowsOf(await database.read([{ sql: SELECT_RECORDS, args }]));
      if (!page.ok) return page;
      let bytes = 0;
      for (const row of page.value) {
        if (Number(row[1]) !== position + records.length) return damaged(database.path);
        const record = await restore(ownerOf(stream), row[0]);
        if (!record.ok) return record;
        records.push(decode(record.value));
        bytes += sizeOf(row[0]);
      }
      if (page.value.length < PAGE.rows && bytes < PAGE.bytes) return ok(records);
    }
  }

  async function list(prefix: string): Promise<Result<string[]>> {
    const names: string[] = [];
    // Nothing sorts between a name and that name with a NUL after it.
    for (let from = prefix; ; from = `${names.at(-1)}\0`) {
      const page = rowsOf(await database.read([{ sql: SELECT_NAMES, args: [prefix, from] }]));
      if (!page.ok) return page;
      names.push(...page.value.map((row) => textOf(row[0])));
      if (page.value.length < PAGE.rows) return ok(names.sort());
    }
  }

  return {
    append,
    read,
    list,
    delete: (stream) =>
      change(
        { sql: `DELETE FROM records WHERE ${STREAM_FROM}`, args: [stream, 0n] },
        { sql: "DELETE FROM streams WHERE name = ?", args: [stream] },
        dropPieces(ownerOf(stream)),
      ),
    ...blobsIn(database, packing, store),
    async acquire({ name, holder, expiresAt }, now) {
      const taken = await database.write([
        { sql: TAKE_LEASE, args: [name, holder, expiresAt, now] },
        { sql: SELECT_LEASE, args: [name] },
      ]);
      return leaseIn(taken, name) as Result<Lease>;
    },
    lease,
    release: (name, holder) =>
      change({ sql: "DELETE FROM leases WHERE name = ? AND holder = ?", args: [name, holder] }),
  };
}

/** The journal's tables as storage, wherever the database is. */
export function sqlStorage(database: Database, packing: Packing, store?: BlobStore): Storage {
  // A call can take several transactions, so the database is closed only once all that were begun have finished.
  const running = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  const whileOpen =
    (call: (...args: never[]) => Promise<Result<unknown>>) =>
    (...args: never[]): Promise<Result<unknown>> => {
      if (closing) return Promise.resolve(storageClosed());
      const result = call(...args).finally(() => running.delete(result));
      running.add(result);
      return result;
    };

  const calls = Object.entries(callsOn(database, packing, store)).map(([name, call]) => [name, whileOpen(call)]);
  return {
    ...(Object.fromEntries(calls) as Calls),
    close: () => (closing ??= Promise.allSettled(running).then(database.close)),
  };
}
