import type { InStatement } from "@libsql/client/sqlite3";
import { LANGUAGES } from "../../formats/code/languages.ts";
import type { Occurrence, Symbols } from "../../formats/code/symbols.ts";
import type { Connection } from "../../storage/connection.ts";
import { select, sql } from "./database.ts";
import type { Answer, Facet } from "./facet.ts";
import type { Relation } from "./request.ts";
import { NEW_CONTENT } from "./schema.ts";

type Spans = [start: number, end: number][];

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
    for (const { mimetype, text } of sources) {
      const language = LANGUAGES.get(mimetype);
      const symbols = language && (await symbolsOf(language, text));
      derived.push(symbols && statementsOf(symbols));
    }
    return derived;
  },
};

/** `visible` holds the contents in which the name's own definitions count. */
export async function relate(
  database: Connection,
  { name, uses, needs }: Relation,
  visible: Set<number>,
): Promise<Answer> {
  const rowsOf = (table: string, names: Iterable<string>): Promise<[number, Spans][]> =>
    select(
      database,
      "content, json(spans)",
      `FROM ${table} WHERE name IN (SELECT value FROM json_each(?))`,
      JSON.stringify([...names]),
    );

  const own = needs
    ? await select<[number, string[]]>(database, "content, json(needs)", "FROM definitions WHERE name = ?", name)
    : [];
  const defined = new Set(own.flatMap(([content, names]) => (visible.has(content) ? names : [])));
  if (uses && needs) defined.add(name);

  const answer: Answer = new Map();
  for (const [content, spans] of [
    ...(await rowsOf("definitions", defined)),
    ...(await rowsOf("uses", uses ? [name] : [])),
  ]) {
    const matches = answer.get(content) ?? [];
    for (const [start, end] of spans) matches.push({ start, end });
    answer.set(content, matches);
  }
  for (const [content, matches] of answer) {
    matches.sort((a, b) => a.start - b.start || b.end - a.end);
    // One declaration can define several names.
    answer.set(
      content,
      matches.filter(({ start, end }, at) => start !== matches[at - 1]?.start || end !== matches[at - 1]?.end),
    );
  }
  return answer;
}
