import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Found, Query, Search } from "../../core/ports/search.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import { LANGUAGES } from "../formats/code/languages.ts";
import { type IndexHost, type IndexRequest, relationOf } from "./indexed/request.ts";
import { limitOf, type SearchOptions } from "./options.ts";
import { type PathList, pack } from "./path-list.ts";
import { cancelled } from "./problems.ts";
import { type Division, divide, stampsOf } from "./stamps.ts";
import { createPool, type Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";
import { readerOf } from "./workers.ts";

/** The files that an answer rests on: see `IndexRequest`. */
interface Basis {
  members: PathList;
  files: PathList;
  selected: number;
  /** Absent when they are not on disk. */
  division?: Division;
}

type Scope = "corpus" | "code in the corpus" | "all code";

const IDLE_MS = 10 * 60_000;
/** An index that is only in memory ends with its worker, which is therefore kept. */
const NEVER_MS = 2 ** 31 - 1;

/** A worker takes tens of megabytes, so only the roots that this process searched last keep theirs. */
const KEPT_WORKERS = 4;
const lastUsed = new Set<Pool<WorkerApi>>();

function keepWarm(keeper: Pool<WorkerApi>): void {
  lastUsed.delete(keeper);
  lastUsed.add(keeper);
  for (const older of [...lastUsed].slice(0, -KEPT_WORKERS)) {
    lastUsed.delete(older);
    older.trim();
  }
}

const isCode = (path: string): boolean => LANGUAGES.has(mimetypeOf(path));

function basisOf({ corpus, members }: Query, scope: Scope, root: string | undefined): Basis {
  const selected = scope === "corpus" ? corpus.files : corpus.files.filter(isCode);
  const files = scope === "all code" ? [...new Set([...selected, ...members.filter(isCode)])] : selected;
  const packed = pack(members);
  return {
    members: packed,
    files: files === members ? packed : pack(files),
    selected: selected.length,
    division: root === undefined ? undefined : divide(root, files),
  };
}

/** `~` and `&`: the dialects that are answered from the index, which lives in a worker of its own. */
export function createIndexer(options: SearchOptions, workers: Pool<WorkerApi>): Pick<Search, "find" | "close"> {
  const { root, indexPath, embedder } = options;
  const closing = new AbortController();
  const bases = new Map<Scope, { files: readonly string[]; members: readonly string[]; basis: Basis }>();
  /** Its worker takes one query at a time, so every callback is about this one. */
  let current: Omit<IndexHost, "locate" | "read"> | undefined;

  const host: IndexHost = {
    ...readerOf(options),
    stamps: async () => current?.stamps() ?? cancelled(),
    report: async (indexed, total) => current?.report(indexed, total) ?? cancelled(),
    embed: async (texts) => current?.embed(texts) ?? cancelled(),
  };
  const keeper = createPool<WorkerApi>({
    url: options.workerUrl,
    host,
    size: 1,
    idleMs: indexPath ? IDLE_MS : NEVER_MS,
  });

  function basisFor(query: Query): Basis {
    const { matcher, corpus, members } = query;
    const scope =
      matcher.dialect !== "graph" ? "corpus" : relationOf(matcher.raw).needs ? "all code" : "code in the corpus";
    const last = bases.get(scope);
    const basis = last?.files === corpus.files && last.members === members ? last.basis : basisOf(query, scope, root);
    bases.set(scope, { files: corpus.files, members, basis });
    return basis;
  }

  function ask(query: Query, signal: AbortSignal): Promise<Result<Found>> {
    const { matcher, corpus, threshold, page } = query;
    const basis = basisFor(query);
    const request: IndexRequest = {
      matcher,
      root,
      indexPath,
      members: basis.members,
      files: basis.files,
      selected: basis.selected,
      texts: corpus.texts.filter(({ mimetype }) => matcher.dialect !== "graph" || LANGUAGES.has(mimetype)),
      maxFileBytes: limitOf(query.maxFileBytes),
      threshold,
      page,
      embedder: embedder && { model: `${embedder.name} ${embedder.baseUrl}`, maxBytes: limitOf(embedder.maxBytes) },
    };
    // The worker is never ended in mid-query, which could leave the database locked. It stops at its next callback.
    return keeper.run(async (worker) => {
      if (signal.aborted) return cancelled();
      const stamps = basis.division ? stampsOf(basis.division, workers, worker) : ok(new Float64Array());
      current = {
        stamps: async () => stamps,
        async report(indexed, total) {
          if (signal.aborted) return cancelled();
          query.onProgress(indexed, total);
          return done;
        },
        embed: async (texts) =>
          embedder ? (await import("./embeddings.ts")).embed(embedder, options.fetch, texts, signal) : cancelled(),
      };
      // A query leads to its whole workspace, which could then never leave memory.
      return worker.findIndexed(request).finally(() => {
        current = undefined;
      });
    });
  }

  return {
    find: (query) =>
      new Promise((resolve, reject) => {
        const signal = AbortSignal.any([query.signal, closing.signal]);
        const abort = () => resolve(cancelled());
        signal.addEventListener("abort", abort);
        ask(query, signal)
          .then(resolve, reject)
          .finally(() => {
            signal.removeEventListener("abort", abort);
            if (indexPath && !closing.signal.aborted) keepWarm(keeper);
          });
      }),
    async close() {
      closing.abort();
      lastUsed.delete(keeper);
      if (keeper.isStarted) await keeper.run(async (worker) => ok(await worker.closeIndex()));
      keeper.close();
    },
  };
}
