import { messageOf } from "../../../core/contracts/result.ts";
import { type Database, openFile, openInMemory } from "./databases.ts";
import type { Print, SqlJob } from "./job.ts";
import { statementsOf } from "./statements.ts";

const CHUNK_CHARS = 65_536;

function jsonOf(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (value === Infinity || value === -Infinity) return value > 0 ? "9e999" : "-9e999";
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `"x'${Buffer.from(value as Uint8Array).toString("hex")}'"`;
}

/** Written out by hand, because an object would lose one of two columns with the same name. */
const lineOf = (keys: string[], row: unknown[]): string =>
  `{${row.map((value, at) => `${keys[at]}:${jsonOf(value)}`).join(",")}}\n`;

async function printRows(database: Database, statement: string, print: Print): Promise<void> {
  const { columns, rows } = database.run(statement);
  const keys = columns.map((name) => JSON.stringify(name));
  let text = "";
  try {
    for (const row of rows) {
      text += lineOf(keys, row);
      if (text.length < CHUNK_CHARS) continue;
      await print(text);
      text = "";
    }
  } finally {
    if (text) await print(text);
  }
}

/** The WebAssembly build puts the error's code before its message. */
const causeOf = (error: unknown): string => messageOf(error).replace(/^SQLITE_\w+: sqlite3 result code \d+: /, "");

/** What went wrong, if anything did. */
async function runAll(database: Database, sql: string, print: Print): Promise<string | undefined> {
  let count = 0;
  for (const statement of statementsOf(sql)) {
    count++;
    try {
      await printRows(database, statement, print);
    } catch (error) {
      return `Statement ${count} failed: ${causeOf(error)}`;
    }
  }
  return undefined;
}

/** Resolves with an exit code. */
export async function runSql({ sql, path }: SqlJob, print: Print): Promise<number> {
  const database = await (path ? openFile(path) : openInMemory());
  const failure = await runAll(database, sql, print);
  const complaints = failure ? [failure] : [];
  if (database.hasUncommitted()) {
    complaints.push("The transaction was not committed, so it is rolled back.");
    await printRows(database, "ROLLBACK", print);
  }
  if (path && complaints.length === 0)
    await printRows(database, "SELECT total_changes() AS changes WHERE total_changes() > 0", print);
  database.close();
  for (const complaint of complaints) await print(`${complaint}\n`);
  return complaints.length > 0 ? 1 : 0;
}
