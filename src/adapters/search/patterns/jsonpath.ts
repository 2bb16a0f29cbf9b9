import { exec } from "jsonpath-rfc9535";
import { messageOf, ok } from "../../../core/contracts/result.ts";
import type { Match } from "../../../core/ports/search.ts";
import { TOO_DEEP, unparsable } from "../../formats/read.ts";
import { FORMATS } from "../../formats/table.ts";
import { childOf, type Issue, type Json, jsonOf, type Tree } from "../../formats/views.ts";
import { badPattern } from "../problems.ts";
import type { Select } from "./structure.ts";

const QUOTED = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g;
const TYPED_COMPARISON = /[=<>]\s*(?:-?\d|true\b|false\b)|(?:\b\d+|\btrue|\bfalse)\s*(?:[<>]|[=!]=)/;
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
/** With exactly three digits after it, the comma could as well separate thousands. */
const DECIMAL_COMMA = /^[+-]?\d+,(?!\d{3}$)\d+$/;
/** Such as 1,234, 1 234,50, $5, 12% or (3). */
const FORMATTED_NUMBER = /^[\p{Sc}\s(+−-]*\d[\d\s.,'’]*[\p{Sc}\s%)-]*$/u;

/**
 * Where every value is text, a comparison with a number or a boolean would never hold. So for such an expression, text
 * that spells one is one, unless the expression quotes it. A number that could be read two ways is an issue.
 */
function typedValue(tree: Tree, expression: string, issues: Issue[]): Json {
  if (!TYPED_COMPARISON.test(expression.replace(QUOTED, "''"))) return jsonOf(tree);
  const quoted = new Set([...expression.matchAll(QUOTED)].map(([, single, double]) => single ?? double));
  const filters = expression.slice(expression.indexOf("?"));
  return jsonOf(tree, ({ value = null, start }, name) => {
    if (typeof value !== "string" || quoted.has(value)) return value;
    if (NUMBER.test(value) || DECIMAL_COMMA.test(value)) return Number(value.replace(",", "."));
    if (/^(true|false)$/i.test(value)) return value.toLowerCase() === "true";
    if (FORMATTED_NUMBER.test(value) && filters.includes(name)) {
      issues.push({ offset: start, cause: `${JSON.stringify(value)} in ${name} is not a plain number` });
    }
    return value;
  });
}

/** The library gives keys as they are written in a normalized path. */
const unescaped = (key: string): string =>
  key.includes("\\")
    ? JSON.parse(`"${key.replace(/\\.|"/g, (each) => (each === "\\'" ? "'" : each === '"' ? '\\"' : each))}"`)
    : key;

function matchAt(root: Tree, path: (string | number)[], value: unknown): Match {
  const locator = `$${path.map((key) => (typeof key === "number" ? `[${key}]` : `['${key}']`)).join("")}`;
  let tree = root;
  const reached = path.every((key) => {
    const child = childOf(tree, typeof key === "number" ? key : unescaped(key));
    tree = child ?? tree;
    return child !== undefined;
  });
  const match = { start: tree.start, end: tree.end, locator };
  return reached && !tree.loose
    ? match
    : { ...match, value: typeof value === "string" ? value : JSON.stringify(value) };
}

export const selectByJsonPath: Select<Tree> = (tree, expression, source) => {
  const issues: Issue[] = [];
  const matches = new Map<string | undefined, Match>();
  try {
    const json = FORMATS.get(source.mimetype)?.untyped ? typedValue(tree, expression, issues) : jsonOf(tree);
    if (issues[0]) return unparsable(source, issues[0], "Write it like 1234.5, or compare it as quoted text.");
    exec(json, expression, (value, path) => {
      const match = matchAt(tree, path, value);
      matches.set(match.locator, match);
    });
  } catch (error) {
    return error instanceof RangeError ? unparsable(source, TOO_DEEP) : badPattern(messageOf(error));
  }
  return ok([...matches.values()]);
};
