export interface Database {
  /** Runs one statement. Its rows must be read to their end. */
  run(statement: string): { columns: string[]; rows: Iterable<unknown[]> };
  /** Whether closing it now would undo something that the caller expects to last. */
  hasUncommitted(): boolean;
  close(): void;
}

const BUSY_TIMEOUT_MS = 5000;

/**
 * Nobody reviews what runs here, so it is SQLite compiled to WebAssembly, which has no way to the disk. The native
 * build has several: beside ATTACH and VACUUM INTO it carries readfile(), writefile() and fsdir.
 */
export async function openInMemory(): Promise<Database> {
  const { default: load } = await import("@sqlite.org/sqlite-wasm");
  const { oo1, capi } = await load();
  const database = new oo1.DB(":memory:");
  // An attached file would be made in that same memory, and seem to have been saved.
  capi.sqlite3_limit(database, capi.SQLITE_LIMIT_ATTACHED, 0);
  return {
    run(statement) {
      const prepared = database.prepare(statement);
      function* rows(): Generator<unknown[]> {
        while (prepared.step()) yield prepared.get([]);
        prepared.finalize();
      }
      return { columns: prepared.columnCount > 0 ? prepared.getColumnNames() : [], rows: rows() };
    },
    hasUncommitted: () => false,
    close: () => database.close(),
  };
}

/** The native build, which shares a file's locks and WAL with whatever else has it open. */
export async function openFile(path: string): Promise<Database> {
  const { default: Native } = await import("libsql");
  const database = new Native(path, { timeout: BUSY_TIMEOUT_MS }).defaultSafeIntegers();
  return {
    run(statement) {
      const prepared = database.prepare(statement);
      const columns = prepared.columns().map(({ name }) => name);
      if (columns.length > 0) return { columns, rows: prepared.raw().iterate() as Iterable<unknown[]> };
      prepared.run();
      return { columns, rows: [] };
    },
    hasUncommitted: () => database.inTransaction,
    close: () => void database.close(),
  };
}
