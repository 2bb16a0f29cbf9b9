import type { InStatement } from "@libsql/client/sqlite3";
import { isKind, unwrap } from "../../../core/contracts/result.ts";
import type { Connection } from "../../storage/connection.ts";
import { select, sql } from "./database.ts";

/** In place of a content's id: the file has no text, or its text could not be indexed. */
export const BINARY = 0;
export const UNINDEXABLE = -1;

/** What a file held when it last had this stamp. */
export interface Filed {
  key: string;
  stamp: number | undefined;
  size: number;
  content: number;
}

/** Which contents the index has, and which files hold them. Failures are thrown, as a FencelineError. */
export interface Catalog {
  /** Whether no other process has removed anything since the last call. If one has, what was remembered is dropped. */
  isUndisturbed(): Promise<boolean>;
  /** Grows whenever any process adds or removes a content. */
  edition(): Promise<number>;
  files(facet: string): Promise<Map<string, Filed>>;
  /** The same for each of some paths. */
  filesAt(facet: string, paths: readonly string[]): Promise<(Filed | undefined)[]>;
  /** The ids of those hashes that are indexed. */
  ids(facet: string, hashes: string[]): Promise<Map<string, number>>;
  /** Adds contents by hash, with the statements that index each. */
  add(facet: string, contents: Map<string, InStatement[]>): Promise<void>;
  file(facet: string, files: Filed[]): Promise<void>;
  /** Keeps contents that no file holds for a day. */
  keep(ids: number[]): Promise<void>;
  /** Forgets the files that `isGone` names, and removes every content that is then of no use. */
  sweep(isGone?: (path: string) => boolean): Promise<void>;
}

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
const LISTED = "IN (SELECT value FROM json_each(?))";
const REMOVALS = "SELECT count FROM removals";
const EDITION = `SELECT (${REMOVALS}) + total(seq) FROM sqlite_sequence`;

export function createCatalog(database: Connection): Catalog {
  const remembered = new Map<string, Map<string, Filed>>();
  /** The last answer of `filesAt` for each facet, until `remembered` changes. */
  const aligned = new Map<string, { paths: readonly string[]; filed: (Filed | undefined)[] }>();
  let removals: number | undefined;

  const numberFrom = async (query: string): Promise<number> =>
    Number(unwrap(await database.read([query]))[0]?.rows[0]?.[0]);

  async function files(facet: string): Promise<Map<string, Filed>> {
    const known = remembered.get(facet);
    if (known) return known;
    const rows = await select<[string, string | null, number, number]>(
      database,
      "path, stamp, size, content",
      "FROM files WHERE facet = ? AND (content <= 0 OR content IN (SELECT id FROM contents))",
      facet,
    );
    const loaded = new Map(
      rows.map(([path, stamp, size, content]) => [
        path,
        { key: path, stamp: stamp === null ? undefined : Number(stamp), size, content },
      ]),
    );
    remembered.set(facet, loaded);
    return loaded;
  }

  const ids: Catalog["ids"] = async (facet, hashes) =>
    new Map(
      await select<[string, number]>(
        database,
        "hash, id",
        `FROM contents WHERE facet = ? AND hash ${LISTED}`,
        facet,
        JSON.stringify(hashes),
      ),
    );

  async function add(facet: string, contents: Map<string, InStatement[]>): Promise<void> {
    // Another process's sweep must leave a new content alone until its file is recorded.
    const kept = Date.now() + MINUTE_MS;
    const added = await database.write(
      [...contents].flatMap(([hash, statements]) => [
        sql("INSERT INTO contents (facet, hash, kept) VALUES (?, ?, ?)", facet, hash, kept),
        ...statements,
      ]),
    );
    // Another process may have added some of them meanwhile.
    const taken = !added.ok && isKind(added.problem, "constraint-failed") && (await ids(facet, [...contents.keys()]));
    if (taken && taken.size > 0) await add(facet, new Map([...contents].filter(([hash]) => !taken.has(hash))));
    else unwrap(added);
  }

  return {
    files,
    ids,
    add,
    async filesAt(facet, paths) {
      const last = aligned.get(facet);
      if (last?.paths === paths) return last.filed;
      const known = await files(facet);
      const filed = paths.map((path) => known.get(path));
      aligned.set(facet, { paths, filed });
      return filed;
    },
    edition: () => numberFrom(EDITION),
    async isUndisturbed() {
      const before = removals;
      removals = await numberFrom(REMOVALS);
      if (removals === before) return true;
      remembered.clear();
      aligned.clear();
      return false;
    },
    async file(facet, changed) {
      if (changed.length === 0) return;
      // A stamp is kept as text, since SQLite's JSON rounds a number to 15 digits.
      const rows = JSON.stringify(
        changed.map(({ key, stamp, size, content }) => [key, stamp?.toString(), size, content]),
      );
      unwrap(
        await database.write([
          sql(
            "INSERT OR REPLACE INTO files SELECT ?, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)",
            facet,
            rows,
          ),
          sql(
            "UPDATE contents SET kept = 0 WHERE id IN (SELECT value ->> 3 FROM json_each(?)) AND kept <= ?",
            rows,
            Date.now() + MINUTE_MS,
          ),
        ]),
      );
      const known = await files(facet);
      for (const filed of changed) known.set(filed.key, filed);
      aligned.delete(facet);
    },
    async keep(kept) {
      if (kept.length === 0) return;
      const until = Date.now() + DAY_MS;
      const update = `UPDATE contents SET kept = ? WHERE kept < ? AND id ${LISTED}`;
      unwrap(await database.write([sql(update, until, until - DAY_MS / 2, JSON.stringify(kept))]));
    },
    async sweep(isGone) {
      const gone = isGone ? (await select<[string]>(database, "path", "FROM files")).flat().filter(isGone) : [];
      const [before, , , after] = unwrap(
        await database.write([
          REMOVALS,
          sql(`DELETE FROM files WHERE path ${LISTED}`, JSON.stringify(gone)),
          sql("DELETE FROM contents WHERE kept < ? AND id NOT IN (SELECT content FROM files)", Date.now()),
          REMOVALS,
        ]),
      ).map(({ rows }) => Number(rows[0]?.[0]));
      if (before === removals) removals = after;
      for (const known of remembered.values()) for (const path of gone) known.delete(path);
      aligned.clear();
    },
  };
}
