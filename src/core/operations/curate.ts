import type { Mark, Scope } from "../../parser/index.ts";
import { displayTarget, toAddress } from "../address/address.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { type Curation, rowPath } from "../journal/rows.ts";
import { curated, type Item } from "../log/log.ts";
import { selectRows } from "../log/select.ts";
import { logScheme, rowResource } from "../resources/history.ts";
import { notFound } from "../resources/resource.ts";
import { Locator } from "../resources/schemes.ts";
import { ANCHOR_LENGTH } from "../text/anchors.ts";
import type { Interval } from "../text/intervals.ts";
import { formatScope } from "../text/scope.ts";
import { matching } from "./matching.ts";
import { draftOf, failing, type PlainStep, type Plan } from "./step.ts";

/** An anchor is either one that the row shows, or one from a READ of the row. */
function lineOf(mark: Mark, item: Item, context: Context): number | undefined {
  if (typeof mark === "number") return mark;
  const anchor = mark.slice(1, 6);
  const shown = item.row.body?.anchors?.match(new RegExp(`.{${ANCHOR_LENGTH}}`, "g"))?.indexOf(anchor) ?? -1;
  const line = shown >= 0 ? shown + 1 : rowResource(item, context).lines.anchors.find(anchor);
  return typeof line === "number" ? line + Number(mark.slice(6)) : undefined;
}

/** Lines that a body does not have select nothing, and that is no fault. */
function linesOf({ marks: [from = 1, to = from] }: Scope, item: Item, context: Context): Interval {
  const [first, last] = [lineOf(from, item, context), lineOf(to, item, context)];
  if (first === undefined || last === undefined || first < 0) return [1, 0];
  return [first, last === -1 ? Number.MAX_SAFE_INTEGER : last];
}

/** What follows `log:///` in a target. With none, the whole log. A missing slash is forgiven. */
function pathOf({ op, target }: PlainStep["statement"]): Result<string> {
  if (!target) return ok("");
  const { scheme, authority, path } = toAddress(target);
  if (scheme === "log") return ok(authority ? `${authority}/${path}` : path);
  return fail(501, "not-in-log", `${op} acts on rows of the log, and ${displayTarget(target)} is not one.`, {
    recovery: "Give a row's log:/// address.",
  });
}

async function chooseRows({ statement, tags }: PlainStep, context: Context): Promise<Result<Item[]>> {
  const { op, target, matcher } = statement;
  const required = tags.filter((tag) => !/^[+-]/.test(tag));
  if (!target && !matcher && required.length === 0) {
    return fail(400, "nothing-selected", `${op} needs rows to act on.`, {
      recovery: `Give an address such as (log:///1/2), a pattern, or [{"tags":["name"]}].`,
    });
  }
  const path = pathOf(statement);
  if (!path.ok) return path;
  // A row that has left the packet has nothing to fold, so a plain FOLD need not go through all of a long log.
  const selected = selectRows(context.self.log, path.value, op === "FOLD" && required.length === tags.length);
  if (!selected.ok) return selected;

  const { logStart } = openTurn(context);
  const earlier = selected.value.items.filter(({ index }) => index < logStart);
  if (selected.value.exact && earlier.length === 0)
    return notFound(`log:///${path.value}`, "Only rows from earlier turns, not yet killed, can be chosen.");
  const tagged = earlier.filter((item) => required.every((tag) => item.tags.includes(tag)));
  if (!matcher) return ok(tagged);

  const byPath = new Map(tagged.map((item) => [rowPath(item.row), item]));
  const log = new Locator({ scheme: "log", authority: "", path: "" }, logScheme, context);
  const hits = await matching(log, [...byPath.keys()], matcher, context);
  return hits.ok ? ok(hits.value.flatMap(({ key }) => byPath.get(key) ?? [])) : hits;
}

const isLineRange = ({ marks }: Scope): boolean =>
  marks.length <= 2 && marks.every((mark) => typeof mark !== "number" || Number.isInteger(mark));

/** OPEN, FOLD, and KILL in the log. Address, pattern and tags choose rows; the scope chooses lines of each. */
export async function curate(step: PlainStep, context: Context): Promise<Plan> {
  const { op, scope } = step.statement;
  const signed = (sign: string): string[] => step.tags.filter((tag) => tag.startsWith(sign)).map((tag) => tag.slice(1));
  const [addTags, removeTags] = [signed("+"), signed("-")];
  const torn = addTags.find((tag) => removeTags.includes(tag));
  if (torn) return failing(step, fail(400, "tag-conflict", `The tag ${torn} is both added and removed.`));
  if (scope && !isLineRange(scope)) {
    const detail = `${formatScope(scope)} is not one line or a range of lines.`;
    return failing(step, fail(416, "bad-scope", detail, { recovery: "Write <5> or <5,20>." }));
  }

  const items = await chooseRows(step, context);
  if (!items.ok) return failing(step, items);
  const facts = { matched: items.value.length };
  if (items.value.length === 0) return { rows: [draftOf(step, { status: 204, display: "once", facts })] };

  const action = op === "OPEN" ? "open" : op === "FOLD" ? "fold" : scope ? "trim" : "retire";
  const curation: Curation = { action, rows: [], addTags, removeTags };
  for (const item of items.value) {
    const lines = scope ? linesOf(scope, item, context) : undefined;
    // Only what changes is stored, so sweeping a long log again costs the journal nothing.
    if (curated(item, curation, lines) !== item) curation.rows.push({ row: item.index, lines });
  }
  // The row stays out of the packet, or making room would take some.
  return { curation, rows: [draftOf(step, { display: "hidden", facts })] };
}
