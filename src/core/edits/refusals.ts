import { isKind, type Problem, problem } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { refused } from "../effects/review.ts";
import type { Draft } from "../journal/rows.ts";
import type { Resource } from "../resources/resource.ts";
import { ANCHOR_LENGTH } from "../text/anchors.ts";
import { each, type Interval } from "../text/intervals.ts";
import { firstPage, showBriefly } from "./show.ts";
import type { Edit } from "./splice.ts";

export const overlapping = (address: string): Problem =>
  problem(409, "edits-overlap", `Two edits of ${address} in this turn touch the same text, so none was written.`, {
    recovery:
      "All of a turn's edits to a file refer to its text before the turn. Join those that overlap; <1,-1> must stand alone.",
  });

export const blocked = (address: string): Problem =>
  problem(424, "batch-failed", `Another edit of ${address} in this turn failed, so this one was not written either.`, {
    recovery: "Send it again with the other one corrected.",
  });

/** The number that a line had in the newest row that showed it under this anchor. */
function lineShownAs(anchor: string, address: string, { self }: Context): number | undefined {
  const position = (anchors = ""): number => anchors.indexOf(anchor) / ANCHOR_LENGTH;
  const shown = self.log.items.findLast(
    ({ row }) => row.shows?.address === address && Number.isInteger(position(row.body?.anchors)),
  );
  const body = shown?.row.body;
  return body && [...each(body.numbers ?? [])][position(body.anchors)];
}

/** Where a refused edit was aimed, as near as can be told. An anchor that is gone is looked up where it was shown. */
function aimOf({ scope }: Edit, cause: Problem, { address }: Resource, context: Context): Interval | undefined {
  if (Array.isArray(cause.lines)) return [Number(cause.lines[0]), Number(cause.lines[1])];
  const marks = scope?.marks.filter((_, index) => scope.marks.length <= 2 || index % 2 === 0) ?? [];
  const numbers = marks.map((mark) =>
    typeof mark === "number" ? mark : lineShownAs(mark.slice(1, 6), address, context),
  );
  const [first, last = first] = numbers.filter((line) => line !== undefined);
  return first === undefined || last === undefined || first < 1 ? undefined : [first, last === -1 ? Infinity : last];
}

/** A refusal over coordinates shows the lines as they are, so that the retry needs no READ. */
export function refusal(edit: Edit, cause: Problem, current: Resource, context: Context): Draft {
  const draft = refused(edit.draft, { ...cause, lines: undefined });
  const isAboutLines = ["stale-lines", "stale-anchor", "edit-collision"].some((kind) => isKind(cause, kind));
  const aim = isAboutLines ? aimOf(edit, cause, current, context) : undefined;
  if (!aim) return draft;
  const reach = context.settings.receiptContext + context.settings.anchorContext;
  const around = firstPage(current, [[Math.min(aim[0], current.lines.count) - reach, aim[1] + reach]], context);
  const { cut: _cut, ...shown } = showBriefly(current, around, new Map(), context);
  return { ...draft, ...shown };
}
