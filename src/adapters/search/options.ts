import type { Files } from "../../core/ports/files.ts";

/** An OpenAI-compatible embeddings endpoint. */
export interface Embedder {
  name: string;
  baseUrl: string;
  apiKey?: string | undefined;
  /** A longer text is not sent, and is found by its words alone. -1 is no limit. */
  maxBytes: number;
}

export interface SearchOptions {
  files: Files;
  /** The absolute path of the files, when they are on disk. */
  root?: string | undefined;
  /** The libSQL file that caches the index. Without one the index is kept in memory. */
  indexPath?: string | undefined;
  /** The built `worker.ts`. */
  workerUrl: URL;
  embedder?: Embedder | undefined;
  fetch: typeof fetch;
}

/** Settings write "no limit" as -1. */
export const limitOf = (setting: number): number => (setting < 0 ? Number.POSITIVE_INFINITY : setting);
