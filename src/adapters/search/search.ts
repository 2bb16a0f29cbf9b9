import { isIndexed } from "../../core/edits/select.ts";
import type { Search } from "../../core/ports/search.ts";
import { listPage } from "./lister.ts";
import type { SearchOptions } from "./options.ts";
import { createScanner } from "./scanner.ts";
import { sharedWorkers } from "./workers.ts";

export function openSearch(options: SearchOptions): Search {
  const workers = sharedWorkers(options);
  const scanner = createScanner(options, workers);
  let indexer: Promise<Pick<Search, "find" | "close">> | undefined;

  const findHits: Search["find"] = async (query) => {
    if (!isIndexed(query.matcher)) return scanner.find(query);
    indexer ??= import("./indexer.ts").then(({ createIndexer }) => createIndexer(options, workers));
    return (await indexer).find(query);
  };

  return {
    locate: scanner.locate,
    async find(query) {
      const found = await findHits(query);
      // The index holds the listings of passages.
      if (found.ok && options.root !== undefined && query.matcher.dialect !== "semantic")
        await listPage(workers, options.root, query, found.value);
      return found;
    },
    async close() {
      workers.close();
      await (await indexer)?.close();
    },
  };
}
