import { isObject, type JsonObject, parseJson } from "../language/json.ts";
import type { Span } from "../language/text.ts";

/** A tool call in any family's markup, reduced to what they all have. */
export interface Call extends Span {
  /** The tool's name, and any slots written after it. */
  heading: string;
  parameters: [name: string, value: unknown][];
  /** What it holds outside any parameter. */
  text: string;
  /** Its markup reached its own end. */
  closed: boolean;
}

export type Role = "target" | "scope" | "bound" | "pattern" | "aside" | "body";

const PARAMETERS: Record<Role, string[]> = {
  target: ["path", "file", "file_path", "target", "uri", "resource"],
  scope: ["scope", "lines", "range"],
  bound: ["start", "end", "offset", "limit"],
  pattern: ["pattern", "query", "regex"],
  aside: ["aside", "description", "reason", "comment"],
  body: ["body", "text", "content", "input", "command"],
};

export const PARAMETER_NAMES = Object.values(PARAMETERS).flat();

export const roleOf = (parameter: string): Role | undefined =>
  (Object.keys(PARAMETERS) as Role[]).find((role) => PARAMETERS[role].includes(parameter.toLowerCase()));

/** The keys that may name the operation, the likeliest first. */
const NAME_KEYS = ["op", "verb", "action", "name", "cmd"];
const ARGUMENT_KEYS = ["arguments", "parameters", "args", "params", "input"];

/** Takes the operation's name out of the parameters of a call that has none of its own. */
export function named(call: Call): Call {
  const entry = NAME_KEYS.flatMap((wanted) => call.parameters.filter(([key]) => key.toLowerCase() === wanted))[0];
  if (typeof entry?.[1] !== "string") return call;
  return { ...call, heading: entry[1], parameters: call.parameters.filter((each) => each !== entry) };
}

/** The entries of a JSON call, with those of its `arguments` in place of that key. */
export function flatten(object: JsonObject): Call["parameters"] {
  return Object.entries(isObject(object.function) ? object.function : object).flatMap(([key, value]) => {
    const nested = key !== "input" && typeof value === "string" ? parseJson(value) : value;
    return ARGUMENT_KEYS.includes(key) && isObject(nested) ? Object.entries(nested) : [[key, value]];
  });
}

export function jsonCall(object: JsonObject, span: Span): Call {
  const { id: _id, ...rest } = object;
  // Named before it is flattened, since an argument may be called `name` or `action` too.
  const call = named({ ...span, heading: "", parameters: Object.entries(rest), text: "", closed: true });
  const flat = { ...call, parameters: flatten(Object.fromEntries(call.parameters)) };
  return isGeneric(flat) ? named(flat) : flat;
}

/** Whether the call's name only says that it is some operation. */
export const isGeneric = ({ heading }: Call): boolean => /^(?:op)?$/i.test(heading.trim());
