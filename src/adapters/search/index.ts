import type { Search } from "../../core/ports/search.ts";
import type { SearchOptions } from "./options.ts";
import { cancelled } from "./problems.ts";

export type { Embedder, SearchOptions } from "./options.ts";

/** Nothing is loaded or started until a pattern needs it. */
export function createSearch(options: SearchOptions): Search {
  let opened: Promise<Search> | undefined;
  let closed = false;

  function search(): Promise<Search> {
    opened ??= import("./search.ts").then(({ openSearch }) => openSearch(options));
    return opened;
  }

  return {
    async locate(matcher, source, limits) {
      return closed || limits.signal.aborted ? cancelled() : (await search()).locate(matcher, source, limits);
    },
    async find(query) {
      return closed || query.signal.aborted ? cancelled() : (await search()).find(query);
    },
    async close() {
      closed = true;
      await (await opened)?.close();
    },
  };
}
