import type { InStatement, Value } from "@libsql/client/web";
import type { Result } from "../../core/contracts/result.ts";

/** What a database holds. One with another `applicationId` or `version` is refused untouched. */
export interface Schema {
  applicationId: number;
  version: number;
  pageSize: number;
  /** `CREATE … IF NOT EXISTS` statements, since several processes may set up one new database at once. */
  tables: readonly string[];
}

/** What a statement gave. */
export interface Rows {
  rows: ArrayLike<Value>[];
}

/** Each call is one transaction. A broken constraint is a 409 `constraint-failed` in SQLite's own words. */
export interface Queries {
  read(statements: InStatement[]): Promise<Result<Rows[]>>;
  /** With `sync`, the commit reaches the disk before the answer. A server decides that for itself. */
  write(statements: InStatement[], sync?: boolean): Promise<Result<Rows[]>>;
}

/** One database, in a file or on a server. */
export interface Database extends Queries {
  /** What messages call it: the file's absolute path, `:memory:`, or the server's origin. */
  path: string;
  /** Runs `job` once the jobs before it have finished. */
  enqueue<T>(job: (queries: Queries) => Promise<Result<T>>): Promise<Result<T>>;
  close(): Promise<void>;
}
