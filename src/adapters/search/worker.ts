import { parentPort, workerData } from "node:worker_threads";
import { expose, wrap } from "comlink";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Found, Hit, Listing, Match, Source } from "../../core/ports/search.ts";
import type { Matcher } from "../../parser/index.ts";
import { NODE_FORMATS as formats } from "../formats/index.ts";
import { endpoint, type Port } from "../threads/channel.ts";
import { type Timed, timed } from "../threads/timed.ts";
import type { IndexHost, IndexRequest } from "./indexed/request.ts";
import type { IndexService } from "./indexed/service.ts";
import { type PathList, recall, unpack } from "./path-list.ts";
import { isTextual, regexOf } from "./patterns/regex.ts";
import { type Superset, supersetOf } from "./patterns/superset.ts";
import { candidatesOf } from "./scan/candidates.ts";
import { diskShelf, stampsAt } from "./scan/disk-shelf.ts";
import { listingsFor } from "./scan/listing.ts";
import { scan } from "./scan/scan.ts";
import { portShelf } from "./scan/shelf.ts";
import { locate } from "./scan/tally.ts";
import { watchOver } from "./threads/start.ts";

export interface ScanRequest {
  matcher: Matcher;
  files: PathList;
  texts: readonly Source[];
  root: string | undefined;
  timeoutMs: number;
  maxFileBytes: number;
}

export interface WorkerApi {
  locate(matcher: Matcher, source: Source, timeoutMs: number): Promise<Result<Match[]>>;
  scan(request: ScanRequest): Promise<Result<Found>>;
  list(matcher: Matcher, root: string, hits: Hit[], timeoutMs: number): Promise<Result<(Listing | undefined)[]>>;
  stamps(files: PathList, folders: PathList): Float64Array;
  findIndexed(request: IndexRequest): Promise<Result<Found>>;
  closeIndex(): Promise<void>;
}

function serve(port: Port): void {
  const host = wrap<IndexHost>(endpoint(port, "callbacks"));
  let index: IndexService | undefined;

  const announced: Timed = (ms, work) => {
    port.postMessage({ channel: "deadline", data: ms });
    const finished = timed(ms, work);
    port.postMessage({ channel: "deadline", data: Number.POSITIVE_INFINITY });
    return finished;
  };
  const limited = workerData === "watched" ? announced : timed;

  const api: WorkerApi = {
    locate: (matcher, source, timeoutMs) => locate({ matcher, timeoutMs, timed: limited, formats }, source),
    async scan(request) {
      const { matcher, root, texts, timeoutMs, maxFileBytes } = request;
      const files = recall(request.files);
      const regex = isTextual(matcher) ? regexOf(matcher) : undefined;
      if (regex?.ok === false) return regex;
      const { lineByLine, filter }: Superset = regex ? supersetOf(regex.value) : { lineByLine: false };
      const shelf = root === undefined ? portShelf(host) : diskShelf(root);
      const candidates =
        root === undefined || filter === undefined
          ? files.map((path) => ({ path }))
          : candidatesOf(shelf, { root, filter }, files, maxFileBytes);
      // Spreading the request would give each job a shape of its own, and the runtime would compile the scan again.
      return scan({ matcher, texts, timeoutMs, maxFileBytes, shelf, candidates, lineByLine, timed: limited, formats });
    },
    list: async (matcher, root, hits, timeoutMs) =>
      ok(await listingsFor({ matcher, timeoutMs, timed: limited, formats }, diskShelf(root), hits)),
    stamps: (files, folders) => stampsAt(unpack(files), unpack(folders)),
    async findIndexed(request) {
      index ??= (await import("./indexed/service.ts")).createIndexService(host);
      return index.find(request);
    },
    closeIndex: async () => index?.close(),
  };
  expose(api, endpoint(port, "calls"));
}

if (parentPort) serve(parentPort);
else watchOver(new URL(import.meta.url));
