import type { Schema } from "../../storage/database.ts";

/** A chunk's id is its content's id shifted by this many bits, plus its number. */
export const CHUNK_BITS = 16;

/** A chunk has a row of `words` for each binary digit of its words' counts: its own id shifted by this, plus the digit's place. */
export const PLACE_BITS = 4;

/** Marks are kept, so that a word is one term in any script. */
export const TOKENIZER = `"porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"`;

const itsRows = (bits: number): string => `rowid >= old.id << ${bits} AND rowid < (old.id + 1) << ${bits}`;
const ITS_CHUNKS = itsRows(CHUNK_BITS);

/** Raise `version` with any change to these tables, to chunks, to listings, to words or to the symbol queries. */
export const SCHEMA: Schema = {
  applicationId: 0x464c4958,
  version: 4,
  pageSize: 4096,
  tables: [
    // One text as one facet has indexed it. An id is never used twice. It goes when no file has it and `kept` is past.
    `CREATE TABLE IF NOT EXISTS contents (
      id INTEGER PRIMARY KEY AUTOINCREMENT, facet TEXT NOT NULL, hash TEXT NOT NULL, kept INTEGER NOT NULL DEFAULT 0,
      UNIQUE (facet, hash))`,
    `CREATE TABLE IF NOT EXISTS files (
      facet TEXT, path TEXT, stamp TEXT, size INTEGER, content INTEGER, PRIMARY KEY (facet, path)) WITHOUT ROWID`,
    // How many contents have ever gone, so that a process knows when another has taken some away.
    "CREATE TABLE IF NOT EXISTS removals (id INTEGER PRIMARY KEY, count INTEGER)",
    "INSERT OR IGNORE INTO removals VALUES (0, 0)",

    "CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, start INTEGER, end INTEGER)",
    // By chunk. A content that has symbols instead has one, with no match in it, where its first chunk would be.
    "CREATE TABLE IF NOT EXISTS listings (id INTEGER PRIMARY KEY, listing TEXT)",
    `CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
      text, content = '', contentless_delete = 1, tokenize = ${TOKENIZER})`,
    "CREATE VIRTUAL TABLE IF NOT EXISTS occurrences USING fts5vocab (words, instance)",
    // How many words each of a content's chunks has.
    "CREATE TABLE IF NOT EXISTS lengths (content INTEGER PRIMARY KEY, lengths TEXT)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, embedding BLOB)",

    `CREATE TABLE IF NOT EXISTS definitions (
      content INTEGER, name TEXT, spans TEXT, needs TEXT, PRIMARY KEY (content, name))`,
    "CREATE INDEX IF NOT EXISTS definitions_by_name ON definitions (name, content, spans)",
    "CREATE TABLE IF NOT EXISTS uses (content INTEGER, name TEXT, spans TEXT, PRIMARY KEY (name, content)) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS uses_by_content ON uses (content)",

    `CREATE TRIGGER IF NOT EXISTS removal AFTER DELETE ON contents BEGIN
      DELETE FROM words WHERE ${itsRows(CHUNK_BITS + PLACE_BITS)};
      DELETE FROM lengths WHERE content = old.id;
      DELETE FROM chunks WHERE ${ITS_CHUNKS};
      DELETE FROM listings WHERE ${ITS_CHUNKS};
      DELETE FROM vectors WHERE ${ITS_CHUNKS};
      DELETE FROM definitions WHERE content = old.id;
      DELETE FROM uses WHERE content = old.id;
      UPDATE removals SET count = count + 1;
    END`,
  ],
};

/** The id of the content that is being added. */
export const NEW_CONTENT = "(SELECT max(id) FROM contents)";
