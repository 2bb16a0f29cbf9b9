import jsone from "json-e";
import { isRecord } from "../contracts/json.ts";
import { messageOf, ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import { clip, oneLine } from "../text/characters.ts";

// The part of json-e that reads no clock and cannot make work out of nothing: no `now`, `fromNow`, `range` or `$reduce`.

const OPERATORS = ["$eval", "$if", "$switch", "$default", "$json", "$let", "$map", "$merge", "$flatten", "$reverse"];
const BUILT_IN =
  `true false null in min max sqrt ceil floor abs lowercase uppercase str number len strip rstrip lstrip split
  join typeof defined`.split(/\s+/);

/** Each `$let` or `$map` inside another can multiply a value's size. */
const MOST_NESTED_BINDERS = 2;
const MOST_CHARACTERS = 4 * 1024 * 1024;

const NEGATED_FIELD = /!\s*\w+\s*[.[]/;
const QUOTED = /'[^']*'|"[^"]*"/g;
const INTERPOLATION = /(?<!\$)\$\{((?:'[^']*'|"[^"]*"|[^}'"])*)\}/g;

/** The names that an expression reads: not its strings, its fields, or the keys of its objects. */
const namesIn = (expression: string): string[] =>
  expression
    .replace(QUOTED, (text, at: number) => (expression.slice(0, at).endsWith("defined(") ? text.slice(1, -1) : "0"))
    .replace(/([{,])\s*\w+\s*:/g, "$1")
    .match(/(?<![\w.])[A-Za-z_]\w*/g) ?? [];

/** What a template reads from outside itself, and the first thing in it that a flow may not use. */
export interface Reading {
  names: string[];
  fault?: string;
}

export function readTemplate(template: unknown): Reading {
  const [names, faults] = [new Set<string>(), [] as string[]];
  function visit(value: unknown, bound: readonly string[], binders: number): void {
    const read = (expression: unknown): void => {
      if (NEGATED_FIELD.test(String(expression).replace(QUOTED, "")))
        faults.push("has !a.b, which json-e reads as (!a).b, where !(a.b) is meant");
      for (const name of namesIn(String(expression))) if (!bound.includes(name)) names.add(name);
    };
    if (typeof value === "string") for (const [, expression] of value.matchAll(INTERPOLATION)) read(expression);
    else if (Array.isArray(value)) for (const item of value) visit(item, bound, binders);
    if (!isRecord(value)) return;

    const depth = binders + Number("$let" in value || "$map" in value);
    if (depth > MOST_NESTED_BINDERS) faults.push("nests $let and $map more than two deep");
    for (const [key, inner] of Object.entries(value)) {
      if (/^\$[A-Za-z]/.test(key) && !OPERATORS.includes(key)) faults.push(`uses ${key}, which flows do not have`);
      if (key === "$eval" || key === "$if") read(inner);
      else if (key === "$switch" && isRecord(inner)) {
        for (const test of Object.keys(inner)) if (test !== "$default") read(test);
        visit(Object.values(inner), bound, depth);
      } else {
        const own =
          key === "in" && isRecord(value.$let)
            ? Object.keys(value.$let)
            : (/^each\((.*)\)$/.exec(key)?.[1]?.split(/\s*,\s*/) ?? []);
        visit([key, inner], [...bound, ...own], depth);
      }
    }
  }
  visit(template, BUILT_IN, 0);
  return { names: [...names], fault: faults[0] };
}

/** A value that is put into a template is never rendered itself. */
export function render(template: unknown, values: Record<string, unknown>, place: string): Result<unknown> {
  const failed = (detail: string): Result<never> =>
    refuse("flow/step-failed", `${place} ${detail}.`, { boundary: "flow", axis: place });
  try {
    const rendered: unknown = jsone(template as string, values);
    return JSON.stringify(rendered).length > MOST_CHARACTERS
      ? failed(`comes to more than ${MOST_CHARACTERS} characters`)
      : ok(rendered);
  } catch (error) {
    return failed(`could not be rendered: ${oneLine(clip(messageOf(error), 200))}`);
  }
}
