import type { Result } from "../../../core/contracts/result.ts";
import type { Source } from "../../../core/ports/search.ts";
import type { Interval } from "../../../core/text/intervals.ts";
import type { Matcher } from "../../../parser/index.ts";
import type { PathList } from "../path-list.ts";
import type { Reader } from "../scan/shelf.ts";

export interface IndexRequest {
  matcher: Matcher;
  root: string | undefined;
  indexPath: string | undefined;
  members: PathList;
  /** The files that the answer rests on. The first `selected` of them are the ones that may be hit. */
  files: PathList;
  selected: number;
  texts: readonly Source[];
  maxFileBytes: number;
  threshold: number | undefined;
  page: Interval | undefined;
  embedder: { model: string; maxBytes: number } | undefined;
}

/** What the index's worker asks of the thread that started it, about the query in hand. */
export interface IndexHost extends Reader {
  /** The stamp of each of the request's files, or NaN. They are being taken by other workers. */
  stamps(): Promise<Result<Float64Array>>;
  /** A failure means that the query has been cancelled. */
  report(indexed: number, total: number): Promise<Result<void>>;
  embed(texts: string[]): Promise<Result<number[][]>>;
}

export interface Relation {
  name: string;
  uses: boolean;
  /** The definitions of what its own definitions use. */
  needs: boolean;
}

export function relationOf(raw: string): Relation {
  const direction = raw.charAt(1);
  const name = raw.slice(direction === "<" || direction === ">" ? 2 : 1).trim();
  return { name, uses: direction !== ">", needs: direction !== "<" };
}
