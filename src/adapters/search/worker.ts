import { parentPort, workerData } from "node:worker_threads";
import { expose, wrap } from "comlink";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Corpus, Found, Match, Source } from "../../core/ports/search.ts";
import type { Matcher } from "../../parser/index.ts";
import { NODE_FORMATS as formats } from "../formats/index.ts";
import { endpoint, type Port } from "../threads/channel.ts";
import { type Timed, timed } from "../threads/timed.ts";
import { type IndexHost, type IndexRequest, type PathList, unpack } from "./indexed/request.ts";
import type { IndexService } from "./indexed/service.ts";
import { isTextual, regexOf } from "./patterns/regex.ts";
import { type Superset, supersetOf } from "./patterns/superset.ts";
import { candidatesOf } from "./scan/candidates.ts";
import { diskShelf } from "./scan/disk-shelf.ts";
import { scan } from "./scan/scan.ts";
import { portShelf } from "./scan/shelf.ts";
import { locate } from "./scan/tally.ts";
import { watchOver } from "./threads/start.ts";

export interface ScanRequest extends Corpus {
  matcher: Matcher;
  root: string | undefined;
  timeoutMs: number;
  maxFileBytes: number;
}

export interface WorkerApi {
  locate(matcher: Matcher, source: Source, timeoutMs: number): Promise<Result<Match[]>>;
  scan(request: ScanRequest): Promise<Result<Found>>;
  /** NaN for a path that has none. */
  stamps(root: string, paths: PathList): Promise<Result<Float64Array>>;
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
      const { matcher, root, files, maxFileBytes } = request;
      const regex = isTextual(matcher) ? regexOf(matcher) : undefined;
      if (regex?.ok === false) return regex;
      const { lineByLine, filter }: Superset = regex ? supersetOf(regex.value) : { lineByLine: false };
      const shelf = root === undefined ? portShelf(host) : diskShelf(root);
      const candidates =
        root === undefined || filter === undefined
          ? files.map((path) => ({ path }))
          : candidatesOf(shelf, { root, filter, lineByLine }, files, maxFileBytes);
      return scan({ ...request, shelf, candidates, lineByLine, timed: limited, formats });
    },
    async stamps(root, paths) {
      const entries = await diskShelf(root).entries(unpack(paths));
      return ok(new Float64Array(entries.map((entry) => entry?.stamp ?? Number.NaN)));
    },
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
