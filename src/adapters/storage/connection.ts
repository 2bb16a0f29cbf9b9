import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { InStatement } from "@libsql/client/web";
import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Database, Queries, Rows, Schema } from "./database.ts";
import {
  databaseFailure,
  databasePath,
  IN_MEMORY,
  isOnNetwork,
  prepareFile,
  sizeOf,
  sqliteCodeOf,
} from "./database-file.ts";
import { type Driver, openDriver } from "./driver.ts";
import { damaged, foreignDatabase, otherFormat, storageClosed } from "./problems.ts";

export interface ConnectionOptions {
  /** How long a call waits for another process's lock. */
  busyTimeoutMs?: number;
}

/** A local database. Calls run one at a time, in order. Closing finishes those already made, then empties the WAL. */
export type Connection = Database;

interface Session extends Queries {
  /** Runs SQL outside any transaction. */
  script(sql: string): Promise<Result<void>>;
}

const BUSY_TIMEOUT_MS = 5000;
const LONGEST_PAUSE_MS = 20;

/** The WAL is folded into the file at this size, and cut back if one large commit took it far beyond. */
const WAL_BYTES = 4 << 20;

const READ_LOCK = "BEGIN; PRAGMA schema_version";
const WRITE_LOCK = "BEGIN IMMEDIATE";
const UNSYNCED = "PRAGMA synchronous = NORMAL";

function session(client: Driver, path: string, timeoutMs: number): Session {
  const deadline = performance.now() + timeoutMs;

  // SQLite's own busy timeout would stop the event loop for as long as it waits.
  async function patiently<T>(action: () => T): Promise<Result<T>> {
    for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return ok(action());
      } catch (error) {
        if (sqliteCodeOf(error) !== "SQLITE_BUSY" || performance.now() >= deadline) return databaseFailure(path, error);
      }
      await sleep(1 + Math.random() * pause);
    }
  }

  function writeSynced(statements: InStatement[]): Rows[] {
    try {
      return client.transact(`PRAGMA synchronous = FULL; ${WRITE_LOCK}`, statements);
    } finally {
      client.script(UNSYNCED);
    }
  }

  return {
    read: (statements) => patiently(() => client.transact(READ_LOCK, statements)),
    write: (statements, sync) =>
      patiently(() => (sync ? writeSynced(statements) : client.transact(WRITE_LOCK, statements))),
    script: (sql) => patiently(() => client.script(sql)),
  };
}

async function connect(path: string, mode: "ro" | "rw"): Promise<Result<Driver>> {
  try {
    return ok(await openDriver(path === IN_MEMORY ? path : `${pathToFileURL(path).href}?mode=${mode}`));
  } catch (error) {
    return databaseFailure(path, error);
  }
}

/** Finds whether the file is new or already ours, without writing to it. */
async function identify(queries: Queries, path: string, schema: Schema): Promise<Result<"new" | "ours">> {
  const facts = await queries.read([
    "PRAGMA application_id",
    "PRAGMA user_version",
    "PRAGMA page_size",
    "SELECT count(*) FROM sqlite_schema",
  ]);
  if (!facts.ok) return facts;
  const [applicationId, version, pageSize, tables] = facts.value.map(({ rows }) => Number(rows[0]?.[0]));

  // SQLite misses a cut within the last page, and takes a file of one byte for an empty one.
  if (path !== IN_MEMORY && sizeOf(path) % Math.min(pageSize ?? 1, 4096) !== 0) return damaged(path);
  if (applicationId === 0 && version === 0 && tables === 0) return ok("new");
  if (applicationId !== schema.applicationId) return foreignDatabase(path, "another program's database");
  return version === schema.version ? ok("ours") : otherFormat(path, version, schema.version);
}

/** Closing a writable connection folds a leftover WAL into the file, so such a file is first seen read-only. */
async function checkFile(path: string, schema: Schema, timeoutMs: number): Promise<Result<unknown>> {
  const prepared = prepareFile(path);
  if (!prepared.ok || sizeOf(`${path}-wal`) === 0) return prepared;
  const client = await connect(path, "ro");
  if (!client.ok) return client;
  return identify(session(client.value, path, timeoutMs), path, schema).finally(() => client.value.close());
}

async function setUp(database: Session, path: string, schema: Schema): Promise<Result<unknown>> {
  const identity = await identify(database, path, schema);
  if (!identity.ok) return identity;

  // A WAL relies on shared memory, which two machines do not have.
  const journal = path !== IN_MEMORY && isOnNetwork(path) ? "DELETE" : "WAL";
  const configured = await database.script(`
    PRAGMA page_size = ${schema.pageSize}; PRAGMA journal_mode = ${journal}; ${UNSYNCED}; PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = ${WAL_BYTES / schema.pageSize}; PRAGMA journal_size_limit = ${2 * WAL_BYTES}`);
  if (!configured.ok) return configured;
  // SQLite quietly opens an unwritable file for reading. This write changes nothing, and finds that out now.
  if (identity.value === "ours") return database.script("PRAGMA incremental_vacuum");

  return database.write([
    ...schema.tables,
    `PRAGMA application_id = ${schema.applicationId}`,
    `PRAGMA user_version = ${schema.version}`,
  ]);
}

function queued(client: Driver, path: string, timeoutMs: number): Connection {
  let last: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;

  function enqueue<T>(job: (queries: Session) => Promise<Result<T>>): Promise<Result<T>> {
    if (closing) return Promise.resolve(storageClosed());
    // The wait for a lock is counted from now, so that a queue of calls does not multiply it.
    const queries = session(client, path, timeoutMs);
    // The event loop turns first, so that commits gather, and the driver can free the statements that it is done with.
    const result = last.then(() => nextTurn()).then(() => job(queries));
    last = result.catch(() => done);
    return result;
  }

  async function finish(): Promise<void> {
    await last;
    // This waits for nobody: a process that is still using the WAL will empty it in its turn.
    await session(client, path, 0).script("PRAGMA wal_checkpoint(TRUNCATE)");
    client.close();
  }

  return {
    path,
    enqueue,
    read: (statements) => enqueue((queries) => queries.read(statements)),
    write: (statements, sync) => enqueue((queries) => queries.write(statements, sync)),
    close: () => (closing ??= finish()),
  };
}

/** Opens or creates the database at a `file:` URL, a plain path or `:memory:`. */
export async function openConnection(
  location: string,
  schema: Schema,
  { busyTimeoutMs = BUSY_TIMEOUT_MS }: ConnectionOptions = {},
): Promise<Result<Connection>> {
  const located = databasePath(location);
  if (!located.ok) return located;
  const path = located.value;

  const checked = path === IN_MEMORY ? done : await checkFile(path, schema, busyTimeoutMs);
  if (!checked.ok) return checked;
  const client = await connect(path, "rw");
  if (!client.ok) return client;

  const ready = await setUp(session(client.value, path, busyTimeoutMs), path, schema);
  if (ready.ok) return ok(queued(client.value, path, busyTimeoutMs));
  client.value.close();
  return ready;
}
