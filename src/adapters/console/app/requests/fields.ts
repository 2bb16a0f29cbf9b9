import { isRecord, parseJson } from "../../../../core/contracts/json.ts";
import type { Schema } from "../api/shapes.ts";

/** One control of a question's form. Whatever is too intricate for a control is typed as JSON. */
export interface Field {
  /** The property that it fills. With none, it is the whole answer. */
  name?: string;
  label: string;
  help?: string;
  isRequired: boolean;
  kind: "choice" | "text" | "number" | "json";
  choices: { label: string; value: unknown }[];
  /** What it starts with, as it would be typed. A choice is typed as its place in the list. */
  initial: string;
}

const KINDS: Record<string, Field["kind"]> = { string: "text", number: "number", integer: "number" };

const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

function choicesOf({ type, enum: listed }: Schema): Field["choices"] {
  if (Array.isArray(listed)) return listed.map((value) => ({ label: textOf(value), value }));
  return type === "boolean" ? [true, false].map((value) => ({ label: value ? "Yes" : "No", value })) : [];
}

/** Whoever asks writes the schema, so nothing in it is taken on trust. */
function fieldOf(given: unknown, isRequired: boolean, name?: string): Field {
  const schema: Schema = isRecord(given) ? given : {};
  const choices = choicesOf(schema);
  const plainKind = Object.entries(KINDS).find(([type]) => type === schema.type)?.[1];
  const kind = choices.length > 0 ? "choice" : (plainKind ?? "json");
  const chosen = choices.findIndex(({ value }) => value === schema.default);
  const preset = kind === "choice" ? (chosen < 0 ? undefined : chosen) : schema.default;
  const described = typeof schema.description === "string" ? schema.description : undefined;
  return {
    ...{ name, isRequired, kind, choices },
    label: typeof schema.title === "string" ? schema.title : (name ?? "Answer"),
    help: kind === "json" ? `JSON that fits ${JSON.stringify(schema)}` : described,
    initial: preset === undefined ? "" : textOf(preset),
  };
}

export function fieldsOf(schema: Schema): Field[] {
  const { properties, required } = schema;
  if (!isRecord(properties)) return [fieldOf(schema, true)];
  const isRequired = (name: string): boolean => Array.isArray(required) && required.includes(name);
  return Object.entries(properties).map(([name, property]) => fieldOf(property, isRequired(name), name));
}

function read({ kind, choices }: Field, typed: string): unknown {
  if (typed === "") return undefined;
  if (kind === "choice") return choices[Number(typed)]?.value;
  // What is not JSON goes as text, and the server says how it does not fit.
  return kind === "text" ? typed : kind === "number" ? Number(typed) : (parseJson(typed) ?? typed);
}

export function payloadOf(fields: Field[], typed: string[]): unknown {
  const values = fields.map((field, index) => [field.name, read(field, typed[index] ?? "")] as const);
  const whole = values.find(([name]) => name === undefined);
  return whole ? whole[1] : Object.fromEntries(values);
}
