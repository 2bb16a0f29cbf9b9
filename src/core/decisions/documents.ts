import * as v from "valibot";
import { isRecord, parseJson } from "../contracts/json.ts";
import { type Failure, ok, type Result } from "../contracts/result.ts";
import { clip, oneLine } from "../text/characters.ts";
import { encode } from "../text/encoding.ts";
import { fixed } from "./bounds.ts";
import { refuse } from "./refusals.ts";

const IDENTIFIER = "identifier: ";

/** The two keys that say what a document is. */
export const header = <const S extends string>(schema: S) => ({
  schema: v.literal(schema),
  "schema/v": v.optional(v.literal(1), 1),
});

export const Label = v.pipe(
  v.string(),
  v.regex(/^[a-z0-9]+(?:[._-][a-z0-9]+)*$/, "lowercase words joined by dots, dashes or underscores"),
  v.maxLength(64),
);

export const Instant = v.pipe(
  v.string(),
  v.isoTimestamp("a time such as 2030-01-31T18:00:00Z"),
  v.check((text) => Number.isFinite(Date.parse(text)), "a time that exists"),
);

export const instant = (ms: number): string => new Date(ms).toISOString();

export const tooLarge = (what: string, limit: Parameters<typeof fixed>[0], boundary: string): Failure =>
  refuse("contract/too-large", `${what} is past ${limit}, which is ${fixed(limit)}.`, { boundary, axis: limit });

/** Whether it can be made canonical, and so signed: it is not too deep, and holds no half of a character. */
function faultIn(value: unknown, depth: number): "deep" | "broken" | undefined {
  if (typeof value === "string") return value.isWellFormed() ? undefined : "broken";
  if (typeof value === "number") return Number.isFinite(value) ? undefined : "broken";
  if (typeof value !== "object" || value === null) return undefined;
  if (depth === 0) return "deep";
  for (const part of Object.entries(value).flat()) {
    const fault = faultIn(part, depth - 1);
    if (fault) return fault;
  }
  return undefined;
}

/** JSON text that is safe to look into. `what` names it in a refusal. */
export function readJson(text: string, what: string, boundary: string): Result<unknown> {
  const most = fixed("documentBytes");
  if (text.length > most || encode(text).length > most) return tooLarge(what, "documentBytes", boundary);
  try {
    return ok(JSON.parse(text.replace(/^\uFEFF/, "")));
  } catch (error) {
    const place = /position \d+|line \d+/.exec(String(error))?.[0];
    return refuse("contract/invalid", `${what} is not JSON${place ? ` (at ${place})` : ""}.`, { boundary });
  }
}

function describe(issue: v.BaseIssue<unknown>): string {
  if (issue.type.endsWith("object") && issue.expected === "never") return "is not a known field";
  if (issue.received === "undefined") return "is missing";
  const expected = issue.message.startsWith("Invalid") ? (issue.expected ?? "of another form") : issue.message;
  return `must be ${clip(expected.replace(IDENTIFIER, ""), 300)}`;
}

/** The one gate that every policy document comes through. A refusal says where it is wrong, and does not quote it. */
export function checkDocument<T>(
  schema: v.GenericSchema<unknown, T>,
  value: unknown,
  what: string,
  boundary: string,
): Result<T> {
  const fault = faultIn(value, fixed("documentDepth"));
  if (fault === "deep") return tooLarge(what, "documentDepth", boundary);
  if (fault) return refuse("contract/invalid", `${what} holds a broken character or number.`, { boundary });
  const parsed = v.safeParse(schema, value, { abortEarly: true });
  if (parsed.success) return ok(parsed.output);

  const [issue] = parsed.issues;
  const axis = oneLine(clip(v.getDotPath(issue) ?? "", 200));
  const code = /(^|\.)schema(\/v)?$/.test(axis)
    ? "contract/unknown-schema"
    : issue.message.startsWith(IDENTIFIER)
      ? "identifier/invalid"
      : issue.type === "max_length"
        ? "contract/too-large"
        : "contract/invalid";
  return refuse(code, `${what}${axis && `: ${axis}`} ${describe(issue)}.`, { boundary, axis: axis || undefined });
}

/** The `schema` of a document, if it says. */
export const schemaOf = (value: unknown): unknown => (isRecord(value) ? value.schema : undefined);

/** Undefined values go, as they would on the way to storage. */
export const plain = <T>(value: T): T => parseJson(JSON.stringify(value)) as T;
