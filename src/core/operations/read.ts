import type { Matcher, Scope } from "../../parser/index.ts";
import { notice } from "../contracts/notice.ts";
import { paced } from "../contracts/pace.ts";
import { isKind, ok, type Result } from "../contracts/result.ts";
import { isIndexed, linesTouched, matchesIn } from "../edits/select.ts";
import { firstPage, show, showBriefly } from "../edits/show.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import type { Resource } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { intersect, sizeOf } from "../text/intervals.ts";
import { formatScope, resolveScope } from "../text/scope.ts";
import { find } from "./find.ts";
import { matching } from "./matching.ts";
import { preview, reading, unparsed } from "./preview.ts";
import { draftOf, failed, failing, type PlainStep, type Plan } from "./step.ts";

function readScope(resource: Resource, scope: Scope, context: Context): Result<Partial<Draft>> {
  const { lines } = resource;
  const span = resolveScope(scope, lines, "read");
  if (!span.ok) return span;
  const { kind, start, end, first, last } = span.value;
  if (kind !== "region") return ok(reading(resource, show(resource, [[first, last]], context)));
  const part = (line: number): string =>
    lines.slice(Math.max(start, lines.start(line)), Math.min(end, lines.end(line)));
  return ok(reading(resource, show(resource, [[first, last]], context, part), { scope: formatScope(scope) }));
}

async function readMatches(
  resource: Resource,
  matcher: Matcher,
  scope: Scope | null,
  context: Context,
): Promise<Result<Partial<Draft>>> {
  const found = await matchesIn(resource, matcher, scope, context, "touching");
  if (!found.ok)
    return isKind(found.problem, "unparsable-source") ? ok(unparsed(resource, found.problem, context)) : found;
  const { matches, span } = found.value;
  if (matches.length === 0) return ok({ status: 204, facts: { ...resource.facts, matched: 0 } });

  const touched = intersect(linesTouched(resource, matches), [[span?.first ?? 1, span?.last ?? Infinity]]);
  const page = scope ? touched : firstPage(resource, touched, context);
  const end = resource.lines.start((page.at(-1)?.[1] ?? 0) + 1);
  const onPage = matches.filter(({ start }) => start <= end).reverse();
  const { cut, ...shown } = showBriefly(
    resource,
    page,
    new Map(onPage.map(({ start }) => [resource.lines.lineOf(start), start])),
    context,
  );
  const unshown = sizeOf(touched) - sizeOf(page);
  return ok(reading(resource, shown, { matched: matches.length, cut, moreMatchingLines: unshown || undefined }));
}

async function readOne(locator: Locator, step: PlainStep, context: Context, operands?: string[]): Promise<Draft> {
  const { scope, matcher } = step.statement;
  const named = operands && { operands };
  const resource = await locator.read();
  if (!resource.ok) return failed(step, resource.problem, named);
  if (resource.value.anchored) await paced(resource.value.lines.prepare("anchors"), context.system);
  const outcome = matcher
    ? await readMatches(resource.value, matcher, scope, context)
    : scope
      ? readScope(resource.value, scope, context)
      : ok(preview(resource.value, context));
  return outcome.ok ? draftOf(step, { ...outcome.value, ...named }) : failed(step, outcome.problem, named);
}

/** Shows text. A glob gives one row for each resource on what would be FIND's first page. */
export async function read(step: PlainStep, context: Context): Promise<Plan> {
  const { target, matcher } = step.statement;
  const locator = locate(target, "READ", context);
  if (!locator.ok) return failing(step, locator);
  const selected = await locator.value.select();
  if (!selected.ok) return failing(step, selected);
  if (selected.value.exact) return { rows: [await readOne(locator.value, step, context)] };
  if (isIndexed(matcher)) return find(step, context);

  const hits = matcher && (await matching(locator.value, selected.value.paths, matcher, context));
  if (hits && !hits.ok) return failing(step, hits);
  const paths = hits ? hits.value.map(({ key }) => key) : selected.value.paths;
  const rows: Draft[] = [];
  for (const path of paths) {
    if (rows.length === context.settings.previewLines) {
      const message = `${locator.value.name} selects ${paths.length} resources, and the first ${rows.length} were read. Narrow it, or page with FIND.`;
      context.record({ type: "notice", notice: notice("info", "read_fan_out", message) });
      break;
    }
    const one = locator.value.at(path);
    const row = await readOne(one, step, context, [one.name]);
    // Git may still list a file that has been deleted, or a link to something that is no member.
    if (row.status !== 404) rows.push(row);
  }
  return { rows: rows.length > 0 ? rows : [draftOf(step, { status: 204, facts: { matched: 0 } })] };
}
