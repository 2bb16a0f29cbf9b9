import type { Result } from "../contracts/result.ts";

/** A text that may be costly to get. Its length is not. */
export interface LazyText {
  readonly length: number;
  readonly text: string;
}

/** What the engine knows about kinds of file beyond their text. Each answer is undefined for a type that has none. */
export interface Formats {
  /** The text of a binary format such as PDF. */
  project(mimetype: string, bytes: Uint8Array): Promise<Result<string> | undefined>;
  /** A host's own format for this path. It comes before any other, and `mimetype` is that of the text it gives. */
  hosted?(path: string): { mimetype: string; project(bytes: Uint8Array): Promise<Result<string>> } | undefined;
  /** The read-only `#readable` channel, in Markdown. The text may be costly to get, and only a type that has one asks. */
  readable(mimetype: string, source: { readonly text: string }): Promise<string | undefined>;
  /** One short line on what the text is. It is asked of every item that FIND lists, so it must be cheap. */
  summary(mimetype: string, text: string): string | undefined;
  /** How many syntax errors the text has before and after a change. */
  parseIssues(mimetype: string, before: LazyText, after: LazyText): Promise<[number, number] | undefined>;
}
