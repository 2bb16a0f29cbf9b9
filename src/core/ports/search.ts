import type { Matcher } from "../../parser/index.ts";
import type { Result } from "../contracts/result.ts";
import type { Interval } from "../text/intervals.ts";

/** A match, as UTF-16 offsets into the text that READ shows: no byte-order mark, line endings as stored. */
export interface Match {
  start: number;
  /** Exclusive. */
  end: number;
  /** The node's path, for a structural match. */
  locator?: string;
  /** Set, to the node's value, when the span only surrounds the node, so that replacing the span would be wrong. */
  value?: string;
}

/** Text that is not a file of the checkout: an entry, a log row, a command's output. */
export interface Source {
  key: string;
  mimetype: string;
  text: string;
}

/** What to search: files by path, and texts that are not files. */
export interface Corpus {
  /** Root-relative paths. The same array object is passed for as long as the selection is unchanged. */
  files: readonly string[];
  texts: readonly Source[];
}

/** When a search must give up. */
export interface SearchLimits {
  /** How long a pattern may run on one text before it is a 400 `match-timeout`; -1 is for ever. */
  timeoutMs: number;
  signal: AbortSignal;
}

/** One search, for one page of its hits. */
export interface Query extends SearchLimits {
  matcher: Matcher;
  /** What the target selects. */
  corpus: Corpus;
  /** Every member file: where `&>f` looks for `f`. */
  members: readonly string[];
  /** For `~` with an embedder: the least similarity that counts. */
  threshold?: number;
  /** The hits that will be shown, and so are worth a `listing`. They count from 1: by rank for `~`, otherwise by key. */
  page?: Interval;
  /** Larger files are passed over. */
  maxFileBytes: number;
  /** Called while an index is being built. */
  onProgress(indexed: number, total: number): void;
}

/** What FIND says of a text and of one match in it. */
export interface Listing {
  tokens: number;
  lines: number;
  region?: string;
  /** Where the match is in the text's structure, such as its JSON path. */
  locator?: string;
  matched?: string;
  line?: string;
  /** Of the text that `region` counts lines in. The model is not shown it. */
  version?: string;
}

/** A file or a text that matched. */
export interface Hit {
  /** The file's path or the source's key. */
  key: string;
  /** Set when links lead the path elsewhere, so that the core can judge the file it really is. */
  realPath?: string;
  count: number;
  /** The text's length, or the file's size in bytes. */
  length: number;
  /** For `~` and `&`, whose matches `locate` cannot find again. */
  matches?: Match[];
  /** Spares the caller reading the file. Only for one that is no link and has a single channel. */
  listing?: Listing;
}

/** Sums over all the hits of a query. */
export interface Totals {
  hits: number;
  matches: number;
  tokens: number;
}

/** What a search came to. */
export interface Found {
  /** By rank for `~`; otherwise in any order. */
  hits: Hit[];
  /** Set when `hits` is only the query's page. No link to a file outside `members` is then counted. */
  totals?: Totals;
  /** Files or sources left out because they could not be read or parsed. */
  skipped: string[];
}

/** Evaluates patterns. One means the same on every path through here, and none can stall the event loop. */
export interface Search {
  /** `~` and `&` are a 501 here, so a model is not taught them. */
  readonly lacksIndex?: boolean;
  /**
   * Every match of a glob, regex, JSONPath or XPath in one text, in order. 415 `unsuited-dialect` if the type has no
   * such view; 422 `unparsable-source`, naming the cause and line, if the text does not parse.
   */
  locate(matcher: Matcher, source: Source, limits: SearchLimits): Promise<Result<Match[]>>;
  /** Which of many texts match, in any of the six dialects. `~` and `&` wait for a whole index or give a 503. */
  find(query: Query): Promise<Result<Found>>;
  close(): Promise<void>;
}
