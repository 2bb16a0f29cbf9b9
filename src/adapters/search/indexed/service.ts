import { FencelineError, fail, ok, type Result, unwrap } from "../../../core/contracts/result.ts";
import type { Found } from "../../../core/ports/search.ts";
import type { Connection } from "../../storage/connection.ts";
import { IN_MEMORY } from "../../storage/database-file.ts";
import { type PathList, recall, unpack } from "../path-list.ts";
import { diskShelf } from "../scan/disk-shelf.ts";
import { portShelf } from "../scan/shelf.ts";
import { answer } from "./answer.ts";
import { type Catalog, createCatalog } from "./catalog.ts";
import { discard, isDamage, openIndex } from "./database.ts";
import type { IndexHost, IndexRequest } from "./request.ts";

/** The index, as its worker keeps it. It takes one call at a time. */
export interface IndexService {
  find(request: IndexRequest): Promise<Result<Found>>;
  close(): Promise<void>;
}

interface Open {
  database: Connection;
  catalog: Catalog;
  /** The members that the index was last cut down to. */
  members?: { list: PathList; paths: Set<string> };
}

const ATTEMPTS = 4;

const unavailable = (cause: string): Result<never> =>
  fail(503, "index-unavailable", `The search index cannot be used just now: ${cause}.`, {
    recovery: "Try again, or search with a regex.",
    retryable: true,
  });

export function createIndexService(host: IndexHost): IndexService {
  let open: Open | undefined;

  async function close(): Promise<void> {
    await open?.database.close();
    open = undefined;
  }

  /** Undefined if another process removed something that the answer may have needed. */
  async function attempt(request: IndexRequest): Promise<Found | undefined> {
    const { root, indexPath = IN_MEMORY, texts, maxFileBytes } = request;
    if (!open) {
      const database = await openIndex(indexPath);
      open = { database, catalog: createCatalog(database) };
    }
    const { database, catalog } = open;
    await catalog.isUndisturbed();

    const isNew = open.members?.list !== request.members;
    const members = open.members && !isNew ? open.members.paths : new Set(unpack(request.members));
    const paths = recall(request.files);
    const stamps = async (): Promise<Float64Array> => unwrap(await host.stamps());
    const selection = { paths, stamps, texts, maxFileBytes, isMember: (path: string) => members.has(path) };
    const shelf = root === undefined ? portShelf(host) : diskShelf(root);
    const found = await answer({ request, selection, database, catalog, shelf, host });
    if (!(await catalog.isUndisturbed())) return undefined;

    // Only now, so that a file that was renamed has found its content first.
    if (isNew) await catalog.sweep((path) => !members.has(path));
    open.members = { list: request.members, paths: members };
    return found;
  }

  async function find(request: IndexRequest): Promise<Result<Found>> {
    let isRebuilt = false;
    for (let left = ATTEMPTS; left > 0; left--) {
      try {
        const found = await attempt(request);
        if (found) return ok(found);
      } catch (error) {
        if (!(error instanceof FencelineError)) throw error;
        const { problem } = error;
        if (!isDamage(problem) || isRebuilt) {
          // A database's own Problem names a host path.
          return /database|disk/.test(problem.type) ? unavailable(problem.title.toLowerCase()) : { ok: false, problem };
        }
        const path = open?.database.path ?? IN_MEMORY;
        await close();
        discard(path);
        isRebuilt = true;
      }
    }
    return unavailable("another process keeps changing it");
  }

  return { find, close };
}
