import type { InStatement, InValue } from "@libsql/client/web";
import { done, isKind, ok, type Result } from "../../core/contracts/result.ts";
import type { Append, Batch } from "../../core/ports/storage.ts";
import type { Body } from "./bodies.ts";
import type { Database, Queries } from "./database.ts";
import { leaseLost, positionMoved } from "./problems.ts";
import { keyAt } from "./schema.ts";

export type PackedAppend = Omit<Append, "record"> & { body: Body };

/** It has at least one append. */
export type PackedBatch = Omit<Batch, "appends"> & { appends: readonly PackedAppend[] };

/** A group takes no more batches once it has this much, so that its transaction stays short. */
const GROUP_BYTES = 2 << 20;

/** Keeps a statement well under SQLite's limit on parameters. */
const ROWS_PER_INSERT = 500;

/**
 * The checks are part of the insert, so a commit needs no open transaction and no second round trip. A lost lease
 * makes `batch` NULL; a gap before the position, or a fence that has been passed, makes `body` NULL; and a position
 * already taken repeats a key. Each breaks a constraint, which undoes the whole transaction.
 */
const insertSql = (rows: number): string => `
  WITH new (stream, position, batch, body, lease, holder, fence, fenced) AS (VALUES ${Array(rows).fill("(?,?,?,?,?,?,?,?)").join()})
  INSERT INTO records SELECT
    (id << 32) + position,
    CASE WHEN lease IS NULL OR holder = (SELECT holder FROM leases WHERE name = lease) THEN batch END,
    CASE WHEN (SELECT 1 FROM records WHERE key = ${keyAt("fence", "fenced")}) THEN NULL
      WHEN position = 0 OR (SELECT 1 FROM records WHERE key = (id << 32) + position - 1) THEN body END
  FROM new LEFT JOIN streams ON name = stream`;

function statementsFor(batches: readonly PackedBatch[]): InStatement[] {
  const statements: InStatement[] = [];
  const rows: InValue[][] = [];
  const insert = (): void => {
    while (rows.length > 0) {
      const some = rows.splice(0, ROWS_PER_INSERT);
      statements.push({ sql: insertSql(some.length), args: some.flat() });
    }
  };
  const written = new Set<string>();
  for (const { id, appends, lease, unmoved } of batches) {
    // An insert's checks do not see its own rows.
    if (unmoved && written.delete(unmoved.stream)) insert();
    const checks = [
      lease?.name ?? null,
      lease?.holder ?? null,
      unmoved?.stream ?? null,
      BigInt(unmoved?.position ?? 0),
    ];
    for (const { stream, position, body } of appends) {
      if (position === 0) statements.push({ sql: "INSERT OR IGNORE INTO streams (name) VALUES (?)", args: [stream] });
      rows.push([stream, BigInt(position), id, body, ...checks]);
      written.add(stream);
    }
  }
  insert();
  return statements;
}

/** Whether each was stored when it was sent before. */
async function areStored(queries: Queries, batches: readonly PackedBatch[]): Promise<Result<boolean[]>> {
  const sql = `SELECT 1 FROM records WHERE key = ${keyAt("?1", "?2")} AND batch = ?3`;
  const found = await queries.read(
    batches.flatMap(({ id, appends }) =>
      appends.slice(0, 1).map(({ stream, position }) => ({ sql, args: [stream, BigInt(position), id] })),
    ),
  );
  return found.ok ? ok(found.value.map(({ rows }) => rows.length > 0)) : found;
}

/** Tries the batches as one transaction. If one of them spoils it, each half is tried by itself, in order. */
async function commit(queries: Queries, batches: readonly PackedBatch[]): Promise<Result<void>[]> {
  const sync = batches.some((batch) => batch.sync);
  const written = await queries.write(statementsFor(batches), sync);
  if (written.ok) return batches.map(() => done);
  // No batch is to blame for this, and each half would only wait as long again.
  if (written.problem.status === 503) return batches.map(() => written);

  const conflicts = isKind(written.problem, "constraint-failed");
  const stored = conflicts ? await areStored(queries, batches) : ok([false]);
  if (!stored.ok) return batches.map(() => stored);
  if (stored.value.every(Boolean)) return batches.map(() => done);

  if (batches.length === 1) {
    const lease = written.problem.detail.includes("records.batch") ? batches[0]?.lease : undefined;
    return [conflicts ? (lease ? leaseLost(lease.name) : positionMoved()) : written];
  }
  const half = batches.length >> 1;
  return [...(await commit(queries, batches.slice(0, half))), ...(await commit(queries, batches.slice(half)))];
}

interface Group {
  batches: PackedBatch[];
  bytes: number;
  outcomes: Promise<Result<Result<void>[]>>;
}

/** Returns a function that commits a batch, together with the others that arrive before its turn. */
export function groupCommits(database: Database): (batch: PackedBatch) => Promise<Result<void>> {
  let gathering: Group | undefined;

  function gather(): Group {
    const batches: PackedBatch[] = [];
    const outcomes = database.enqueue<Result<void>[]>(async (queries) => {
      if (gathering?.batches === batches) gathering = undefined;
      return ok(await commit(queries, batches));
    });
    return { batches, bytes: 0, outcomes };
  }

  return async (batch) => {
    if (!gathering || gathering.bytes >= GROUP_BYTES) gathering = gather();
    for (const { body } of batch.appends) gathering.bytes += body.length;
    const index = gathering.batches.push(batch) - 1;
    const outcomes = await gathering.outcomes;
    return outcomes.ok ? (outcomes.value[index] as Result<void>) : outcomes;
  };
}
