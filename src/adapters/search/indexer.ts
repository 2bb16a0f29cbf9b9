import type { Remote } from "comlink";
import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Found, Query, Search } from "../../core/ports/search.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import { LANGUAGES } from "../formats/code/languages.ts";
import { type IndexHost, type IndexRequest, relationOf } from "./indexed/request.ts";
import { limitOf, type SearchOptions } from "./options.ts";
import { type PathList, pack } from "./path-list.ts";
import { cancelled } from "./problems.ts";
import { createPool, type Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";
import { lanesFor, readerOf } from "./workers.ts";

/** The files that an answer rests on: see `IndexRequest`. */
interface Basis {
  members: PathList;
  files: PathList;
  selected: number;
  /** The same files, divided among workers. */
  shares: PathList[];
}

type Scope = "corpus" | "code in the corpus" | "all code";

const IDLE_MS = 10 * 60_000;
/** An index that is only in memory ends with its worker, which is therefore kept. */
const NEVER_MS = 2 ** 31 - 1;

const isCode = (path: string): boolean => LANGUAGES.has(mimetypeOf(path));

function basisOf({ corpus, members }: Query, scope: Scope): Basis {
  const selected = scope === "corpus" ? corpus.files : corpus.files.filter(isCode);
  const files = scope === "all code" ? [...new Set([...selected, ...members.filter(isCode)])] : selected;
  const lanes = lanesFor(files.length);
  const share = Math.ceil(files.length / lanes);
  const shares = Array.from({ length: lanes }, (_, lane) => pack(files.slice(lane * share, (lane + 1) * share)));
  return { members: pack(members), files: pack(files), selected: selected.length, shares };
}

/** `~` and `&`: the dialects that are answered from the index, which lives in a worker of its own. */
export function createIndexer(options: SearchOptions, workers: Pool<WorkerApi>): Pick<Search, "find" | "close"> {
  const { root, indexPath, embedder } = options;
  const closing = new AbortController();
  const bases = new Map<Scope, { files: readonly string[]; members: readonly string[]; basis: Basis }>();
  /** Its worker takes one query at a time, so every callback is about this one. */
  let current: Omit<IndexHost, "locate" | "read"> | undefined;
  let isStarted = false;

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
    const basis = last?.files === corpus.files && last.members === members ? last.basis : basisOf(query, scope);
    bases.set(scope, { files: corpus.files, members, basis });
    return basis;
  }

  /** Looking at every file is most of a query's cost, so it is shared out. A few are left to the index's own worker. */
  async function stampsOf({ shares }: Basis, own: Remote<WorkerApi>): Promise<Result<Float64Array>> {
    if (root === undefined) return ok(new Float64Array());
    if (shares.length === 1) return own.stamps(root, shares[0] ?? "");
    const parts = await Promise.all(shares.map((share) => workers.run((worker) => worker.stamps(root, share))));
    const stamps = new Float64Array(parts.reduce((sum, part) => sum + (part.ok ? part.value.length : 0), 0));
    let at = 0;
    for (const part of parts) {
      if (!part.ok) return part;
      stamps.set(part.value, at);
      at += part.value.length;
    }
    return ok(stamps);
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
      isStarted = true;
      const stamps = stampsOf(basis, worker);
      current = {
        stamps: () => stamps,
        async report(indexed, total) {
          if (signal.aborted) return cancelled();
          query.onProgress(indexed, total);
          return done;
        },
        embed: async (texts) =>
          embedder ? (await import("./embeddings.ts")).embed(embedder, options.fetch, texts, signal) : cancelled(),
      };
      return worker.findIndexed(request);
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
          .finally(() => signal.removeEventListener("abort", abort));
      }),
    async close() {
      closing.abort();
      if (isStarted) await keeper.run(async (worker) => ok(await worker.closeIndex()));
      keeper.close();
    },
  };
}
