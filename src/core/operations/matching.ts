import type { Matcher } from "../../parser/index.ts";
import { notice } from "../contracts/notice.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Corpus, Hit, Query, Source } from "../ports/search.ts";
import type { Locator } from "../resources/schemes.ts";

async function corpusOf(locator: Locator, paths: readonly string[], { formats }: Context): Promise<Corpus> {
  const areFiles = locator.address.scheme === "file" && locator.address.channel === undefined;
  // Search reads files in threads, where a host's own format cannot run.
  const keys = new Set(areFiles ? paths.filter((path) => formats.hosted?.(path)) : paths);
  const texts: Source[] = [];
  for (const key of keys) {
    const resource = await locator.at(key).read();
    if (resource.ok) texts.push({ key, mimetype: resource.value.mimetype, text: resource.value.lines.text });
  }
  return { files: keys.size > 0 ? paths.filter((path) => !keys.has(path)) : paths, texts };
}

/** Which of some paths a pattern matches: in their own order, or by rank for `~`. */
export async function matching(
  locator: Locator,
  paths: readonly string[],
  matcher: Matcher,
  context: Context,
  { threshold, page }: Pick<Query, "threshold" | "page"> = {},
): Promise<Result<Hit[]>> {
  const { settings, checkout, signal } = context;
  const corpus = await corpusOf(locator, paths, context);
  const found = await context.search.find({
    matcher,
    corpus,
    members: checkout?.members ?? [],
    threshold,
    page,
    maxFileBytes: settings.maxFileBytes,
    timeoutMs: settings.matchTimeoutMs,
    signal,
    onProgress: (indexed, total) =>
      context.report({ ...notice("info", "indexing", `Indexed ${indexed} of ${total}.`), indexed, total }),
  });
  if (!found.ok) return found;

  const { skipped } = found.value;
  if (skipped.length > 0) {
    const message = `${skipped.length} could not be read or parsed, and were not searched: ${skipped.slice(0, 5).join(", ")}`;
    context.record({
      type: "notice",
      notice: notice("info", "search_skipped", message + (skipped.length > 5 ? ", …" : "")),
    });
  }
  const hits = found.value.hits.filter(({ realPath }) => realPath === undefined || checkout?.has(realPath));
  if (matcher.dialect === "semantic") return ok(hits);
  if (corpus.files.length > 0) return ok(hits.sort((a, b) => (a.key < b.key ? -1 : 1)));
  const byKey = new Map(hits.map((hit) => [hit.key, hit]));
  return ok(paths.flatMap((path) => byKey.get(path) ?? []));
}
