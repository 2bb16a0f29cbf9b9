import * as v from "valibot";
import { IMPACTS, type Impact, rankOf } from "../contracts/impact.ts";
import { type FieldType, HOOKS, type Hook } from "./hooks.ts";
import type { Candidate, Fields } from "./offer.ts";
import { Decimal, Whole } from "./outcomes.ts";

type Value = string | number | boolean;

export type Test = (fields: Fields) => boolean;

const VALUES: Record<FieldType, v.GenericSchema<unknown, Value>> = {
  text: v.string(),
  content: v.string(),
  flag: v.boolean(),
  whole: Whole,
  decimal: Decimal,
  impact: v.picklist(IMPACTS),
};

/** Text is compared exactly as it is: no case folding, normalizing or collation. */
const OPERATORS = {
  eq: (wanted) => (value) => value === wanted,
  ne: (wanted) => (value) => value !== wanted,
  lt: (wanted) => (value) => value < wanted,
  lte: (wanted) => (value) => value <= wanted,
  gt: (wanted) => (value) => value > wanted,
  gte: (wanted) => (value) => value >= wanted,
  "starts-with": (wanted) => (value) => (value as string).startsWith(wanted as string),
  "ends-with": (wanted) => (value) => (value as string).endsWith(wanted as string),
  contains: (wanted) => (value) => (value as string).includes(wanted as string),
} satisfies Record<string, (wanted: Value) => (value: Value) => boolean>;

export type Predicate =
  { field: string; op: keyof typeof OPERATORS; value: Value } | { field: string; op: "in" | "not-in"; value: Value[] };

const isOrdered = (type: FieldType): boolean => ["whole", "decimal", "impact"].includes(type);

function operatorsFor(type: FieldType): (keyof typeof OPERATORS)[] {
  if (isOrdered(type)) return ["eq", "ne", "lt", "lte", "gt", "gte"];
  return type === "flag" ? ["eq", "ne"] : ["eq", "ne", "starts-with", "ends-with", "contains"];
}

/** Every field of a hook, as a table names it. */
export const vocabularyOf = (hook: Hook): Map<string, FieldType> =>
  new Map(
    (["context", "candidate"] as const).flatMap((part) =>
      Object.entries(HOOKS[hook][part]).map(([name, type]) => [`${part}/${name}`, type] as const),
    ),
  );

/** The field decides which operators and values fit. */
export function Predicate(hook: Hook): v.GenericSchema<unknown, Predicate> {
  const forms = [...vocabularyOf(hook)].map(([name, type]) =>
    v.variant("op", [
      v.strictObject({ field: v.literal(name), op: v.picklist(operatorsFor(type)), value: VALUES[type] }),
      v.strictObject({ field: v.literal(name), op: v.picklist(["in", "not-in"]), value: v.array(VALUES[type]) }),
    ]),
  );
  return v.variant("field", forms);
}

export const fieldsOf = (predicates: readonly Predicate[]): string[] =>
  [...new Set(predicates.map(({ field }) => field))].sort();

/** A field's name in an offer, and its values in a form that compares. */
function reader(hook: Hook, field: string): [string, (value: Value) => Value] {
  const [part, name] = field.split("/") as ["context" | "candidate", string];
  const type = HOOKS[hook][part][name];
  return [
    name,
    type === "impact" ? (value) => rankOf(value as Impact) : type === "decimal" ? Number : (value) => value,
  ];
}

/** A field that the offer lacks satisfies no predicate. */
export function compileTest(hook: Hook, { field, op, value }: Predicate): Test {
  const [name, comparable] = reader(hook, field);
  const listed = new Set([value].flat().map(comparable));
  const holds =
    op === "in" || op === "not-in"
      ? (given: Value): boolean => listed.has(given) === (op === "in")
      : OPERATORS[op](comparable(value as Value));
  return (fields) => {
    const given = fields[name];
    return given !== undefined && holds(comparable(given));
  };
}

/** `lowest` and `highest` name a field that has an order. `by` takes any, in the order of `values`. */
export function Ranking(hook: Hook) {
  const fields = [...vocabularyOf(hook)].filter(([name]) => name.startsWith("candidate/"));
  const names = (some: typeof fields) => v.picklist(some.map(([name]) => name));
  const ordered = v.optional(names(fields.filter(([, type]) => isOrdered(type))));
  const values = v.array(v.union([v.string(), v.number(), v.boolean()]));
  return { lowest: ordered, highest: ordered, by: v.optional(v.strictObject({ field: names(fields), values })) };
}

/** Ties keep the order of the offer, and a candidate that lacks the field comes last. */
export function ranked(
  hook: Hook,
  candidates: readonly Candidate[],
  { lowest, highest, by }: { lowest?: string; highest?: string; by?: { field: string; values: Value[] } },
): Candidate[] {
  const sortBy = (list: readonly Candidate[], field: string | undefined, place: (value: Value) => number) => {
    if (field === undefined) return [...list];
    const [name, comparable] = reader(hook, field);
    const key = ({ [name]: value }: Candidate): number => (value === undefined ? Infinity : place(comparable(value)));
    return list.toSorted((a, b) => (key(a) === key(b) ? 0 : key(a) - key(b)));
  };
  const listed = by?.values.map(reader(hook, by.field)[1]) ?? [];
  const byNumber = sortBy(
    sortBy(candidates, highest, (value) => -value),
    lowest,
    Number,
  );
  return sortBy(byNumber, by?.field, (value) => (listed.includes(value) ? listed.indexOf(value) : Infinity));
}
