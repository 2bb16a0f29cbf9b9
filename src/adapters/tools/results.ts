import { fail, ok, type Result } from "../../core/contracts/result.ts";
import { causeOf, inBrief } from "./guard.ts";

const LONGEST_RESULT = 8 * 2 ** 20;
const TOO_LONG = `it is longer than ${LONGEST_RESULT} characters`;

/** Such as `Map`. JSON would write these as `{}` or leave them out, and the model would take that for the answer. */
function foreignKind(value: unknown): string | undefined {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return /^(Object|Array|String|Number|Boolean|Null|Undefined)$/.test(kind) ? undefined : kind;
}

/** Counts as it goes, since a small value with shared parts can stand for an endless text. */
function toJson(value: unknown): string {
  let length = 0;
  function inspect(this: unknown, key: string, item: unknown): unknown {
    length += 3 + (Array.isArray(this) ? 0 : key.length) + (typeof item === "string" ? item.length : 0);
    if (length > LONGEST_RESULT) throw new RangeError(TOO_LONG);
    const kind = foreignKind(item);
    const isMethod = key !== "" && typeof item === "function";
    if (kind && !isMethod) throw new TypeError(`JSON has no form for the ${kind}${key && ` at "${key}"`}`);
    return item;
  }
  return JSON.stringify(value, inspect, 1) ?? "";
}

/** What a host's function returned, as a model will read it. */
export function resultText(name: string, value: unknown): Result<string> {
  const refuse = (cause: string): Result<never> =>
    fail(500, "bad-result", `${name} ran, but its result cannot be shown: ${inBrief(cause)}.`, {
      recovery: cause === TOO_LONG ? "Ask it for less." : "It must return a string, or data that JSON can hold.",
    });
  try {
    const text = typeof value === "string" ? value : toJson(value);
    return text.length > LONGEST_RESULT ? refuse(TOO_LONG) : ok(text);
  } catch (thrown) {
    return refuse(causeOf(thrown));
  }
}
