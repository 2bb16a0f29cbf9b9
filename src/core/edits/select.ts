import type { Matcher, Scope } from "../../parser/index.ts";
import { paced } from "../contracts/pace.ts";
import { type Failure, fail, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Match } from "../ports/search.ts";
import type { Resource } from "../resources/resource.ts";
import { type Interval, merge } from "../text/intervals.ts";
import { resolveScope, type Span } from "../text/scope.ts";

export const isIndexed = (matcher: Matcher | null): boolean =>
  matcher?.dialect === "semantic" || matcher?.dialect === "graph";

export const selectsNoText = (): Failure =>
  fail(400, "indexed-pattern", "A ~ or & pattern ranks and relates resources; it does not select text.", {
    recovery: "Use it with FIND, then give the lines as a scope.",
  });

/** A pattern's matches in one resource. With a scope, those that lie inside it, or those that touch it. */
export async function matchesIn(
  resource: Resource,
  matcher: Matcher,
  scope: Scope | null,
  context: Context,
  fit: "inside" | "touching" = "inside",
): Promise<Result<{ matches: Match[]; span?: Span }>> {
  if (isIndexed(matcher)) return selectsNoText();
  const span = scope ? resolveScope(scope, resource.lines, "read") : ok(undefined);
  if (!span.ok) return span;
  const source = {
    key: resource.address,
    mimetype: resource.mimetype,
    text: await paced(resource.lines.whole(), context.system),
  };
  const found = await context.search.locate(matcher, source, {
    timeoutMs: context.settings.matchTimeoutMs,
    signal: context.signal,
  });
  if (!found.ok) return found;

  const { start = 0, end = Infinity } = span.value ?? {};
  const isTrimmed = ({ start }: Match): boolean =>
    resource.gone?.some(
      ([first, last]) => start >= resource.lines.start(first) && start < resource.lines.start(last + 1),
    ) ?? false;
  // An empty match at the end of whole lines is on the line after them.
  const within = (match: Match): boolean =>
    match.start >= start &&
    match.end <= end &&
    (match.start < end || span.value?.kind !== "lines" || end === resource.lines.end(span.value.last));
  const fits = (match: Match): boolean =>
    within(match) || (fit === "touching" && match.start < end && match.end > start);
  return ok({ matches: found.value.filter((match) => fits(match) && !isTrimmed(match)), span: span.value });
}

/** The lines that some matches touch. */
export const linesTouched = ({ lines }: Resource, matches: readonly Match[]): Interval[] =>
  merge(matches.map(({ start, end }) => lines.touched(start, end)).filter(([first]) => first <= lines.count));
