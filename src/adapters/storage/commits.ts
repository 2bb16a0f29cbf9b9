import type { InStatement, InValue } from "@libsql/client/sqlite3";
import { done, type Failure, isKind, ok, type Result } from "../../core/contracts/result.ts";
import type { Batch } from "../../core/ports/storage.ts";
import type { Connection, Queries } from "./connection.ts";
import { pack } from "./packing.ts";
import { leaseLost, positionMoved } from "./problems.ts";
import { keyAt } from "./schema.ts";

/** Keeps a statement well under SQLite's limit on parameters. */
const ROWS_PER_INSERT = 500;

/**
 * The checks are part of the insert, so a commit needs no open transaction and no second round trip. A lost lease
 * makes `batch` NULL, a gap before the position makes `body` NULL, and a position already taken repeats a key. Each
 * breaks a constraint, which undoes the whole transaction.
 */
const insertSql = (rows: number): string => `
  WITH new (stream, position, batch, body, lease, holder) AS (VALUES ${Array(rows).fill("(?,?,?,?,?,?)").join()})
  INSERT INTO records SELECT
    (id << 32) + position,
    CASE WHEN lease IS NULL OR holder = (SELECT holder FROM leases WHERE name = lease) THEN batch END,
    CASE WHEN position = 0 OR (SELECT 1 FROM records WHERE key = (id << 32) + position - 1) THEN body END
  FROM new LEFT JOIN streams ON name = stream`;

function statementsFor(batches: readonly Batch[]): InStatement[] {
  const statements: InStatement[] = [];
  const rows: InValue[][] = [];
  for (const { id, appends, lease } of batches) {
    for (const { stream, position, record } of appends) {
      if (position === 0) statements.push({ sql: "INSERT OR IGNORE INTO streams (name) VALUES (?)", args: [stream] });
      rows.push([stream, BigInt(position), id, pack(record), lease?.name ?? null, lease?.holder ?? null]);
    }
  }
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    const some = rows.slice(start, start + ROWS_PER_INSERT);
    statements.push({ sql: insertSql(some.length), args: some.flat() });
  }
  return statements;
}

/** Tells a batch that was sent twice from one that came too late. */
async function explain(queries: Queries, { id, appends, lease }: Batch, refusal: Failure): Promise<Result<void>> {
  const stored = await queries.read(
    appends.slice(0, 1).map(({ stream, position }) => ({
      sql: `SELECT 1 FROM records WHERE key = ${keyAt("?1", "?2")} AND batch = ?3`,
      args: [stream, BigInt(position), id],
    })),
  );
  if (!stored.ok) return stored;
  if (stored.value[0]?.rows.length) return done;
  return lease && refusal.problem.detail.includes("records.batch") ? leaseLost(lease.name) : positionMoved();
}

/** Tries the batches as one transaction. If one of them spoils it, each half is tried by itself, in order. */
async function commit(queries: Queries, batches: readonly Batch[]): Promise<Result<void>[]> {
  const sync = batches.some((batch) => batch.sync);
  const written = await queries.write(statementsFor(batches), sync);
  if (written.ok) return batches.map(() => done);

  const [only] = batches;
  if (only && batches.length === 1) {
    return [isKind(written.problem, "constraint-failed") ? await explain(queries, only, written) : written];
  }
  const half = batches.length >> 1;
  return [...(await commit(queries, batches.slice(0, half))), ...(await commit(queries, batches.slice(half)))];
}

/** Returns a function that commits a batch, together with all the others that arrive before its turn. */
export function groupCommits(connection: Connection): (batch: Batch) => Promise<Result<void>> {
  let gathering: { batches: Batch[]; outcomes: Promise<Result<Result<void>[]>> } | undefined;

  function gather() {
    const batches: Batch[] = [];
    const outcomes = connection.enqueue<Result<void>[]>(async (queries) => {
      gathering = undefined;
      return ok(await commit(queries, batches));
    });
    return { batches, outcomes };
  }

  return async (batch) => {
    gathering ??= gather();
    const index = gathering.batches.push(batch) - 1;
    const outcomes = await gathering.outcomes;
    return outcomes.ok ? (outcomes.value[index] as Result<void>) : outcomes;
  };
}
