import type { Search } from "../../core/ports/search.ts";
import type { SearchOptions } from "./options.ts";
import { cancelled } from "./problems.ts";

export type { Embedder, SearchOptions } from "./options.ts";

/** Nothing is loaded or started until a pattern needs it. */
export function createSearch(options: SearchOptions): Search {
  let scanner: Promise<Search> | undefined;
  let closed = false;

  function scanning(): Promise<Search> {
    scanner ??= import("./scanner.ts").then(({ createScanner }) => createScanner(options));
    return scanner;
  }

  return {
    async locate(matcher, source, limits) {
      return closed || limits.signal.aborted ? cancelled() : (await scanning()).locate(matcher, source, limits);
    },
    async find(query) {
      return closed || query.signal.aborted ? cancelled() : (await scanning()).find(query);
    },
    async close() {
      closed = true;
      await (await scanner)?.close();
    },
  };
}
