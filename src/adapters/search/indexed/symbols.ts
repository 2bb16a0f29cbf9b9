import type { InStatement } from "@libsql/client/sqlite3";
import type { Match } from "../../../core/ports/search.ts";
import { LANGUAGES } from "../../formats/code/languages.ts";
import type { Occurrence, Symbols } from "../../formats/code/symbols.ts";
import type { Connection } from "../../storage/connection.ts";
import { select, sql } from "./database.ts";
import type { Facet } from "./facet.ts";
import { addListings } from "./listings.ts";
import type { Relation } from "./request.ts";
import { NEW_CONTENT } from "./schema.ts";

export type Spans = [start: number, end: number][];

function byName<T extends Occurrence>(occurrences: T[]): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const each of occurrences) groups.get(each.name)?.push(each) ?? groups.set(each.name, [each]);
  return [...groups];
}

const spansOf = (occurrences: Occurrence[]): Spans => occurrences.map(({ start, end }) => [start, end]);

function statementsOf({ definitions, uses }: Symbols): InStatement[] {
  const defined = byName(definitions).map(([name, all]) => [
    name,
    spansOf(all),
    [...new Set(all.flatMap(({ needs }) => needs))],
  ]);
  const used = byName(uses).map(([name, all]) => [name, spansOf(all)]);
  return [
    sql(
      `INSERT OR IGNORE INTO definitions SELECT ${NEW_CONTENT}, value ->> 0, value -> 1, value -> 2 FROM json_each(?)`,
      JSON.stringify(defined),
    ),
    sql(
      `INSERT OR IGNORE INTO uses SELECT ${NEW_CONTENT}, value ->> 0, value -> 1 FROM json_each(?)`,
      JSON.stringify(used),
    ),
  ];
}

export const SYMBOLS: Facet = {
  name: "symbols",
  // A syntax tree takes some fifty times the memory of its text, and WebAssembly never gives memory back.
  maxBytes: 4 << 20,
  batchBytes: 1 << 20,
  async derive(sources) {
    const { symbolsOf } = await import("../../formats/code/symbols.ts");
    const derived: (InStatement[] | undefined)[] = [];
    for (const source of sources) {
      const language = LANGUAGES.get(source.mimetype);
      const symbols = language && (await symbolsOf(language, source.text));
      derived.push(symbols && [...statementsOf(symbols), addListings(source, [undefined])]);
    }
    return derived;
  },
};

/** For each content that defines the name, the names that those definitions use. */
export const definersOf = async (database: Connection, { name, needs }: Relation): Promise<[number, string[]][]> =>
  needs ? select(database, "content, json(needs)", "FROM definitions WHERE name = ?", name) : [];

/** One declaration can define several names. */
function distinct(spans: Spans): Spans {
  if (spans.length === 1) return spans;
  spans.sort((a, b) => a[0] - b[0] || b[1] - a[1]);
  return spans.filter((span, at) => at === 0 || span[0] !== spans[at - 1]?.[0] || span[1] !== spans[at - 1]?.[1]);
}

export const matchesAt = (spans: Spans): Match[] => spans.map(([start, end]) => ({ start, end }));

/** The places in each content, by its id. `definers` are those whose definitions of the name count. */
export async function relate(
  database: Connection,
  { name, uses, needs }: Relation,
  definers: [number, string[]][],
): Promise<Map<number, Spans>> {
  const rowsOf = (table: string, names: Iterable<string>): Promise<[number, Spans][]> =>
    select(
      database,
      "content, json(spans)",
      `FROM ${table} WHERE name IN (SELECT value FROM json_each(?))`,
      JSON.stringify([...names]),
    );

  const defined = new Set(definers.flatMap(([, names]) => names));
  if (uses && needs) defined.add(name);
  const rows = (await rowsOf("definitions", defined)).concat(await rowsOf("uses", uses ? [name] : []));
  const places = new Map<number, Spans>();
  for (const [content, spans] of rows) {
    const earlier = places.get(content);
    if (earlier) for (const span of spans) earlier.push(span);
    else places.set(content, spans);
  }
  for (const [content, spans] of places) places.set(content, distinct(spans));
  return places;
}
