import type { Matcher, Scope } from "../../parser/index.ts";
import type { Selected } from "../address/globs.ts";
import { notice } from "../contracts/notice.ts";
import { paced, pacer } from "../contracts/pace.ts";
import { fail, isKind, ok, type Result } from "../contracts/result.ts";
import { Pointers } from "../edits/pointers.ts";
import { isIndexed, matchesIn } from "../edits/select.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import type { Hit, Match } from "../ports/search.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { plural, weightOf } from "../text/characters.ts";
import { asScope, type Interval } from "../text/intervals.ts";
import { formatScope } from "../text/scope.ts";
import { describe, lengthsOf, pointTo } from "./catalog.ts";
import { matching, matchingPage } from "./matching.ts";
import { unparsed } from "./preview.ts";
import { rankHits } from "./ranking.ts";
import { draftOf, failing, type PlainStep, type Plan } from "./step.ts";

/** Weighing takes a `stat` for each file, so a larger selection is counted and not weighed. */
const WEIGHED_FILES = 2_000;

type Outcome = Result<Partial<Draft>>;

interface Paging {
  page: Interval;
  threshold?: number;
}

function pagingOf(scope: Scope | null, matcher: Matcher | null, context: Context): Result<Paging> {
  const marks = (scope?.marks ?? []).map(Number);
  const threshold =
    matcher?.dialect === "semantic" && marks[0] !== undefined && marks[0] > 0 && marks[0] < 1
      ? marks.shift()
      : undefined;
  if (threshold !== undefined && !context.settings.embedder) {
    const message =
      "With no embedder, ~ ranks by words and has no similarity to compare, so the threshold was ignored.";
    context.record({ type: "notice", notice: notice("info", "threshold_ignored", message) });
  }
  const [first = 1, last = marks.length === 0 ? context.settings.previewLines : first] = marks;
  if (scope && (marks.length > 2 || !marks.every(Number.isInteger) || first < 1 || (last < first && last !== -1))) {
    return fail(416, "bad-scope", `${formatScope(scope)} is not a page of results.`, {
      recovery: "Write <17,32>, or <1,-1> for all.",
    });
  }
  return ok({ page: [first, last === -1 ? Infinity : last], threshold });
}

/**
 * One page of results as a JSON array with one item a line, so that result N is line N. If `outOf` says how many there
 * are in all, `results` is only that page.
 */
async function listed<T>(
  results: readonly T[],
  { page: [first, last] }: Paging,
  render: (result: T) => Promise<unknown> | unknown,
  context: Context,
  outOf?: number,
): Promise<Partial<Draft>> {
  const items: string[] = [];
  const pace = pacer(context.system);
  let total = outOf ?? results.length;
  for (
    let index = outOf === undefined ? first - 1 : 0;
    index < results.length && items.length <= last - first;
    index++
  ) {
    const item = await render(results[index] as T);
    if (item === undefined) total--;
    else items.push(JSON.stringify(item));
    await pace();
  }
  const shown: Interval = [first, first + items.length - 1];
  const part = items.length === total ? "" : `${items.length > 0 ? asScope(shown) : "none"} of `;
  return {
    facts: { range: part + plural(total, "result") },
    body: items.length > 0 ? { text: `[${items.join(",\n")}]`, numbers: [shown] } : undefined,
  };
}

const withTotals = (outcome: Partial<Draft>, totals: Record<string, unknown>): Outcome =>
  ok({ ...outcome, facts: { ...outcome.facts, ...totals } });

const nothing = (facts?: Record<string, unknown>): Outcome => ok({ status: 204, facts: { matched: 0, ...facts } });

async function survey(
  locator: Locator,
  { paths, folders }: Selected,
  paging: Paging,
  context: Context,
): Promise<Outcome> {
  const count = [...folders.values()].reduce((sum, inside) => sum + inside.length, paths.length);
  const weighs = count <= WEIGHED_FILES || !locator.scheme.lengths;
  const total = (lengths: (number | undefined)[]): number =>
    lengths.reduce<number>((sum, length) => sum + weightOf(length ?? 0), 0);
  const lengths = weighs ? await lengthsOf(locator, paths, context) : undefined;

  const rollUps = new Map<string, { path: string; items: number; tokens?: number }>();
  for (const [folder, inside] of folders) {
    const sizes = weighs ? (await lengthsOf(locator, inside, context)).filter((size) => size !== undefined) : undefined;
    const [path, items] = [`${folder}/**`, (sizes ?? inside).length];
    if (items > 0) rollUps.set(path, { path: locator.at(path).name, items, tokens: sizes && total(sizes) });
  }
  const present = lengths ? paths.filter((_, index) => lengths[index] !== undefined) : paths;
  const results = rollUps.size > 0 ? [...present, ...rollUps.keys()].sort() : present;
  const render = (path: string): unknown =>
    rollUps.has(path) ? [rollUps.get(path)] : describe(locator.at(path), context);
  const weight = lengths && [...rollUps.values()].reduce((sum, { tokens = 0 }) => sum + tokens, total(lengths));
  return withTotals(await listed(results, paging, render, context), { itemsTokenTotal: weight || undefined });
}

async function searchMany(
  locator: Locator,
  { paths, folders }: Selected,
  matcher: Matcher,
  paging: Paging,
  context: Context,
): Promise<Outcome> {
  const found = await matchingPage(locator, paths, matcher, context, paging);
  if (!found.ok) return found;
  const { hits, totals } = found.value;
  if (totals.hits === 0)
    return nothing({
      hint: folders.size > 0 ? "* stays in one folder; ** goes below it" : undefined,
      searched: paths.length,
    });
  const pointers = new Pointers();
  const render = (hit: Hit): unknown => describe(locator.at(hit.key), context, { hit, matcher, pointers });
  const ranked = matcher.dialect === "semantic" ? await rankHits(hits, paging.page[0], context) : ok(hits);
  if (!ranked.ok) return ranked;
  const page = await listed(ranked.value, paging, render, context, totals.hits - hits.length + ranked.value.length);
  return withTotals({ ...page, points: pointers.points }, { matched: totals.matches, itemsTokenTotal: totals.tokens });
}

async function searchOne(
  locator: Locator,
  matcher: Matcher | null,
  paging: Paging,
  context: Context,
): Promise<Outcome> {
  const resource = await locator.read();
  if (!matcher) {
    if (!resource.ok && resource.problem.status !== 413 && resource.problem.status !== 415) return resource;
    return ok(await listed([locator], paging, (only) => describe(only, context), context));
  }
  if (!resource.ok) return resource;

  const hits = isIndexed(matcher)
    ? await matching(locator, [locator.address.path], matcher, context, { threshold: paging.threshold })
    : undefined;
  if (hits && !hits.ok) return hits;
  const found = hits
    ? ok({ matches: hits.value[0]?.matches ?? [] })
    : await matchesIn(resource.value, matcher, null, context);
  if (!found.ok)
    return isKind(found.problem, "unparsable-source") ? ok(unparsed(resource.value, found.problem, context)) : found;
  const { matches } = found.value;
  if (matches.length === 0) return nothing();
  await paced(resource.value.lines.prepare("hashes"), context.system);
  const pointers = new Pointers();
  const render = (match: Match): object => ({
    channel: resource.value.channel,
    ...pointTo(resource.value, match, pointers, context),
  });
  const page = await listed(matches, paging, render, context);
  return withTotals({ ...page, points: pointers.points }, { matched: matches.length });
}

async function findIn(
  locator: Locator,
  { statement: { scope, matcher } }: PlainStep,
  context: Context,
): Promise<Outcome> {
  const [paging, named] = [pagingOf(scope, matcher, context), await locator.select()];
  if (!paging.ok) return paging;
  if (!named.ok) return named;

  const many = (selected: Selected): Promise<Outcome> =>
    matcher
      ? searchMany(locator, selected, matcher, paging.value, context)
      : survey(locator, selected, paging.value, context);
  if (!named.value.exact) return many(named.value);
  const [path = ""] = named.value.paths;
  const one = await searchOne(locator.at(path), matcher, paging.value, context);
  if (one.ok || one.problem.status !== 404 || locator.address.bare) return one;

  // `FIND (src)` can only mean the folder.
  const inside = await locator.at(`${path}/`).select();
  return inside.ok && !inside.value.exact && inside.value.paths.length > 0 ? many(inside.value) : one;
}

/** Lists resources, or the places where a pattern matches in one. The form of the target decides which. */
export async function find(step: PlainStep, context: Context): Promise<Plan> {
  const locator = locate(step.statement.target, "FIND", context);
  const outcome = locator.ok ? await findIn(locator.value, step, context) : locator;
  return outcome.ok ? { rows: [draftOf(step, outcome.value)] } : failing(step, outcome);
}
