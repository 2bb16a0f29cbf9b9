import type { InStatement, Value } from "@libsql/client/web";
import type Libsql from "libsql";
import type { Rows } from "./database.ts";

/** Statements differ in their number of rows, so there could be no end to them. */
const PREPARED_KEPT = 64;

/** One local connection. Its calls block, and throw SQLite's errors. */
export interface Driver {
  /** Runs SQL that has no parameters and gives no rows. */
  script(sql: string): void;
  /** Runs the statements as one transaction, which `begin` opens. */
  transact(begin: string, statements: readonly InStatement[]): Rows[];
  close(): void;
}

/** `@libsql/client` prepares every statement anew, which is half the cost of a commit, so this uses the driver beneath it. */
export async function openDriver(name: string): Promise<Driver> {
  const { default: Database } = await import("libsql");
  const database = new Database(name);
  const prepared = new Map<string, { statement: Libsql.Statement; givesRows: boolean }>();

  function prepare(sql: string): { statement: Libsql.Statement; givesRows: boolean } {
    if (prepared.size >= PREPARED_KEPT) prepared.clear();
    const statement = database.prepare(sql);
    const givesRows = statement.columns().length > 0;
    const made = { statement: givesRows ? statement.raw(true) : statement, givesRows };
    // A pragma may do its work when it is prepared.
    if (!sql.startsWith("PRAGMA")) prepared.set(sql, made);
    return made;
  }

  function run(given: InStatement): Rows {
    const { sql, args = [] } = typeof given === "string" ? { sql: given } : given;
    const { statement, givesRows } = prepared.get(sql) ?? prepare(sql);
    if (givesRows) return { rows: statement.all(args) as Value[][] };
    statement.run(args);
    return { rows: [] };
  }

  return {
    script: (sql) => void database.exec(sql),
    // A prepared statement that met SQLITE_BUSY is never reset, and while it lingers, later writes report success
    // without being committed. Scripts are cleaned up, so every step that can meet a lock is one.
    transact(begin, statements) {
      try {
        database.exec(begin);
        const results = statements.map(run);
        database.exec("COMMIT");
        return results;
      } catch (error) {
        prepared.clear();
        if (database.inTransaction) database.exec("ROLLBACK");
        throw error;
      }
    },
    close() {
      prepared.clear();
      database.close();
    },
  };
}
