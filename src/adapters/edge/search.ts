import { fail, isKind, type Result } from "../../core/contracts/result.ts";
import type { Files } from "../../core/ports/files.ts";
import type { Search, SearchLimits } from "../../core/ports/search.ts";
import { limitOf } from "../../core/settings/settings.ts";
import type { Matcher } from "../../parser/index.ts";
import { FORMATS } from "../formats/table.ts";
import { admission } from "../search/patterns/backtracking.ts";
import { cancelled } from "../search/problems.ts";
import { scan } from "../search/scan/scan.ts";
import { portShelf } from "../search/scan/shelf.ts";
import { locate, type Terms } from "../search/scan/tally.ts";

/** A low estimate of how fast a regular expression backtracks. */
const STEPS_PER_MS = 1e5;

/** Nothing here can interrupt a pattern. So one runs on a text only if its worst case fits the time that it has. */
async function bounded<T>(
  matcher: Matcher,
  limits: SearchLimits,
  work: (terms: Terms) => Promise<Result<T>>,
): Promise<Result<T>> {
  if (matcher.dialect === "semantic" || matcher.dialect === "graph") {
    return fail(501, "no-index", "This runtime cannot keep an index, which ~ and & need.", {
      recovery: "Use plain text or a /regex/.",
    });
  }
  if (limits.signal.aborted) return cancelled();
  const timeoutMs = limitOf(limits.timeoutMs);
  const result = await work({
    matcher,
    timeoutMs,
    formats: FORMATS,
    admits: admission(matcher, timeoutMs * STEPS_PER_MS),
    timed(_, run) {
      run();
      return true;
    },
  });
  if (result.ok || !isKind(result.problem, "match-timeout")) return result;
  return fail(400, "match-timeout", "The pattern could run for too long, and this runtime cannot interrupt one.", {
    recovery: "Start it with literal text, and use fewer repeats: none on a group, and no match() or search().",
  });
}

/** The dialects that read the texts themselves, on the calling thread. */
export const edgeSearch = (files: Files): Search => ({
  lacksIndex: true,
  locate: (matcher, source, limits) => bounded(matcher, limits, (terms) => locate(terms, source)),
  find: ({ matcher, corpus, maxFileBytes, ...limits }) =>
    bounded(matcher, limits, async (terms) => {
      function* candidates(): Generator<{ path: string }> {
        for (const path of corpus.files) if (!limits.signal.aborted) yield { path };
      }
      const job = {
        shelf: portShelf(files),
        texts: corpus.texts,
        lineByLine: false,
        maxFileBytes: limitOf(maxFileBytes),
      };
      const found = await scan({ ...terms, ...job, candidates: candidates() });
      return limits.signal.aborted ? cancelled() : found;
    }),
  async close() {},
});
