import { parentPort, workerData } from "node:worker_threads";
import { expose, wrap } from "comlink";
import type { Result } from "../../core/contracts/result.ts";
import type { Corpus, Found, Match, Source } from "../../core/ports/search.ts";
import type { Matcher } from "../../parser/index.ts";
import { isTextual, regexOf } from "./patterns/regex.ts";
import { type Superset, supersetOf } from "./patterns/superset.ts";
import { candidatesOf } from "./scan/candidates.ts";
import { scan } from "./scan/scan.ts";
import { diskShelf, portShelf, type Reader } from "./scan/shelf.ts";
import { locate } from "./scan/tally.ts";
import { endpoint, type Port } from "./threads/channel.ts";
import { watchOver } from "./threads/start.ts";
import { type Timed, timed } from "./threads/timed.ts";

export interface ScanRequest extends Corpus {
  matcher: Matcher;
  root: string | undefined;
  timeoutMs: number;
  maxFileBytes: number;
}

export interface WorkerApi {
  locate(matcher: Matcher, source: Source, timeoutMs: number): Promise<Result<Match[]>>;
  scan(request: ScanRequest): Promise<Result<Found>>;
}

function serve(port: Port): void {
  const host = wrap<Reader>(endpoint(port, "callbacks"));

  const announced: Timed = (ms, work) => {
    port.postMessage({ channel: "deadline", data: ms });
    const finished = timed(ms, work);
    port.postMessage({ channel: "deadline", data: Number.POSITIVE_INFINITY });
    return finished;
  };
  const limited = workerData === "watched" ? announced : timed;

  const api: WorkerApi = {
    locate: (matcher, source, timeoutMs) => locate({ matcher, timeoutMs, timed: limited }, source),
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
      return scan({ ...request, shelf, candidates, lineByLine, timed: limited });
    },
  };
  expose(api, endpoint(port, "calls"));
}

if (parentPort) serve(parentPort);
else watchOver(new URL(import.meta.url));
