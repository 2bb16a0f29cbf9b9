import type { Matcher } from "../../parser/index.ts";
import { notice } from "../contracts/notice.ts";
import { pacer } from "../contracts/pace.ts";
import { done, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { locationAt } from "../models/location.ts";
import type { Corpus, Found, Hit, Query, Source, Totals } from "../ports/search.ts";
import type { Locator } from "../resources/schemes.ts";
import { weightOf } from "../text/characters.ts";
import type { Interval } from "../text/intervals.ts";

async function corpusOf(locator: Locator, paths: readonly string[], { formats, system }: Context): Promise<Corpus> {
  const areFiles = locator.address.scheme === "file" && locator.address.channel === undefined;
  // Search reads files in threads, where a host's own format cannot run.
  const keys = new Set(areFiles ? paths.filter((path) => formats.hosted?.(path)) : paths);
  const [texts, pace] = [[] as Source[], pacer(system)];
  for (const key of keys) {
    const resource = await locator.at(key).read();
    if (resource.ok) texts.push({ key, mimetype: resource.value.mimetype, text: resource.value.lines.text });
    await pace();
  }
  return { files: keys.size > 0 ? paths.filter((path) => !keys.has(path)) : paths, texts };
}

export const byKey = (a: { key: string }, b: { key: string }): number => (a.key < b.key ? -1 : 1);

export const onPage = <T>(all: readonly T[], [first, last]: Interval): T[] => all.slice(first - 1, last);

export function addHit(totals: Totals, count: number, length: number): void {
  totals.hits++;
  totals.matches += count;
  totals.tokens += weightOf(length);
}

export function totalsOf(hits: readonly Pick<Hit, "count" | "length">[]): Totals {
  const totals = { hits: 0, matches: 0, tokens: 0 };
  for (const { count, length } of hits) addHit(totals, count, length);
  return totals;
}

/** An embedder is sent the query and the files, so the guards over models hold for it too. */
function admitEmbedder({ settings: { embedder }, rules }: Context): Result<void> {
  if (!embedder) return done;
  const { name, baseUrl } = embedder;
  const admitted = rules.admitModel({ id: `embedder/${name}`, location: locationAt(baseUrl, name) });
  return admitted.ok ? done : { ok: false, problem: { ...admitted.problem, recovery: "Search with a regex." } };
}

async function search(
  locator: Locator,
  paths: readonly string[],
  matcher: Matcher,
  context: Context,
  { threshold, page }: Pick<Query, "threshold" | "page">,
): Promise<Result<Omit<Found, "skipped">>> {
  const { settings, checkout, signal } = context;
  const corpus = await corpusOf(locator, paths, context);
  const isRanked = matcher.dialect === "semantic";
  const admitted = isRanked ? admitEmbedder(context) : done;
  if (!admitted.ok) return admitted;
  const found = await context.search.find({
    matcher,
    corpus,
    members: checkout?.members ?? [],
    threshold,
    // Texts keep an order of their own, which the search does not know.
    page: isRanked || corpus.files.length > 0 ? page : undefined,
    maxFileBytes: settings.maxFileBytes,
    timeoutMs: settings.matchTimeoutMs,
    signal,
    onProgress: (indexed, total) =>
      context.report({ ...notice("info", "indexing", `Indexed ${indexed} of ${total}.`), indexed, total }),
  });
  if (!found.ok) return found;

  const { skipped, totals } = found.value;
  if (skipped.length > 0) {
    const message = `${skipped.length} too large, unreadable or malformed, and so not searched: ${skipped.slice(0, 5).join(", ")}`;
    context.record({
      type: "notice",
      notice: notice("info", "search_skipped", message + (skipped.length > 5 ? ", …" : "")),
    });
  }
  const hits = found.value.hits.filter(({ realPath }) => realPath === undefined || checkout?.has(realPath));
  if (isRanked) return ok({ hits, totals });
  if (corpus.files.length > 0) return ok({ hits: hits.sort(byKey), totals });
  const keyed = new Map(hits.map((hit) => [hit.key, hit]));
  return ok({ hits: paths.flatMap((path) => keyed.get(path) ?? []) });
}

/** Which of some paths a pattern matches: in their own order, or by rank for `~`. */
export async function matching(
  locator: Locator,
  paths: readonly string[],
  matcher: Matcher,
  context: Context,
  { threshold }: Pick<Query, "threshold"> = {},
): Promise<Result<Hit[]>> {
  const found = await search(locator, paths, matcher, context, { threshold });
  return found.ok ? ok(found.value.hits) : found;
}

/** One page of the same hits, with sums over them all. */
export async function matchingPage(
  locator: Locator,
  paths: readonly string[],
  matcher: Matcher,
  context: Context,
  paging: { page: Interval; threshold?: number },
): Promise<Result<{ hits: Hit[]; totals: Totals }>> {
  const found = await search(locator, paths, matcher, context, paging);
  if (!found.ok) return found;
  const { hits, totals } = found.value;
  return ok(totals ? { hits, totals } : { hits: onPage(hits, paging.page), totals: totalsOf(hits) });
}
