import type { Mark, Scope } from "../../parser/index.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { type Curation, rowPath } from "../journal/rows.ts";
import { curated, type Item } from "../log/log.ts";
import { selectRows } from "../log/select.ts";
import { logScheme, rowResource } from "../resources/history.ts";
import { notFound } from "../resources/resource.ts";
import { Locator, locate } from "../resources/schemes.ts";
import { ANCHOR_LENGTH } from "../text/anchors.ts";
import type { Interval } from "../text/intervals.ts";
import { formatScope } from "../text/scope.ts";
import { matching } from "./matching.ts";
import { draftOf, failing, type PlainStep, type Plan } from "./step.ts";

/** An anchor is either one that the row shows, or one from a READ of the row. */
function lineOf(mark: Mark, item: Item, context: Context): number | undefined {
  if (typeof mark === "number") return mark;
  const anchor = mark.slice(1, 6);
  const shown = (item.row.body?.anchors?.indexOf(anchor) ?? -1) / ANCHOR_LENGTH;
  const [line, other] = Number.isInteger(shown) ? [shown + 1] : rowResource(item, context).lines.find(anchor);
  return line === undefined || other ? undefined : line + Number(mark.slice(6));
}

/** Lines that a body does not have select nothing, and that is no fault. */
function linesOf({ marks: [from = 1, to = from] }: Scope, item: Item, context: Context): Interval {
  const [first, last] = [lineOf(from, item, context), lineOf(to, item, context)];
  if (first === undefined || last === undefined || first < 0) return [1, 0];
  return [first, last === -1 ? Number.MAX_SAFE_INTEGER : last];
}

async function chooseRows(
  { statement: { op, target, matcher } }: PlainStep,
  required: string[],
  context: Context,
): Promise<Result<Item[]>> {
  if (!target && !matcher && required.length === 0) {
    return fail(400, "nothing-selected", `${op} needs rows to act on.`, {
      recovery: `Give an address such as (log:///1/2), a pattern, or [{"tags":["name"]}].`,
    });
  }
  const locator = target
    ? locate(target, op, context)
    : ok(new Locator({ scheme: "log", authority: "", path: "" }, logScheme, context));
  if (!locator.ok) return locator;
  const { address, name } = locator.value;
  if (address.scheme !== "log") {
    return fail(501, "not-in-log", `${op} acts on rows of the log, and ${name} is not one.`, {
      recovery: "Give a row's log:/// address.",
    });
  }
  const selected = selectRows(
    context.self.log,
    address.authority ? `${address.authority}/${address.path}` : address.path,
  );
  if (!selected.ok) return selected;

  const { logStart } = openTurn(context);
  const earlier = selected.value.items.filter(({ index }) => index < logStart);
  if (selected.value.exact && earlier.length === 0)
    return notFound(name, "Only rows from earlier turns, not yet killed, can be chosen.");
  const tagged = earlier.filter(({ tags }) => required.every((tag) => tags.includes(tag)));
  if (!matcher) return ok(tagged);
  const hits = await matching(
    locator.value,
    tagged.map(({ row }) => rowPath(row)),
    matcher,
    context,
  );
  if (!hits.ok) return hits;
  const matched = new Set(hits.value.map(({ key }) => key));
  return ok(tagged.filter(({ row }) => matched.has(rowPath(row))));
}

const stateOf = ({ folded, trimmed, tags, place }: Item): string => `${folded}|${trimmed}|${tags}|${place}`;

/** OPEN, FOLD, and KILL in the log. Address, pattern and tags choose rows; the scope chooses lines of each. */
export async function curate(step: PlainStep, context: Context): Promise<Plan> {
  const { op, scope } = step.statement;
  const signed = (sign: string): string[] => step.tags.filter((tag) => tag.startsWith(sign)).map((tag) => tag.slice(1));
  const [addTags, removeTags] = [signed("+"), signed("-")];
  const torn = addTags.find((tag) => removeTags.includes(tag));
  if (torn) return failing(step, fail(400, "tag-conflict", `The tag ${torn} is both added and removed.`));
  if (
    scope &&
    (scope.marks.length > 2 || scope.marks.some((mark) => typeof mark === "number" && !Number.isInteger(mark)))
  ) {
    return failing(
      step,
      fail(416, "bad-scope", `${formatScope(scope)} is not one line or a range of lines.`, {
        recovery: "Write <5> or <5,20>.",
      }),
    );
  }

  const items = await chooseRows(
    step,
    step.tags.filter((tag) => !/^[+-]/.test(tag)),
    context,
  );
  if (!items.ok) return failing(step, items);
  const facts = { matched: items.value.length };
  if (items.value.length === 0) return { rows: [draftOf(step, { status: 204, display: "once", facts })] };

  const action = op === "OPEN" ? "open" : op === "FOLD" ? "fold" : scope ? "trim" : "retire";
  const curation: Curation = { action, rows: [], addTags, removeTags };
  for (const item of items.value) {
    const lines = scope ? linesOf(scope, item, context) : undefined;
    // Only what changes is stored, so sweeping a long log again costs the journal nothing.
    if (stateOf(curated(item, curation, lines)) !== stateOf(item)) curation.rows.push({ row: item.index, lines });
  }
  // The row stays out of the packet, or making room would take some.
  return { curation, rows: [draftOf(step, { display: "hidden", facts })] };
}
