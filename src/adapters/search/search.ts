import type { Search } from "../../core/ports/search.ts";
import type { SearchOptions } from "./options.ts";
import { createScanner } from "./scanner.ts";
import { sharedWorkers } from "./workers.ts";

export function openSearch(options: SearchOptions): Search {
  const workers = sharedWorkers(options);
  const scanner = createScanner(options, workers);
  let indexer: Promise<Pick<Search, "find" | "close">> | undefined;

  return {
    locate: scanner.locate,
    async find(query) {
      const { dialect } = query.matcher;
      if (dialect !== "semantic" && dialect !== "graph") return scanner.find(query);
      indexer ??= import("./indexer.ts").then(({ createIndexer }) => createIndexer(options, workers));
      return (await indexer).find(query);
    },
    async close() {
      workers.close();
      await (await indexer)?.close();
    },
  };
}
