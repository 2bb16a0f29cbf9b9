import * as v from "valibot";
import { isRecord } from "../../core/contracts/json.ts";
import { done, type Failure, fail, type Result } from "../../core/contracts/result.ts";
import { isReserved } from "../../core/functionality/functionality.ts";
import { schemeOf } from "../../core/streams/address.ts";
import { LONGEST_TIMER_MS } from "./guard.ts";

// A schema's message says what its field must be.
const Callback = v.function("a function");
const texts = (pattern: RegExp, message: string) =>
  v.array(v.pipe(v.string(message), v.regex(pattern, message)), message);

const LIMIT = "a positive number of milliseconds, or -1";
const isLimit = (ms: unknown): boolean => ms === -1 || (typeof ms === "number" && ms > 0 && ms <= LONGEST_TIMER_MS);
const limited = { timeoutMs: v.optional(v.custom(isLimit, LIMIT)) };

const described = {
  ...limited,
  description: v.pipe(v.string("text"), v.regex(/\S/, "more than white space")),
  traits: v.optional(texts(/\S/, "a list of words")),
};

// Some libraries' schemas are functions, so this cannot be an object schema.
const isStandard = (schema: unknown): boolean => typeof Object(schema)["~standard"]?.validate === "function";

const SHAPES = {
  tool: v.strictObject({
    ...described,
    input: v.custom(isStandard, "a Standard Schema, such as one from Valibot, Zod or ArkType"),
    effect: v.optional(v.picklist(["host", "read", "pure"], "host, read or pure")),
    run: v.optional(Callback),
    worker: v.optional(v.union([v.instance(URL), v.string()], "a URL")),
  }),
  scheme: v.strictObject({
    ...described,
    read: Callback,
    list: v.optional(Callback),
    write: v.optional(Callback),
    remove: v.optional(Callback),
  }),
  format: v.strictObject({
    ...limited,
    extensions: v.pipe(texts(/^(\.[^./\s*]+)+$/, 'a list such as [".docx"]'), v.nonEmpty("a list of one or more")),
    mimetype: v.optional(v.pipe(v.string("text"), v.regex(/^[\w.+-]+\/[\w.+-]+$/, "a type such as text/csv"))),
    text: Callback,
  }),
};
type Kind = keyof typeof SHAPES;

const NAME = /^[A-Za-z][\w-]{0,63}$/;

/** Refused even where they are not installed, so that a host which works on one machine works on the next. */
const BUILT_IN = new Set("sh js node python3 jq sqlite mcp skills agents http https ws wss".split(" "));
const NO_KIT = { executors: [], tools: [], connectors: [], families: [] };

export const badDefinition = (kind: Kind, name: string, fault: string, recovery: string): Failure =>
  fail(400, `bad-${kind}`, `The ${kind} ${JSON.stringify(name)} ${fault}.`, { recovery });

function checkName(kind: Kind, name: string, names: readonly string[]): Result<void> {
  const refuse = (fault: string, recovery = "Give it another name."): Failure =>
    badDefinition(kind, name, fault, recovery);
  if (!NAME.test(name))
    return refuse("has a name that cannot be used", "Use up to 64 letters, digits, _ and -, starting with a letter.");
  if (isReserved(name, NO_KIT) || BUILT_IN.has(schemeOf(name))) return refuse("has a name that the engine uses");
  const twin = names.find((other) => other !== name && schemeOf(other) === schemeOf(name));
  return twin ? refuse(`would share the address ${schemeOf(name)}:/// with "${twin}"`) : done;
}

function checkShape(kind: Kind, name: string, definition: unknown): Result<void> {
  const [issue] = v.safeParse(SHAPES[kind], definition).issues ?? [];
  if (!issue) return done;
  const refuse = (fault: string): Failure =>
    badDefinition(kind, name, fault, `Its fields are ${Object.keys(SHAPES[kind].entries).join(", ")}.`);
  const field = issue.path?.[0]?.key;
  if (!isRecord(definition)) return refuse("is not an object");
  if (issue.expected === "never") return refuse(`has an unknown field, ${field}`);
  return refuse(issue.input === undefined ? `has no ${field}` : `needs its ${field} to be ${issue.message}`);
}

/** Checks all of a host's definitions of one kind. They come from JavaScript too, so the types prove nothing. */
export function checkDefinitions(kind: Kind, definitions: unknown): Result<void> {
  if (!isRecord(definitions) || definitions instanceof Map) {
    return fail(400, `bad-${kind}`, `The ${kind}s are not an object.`, {
      recovery: `Write ${kind}s: { name: definition }.`,
    });
  }
  const names = Object.keys(definitions);
  for (const name of names) {
    const named = kind === "format" ? done : checkName(kind, name, names);
    const checked = named.ok ? checkShape(kind, name, definitions[name]) : named;
    if (!checked.ok) return checked;
  }
  return done;
}
