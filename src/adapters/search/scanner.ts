import { isKind, ok, type Result } from "../../core/contracts/result.ts";
import type { Found, Query, Search } from "../../core/ports/search.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import type { Matcher } from "../../parser/index.ts";
import { NODE_FORMATS } from "../formats/index.ts";
import { isProjected } from "../formats/table.ts";
import { timed } from "../threads/timed.ts";
import { limitOf, type SearchOptions } from "./options.ts";
import { type PathList, pack } from "./path-list.ts";
import { admission } from "./patterns/backtracking.ts";
import { cancelled } from "./problems.ts";
import { diskShelf } from "./scan/disk-shelf.ts";
import { scan } from "./scan/scan.ts";
import { portShelf } from "./scan/shelf.ts";
import { locate, type Terms } from "./scan/tally.ts";
import type { Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";
import { INLINE_LENGTH, lanesFor } from "./workers.ts";

/** Work this small is tried on the calling thread, and moves to a worker if it outlasts `ms`. */
const INLINE = { files: 64, length: INLINE_LENGTH, ms: 25, steps: 2e7 };

/** Undefined if the work needs a worker after all. */
async function inline<T>(matcher: Matcher, work: (terms: Terms) => Promise<Result<T>>): Promise<Result<T> | undefined> {
  // Bun cannot interrupt a regular expression, so there one runs on this thread only if it cannot take long.
  const admits = process.versions.bun ? admission(matcher, INLINE.steps) : undefined;
  const result = await work({ matcher, timeoutMs: INLINE.ms, timed, formats: NODE_FORMATS, admits });
  return !result.ok && isKind(result.problem, "match-timeout") ? undefined : result;
}

/** Dealt in turn, since large files tend to be neighbours. */
const dealt = <T>(items: readonly T[], lane: number, lanes: number): T[] =>
  items.filter((_, at) => at % lanes === lane);

const shares = new WeakMap<readonly string[], PathList[]>();

function sharesOf(files: readonly string[]): PathList[] {
  const lanes = lanesFor(files.length);
  const lists = shares.get(files) ?? Array.from({ length: lanes }, (_, lane) => pack(dealt(files, lane, lanes)));
  shares.set(files, lists);
  return lists;
}

/** Globs, regular expressions, JSONPath and XPath: the dialects that read the texts themselves. */
export function createScanner({ files, root }: SearchOptions, { run }: Pool<WorkerApi>): Omit<Search, "close"> {
  async function findInline({ matcher, corpus, maxFileBytes }: Query): Promise<Result<Found> | undefined> {
    if (corpus.files.length > INLINE.files || corpus.files.map(mimetypeOf).some(isProjected)) return undefined;
    const shelf = root === undefined ? portShelf(files) : diskShelf(root);
    const sizes = (await shelf.entries(corpus.files)).map((entry) => entry?.size ?? 0);
    const length = [...sizes, ...corpus.texts.map(({ text }) => text.length)].reduce((sum, each) => sum + each, 0);
    if (length > INLINE.length) return undefined;
    const job = { shelf, texts: corpus.texts, lineByLine: false, maxFileBytes: limitOf(maxFileBytes) };
    return inline(matcher, (terms) => scan({ ...terms, ...job, candidates: corpus.files.map((path) => ({ path })) }));
  }

  async function findInWorkers({ matcher, corpus, timeoutMs, maxFileBytes, signal }: Query): Promise<Result<Found>> {
    const request = { matcher, root, timeoutMs: limitOf(timeoutMs), maxFileBytes: limitOf(maxFileBytes) };
    if (signal.aborted) return cancelled();
    // One lane's failure is the answer, so it stops the others.
    const stop = new AbortController();
    const abort = () => stop.abort(cancelled());
    signal.addEventListener("abort", abort);
    const results = await Promise.all(
      sharesOf(corpus.files).map(async (files, lane, { length: lanes }) => {
        const share = { files, texts: dealt(corpus.texts, lane, lanes) };
        const result = await run((worker) => worker.scan({ ...request, ...share }), stop.signal);
        if (!result.ok) stop.abort(result);
        return result.ok ? result.value : { hits: [], skipped: [] };
      }),
    );
    signal.removeEventListener("abort", abort);
    if (stop.signal.aborted) return stop.signal.reason;
    return ok({ hits: results.flatMap(({ hits }) => hits), skipped: results.flatMap(({ skipped }) => skipped) });
  }

  return {
    async locate(matcher, { key, mimetype, text }, { timeoutMs, signal }) {
      const source = { key, mimetype, text };
      const quick = text.length <= INLINE.length ? await inline(matcher, (terms) => locate(terms, source)) : undefined;
      return quick ?? run((worker) => worker.locate(matcher, source, limitOf(timeoutMs)), signal);
    },
    find: async (query) => (await findInline(query)) ?? findInWorkers(query),
  };
}
