import type { Selection } from "../../parser/index.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { textContent } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import type { Resource, Stored } from "../resources/resource.ts";
import { detached } from "../text/characters.ts";
import { type Interval, subtract } from "../text/intervals.ts";
import { isEdge, isWhole, resolveScope } from "../text/scope.ts";
import { linesTouched, matchesIn } from "./select.ts";
import { Freshness } from "./stale.ts";

/** What a COPY or MOVE carries. `lines` are the ones it was taken from, unless it is a whole resource. */
export interface Cargo extends Pick<Stored, "bytes" | "text" | "mode"> {
  lines?: Interval[];
}

export const takesAll = ({ scope, matcher }: Selection): boolean => !matcher && (!scope || isWhole(scope));

/** The text that a source's scope and pattern select. */
export async function textCargo(resource: Resource, source: Selection, context: Context): Promise<Result<Cargo>> {
  const { lines, gone = [], stored, address } = resource;
  const { scope, matcher } = source;
  if (stored && !stored.binary && stored.text === undefined) {
    return fail(415, "not-utf8", `${address} is not valid UTF-8, so none of it can go into other text.`, {
      recovery: "Copy or move it whole, to a new file.",
    });
  }
  const textOf = (chosen: Interval[]): string =>
    subtract(chosen, gone)
      .map(([first, last]) => lines.slice(lines.start(first), lines.start(last + 1)))
      .join("");
  if (takesAll(source)) return ok(textContent(textOf([[1, lines.count]])));

  // The start must exist, as for a write, but the two edges hold nothing to take.
  const resolved = scope ? resolveScope(scope, lines, isEdge(scope) ? "read" : "write") : ok(undefined);
  if (!resolved.ok) return resolved;
  const span = resolved.value;
  const fresh = new Freshness(resource, context).check(source, span);
  if (!fresh.ok) return fresh;

  const found = matcher && (await matchesIn(resource, matcher, scope, context));
  if (found && !found.ok) return found;
  const taken: Interval[] = found ? linesTouched(resource, found.value.matches) : span ? [[span.first, span.last]] : [];
  const text = !found && span?.kind === "region" ? lines.slice(span.start, span.end) : textOf(taken);
  return ok({ ...textContent(detached(text)), lines: taken });
}
