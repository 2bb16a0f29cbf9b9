import type { Problem } from "../contracts/result.ts";
import { type Shown, show } from "../edits/show.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import { fitPage, textsOf } from "../log/body.ts";
import type { Resource } from "../resources/resource.ts";
import { plural } from "../text/characters.ts";
import { asScope, each, sizeOf } from "../text/intervals.ts";

const RUNS_NAMED = 4;

/** The row for some lines of a resource: which they are, out of how many, and what else there is to read. */
export function reading(resource: Resource, shown: Shown, facts?: Record<string, unknown>): Partial<Draft> {
  const numbers = shown.body?.numbers ?? [];
  const [count, total] = [sizeOf(numbers), resource.lines.count];
  const which = count === 0 ? "none" : numbers.length > RUNS_NAMED ? count : numbers.map(asScope).join("");
  const range = `${count === total ? "" : `${which} of `}${plural(total, "line")}`;
  return {
    ...shown,
    status: total === 0 ? 204 : 200,
    facts: { ...resource.facts, channels: resource.channels, range, ...facts },
  };
}

/** The first page of a resource. */
export function preview(resource: Resource, context: Context): Partial<Draft> {
  const { lines } = resource;
  const { lines: count, chars } = fitPage(textsOf(lines, each([[1, lines.count]])), context.settings);
  if (chars === undefined) return reading(resource, show(resource, [[1, count]], context));
  const shown = show(resource, [[1, 1]], context, () => `${lines.slice(0, chars)}…`);
  return reading(resource, shown, { cut: [lines.region(0, chars)] });
}

/** A structural pattern met text that does not parse, so the text itself is the answer. */
export function unparsed(resource: Resource, cause: Problem, context: Context): Partial<Draft> {
  const page = preview(resource, context);
  return { ...page, status: 203, facts: { ...page.facts, unparsed: cause.detail } };
}
