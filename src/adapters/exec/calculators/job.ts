/** What a calculator's process is asked to do. It arrives as one line of JSON. */
export type Job = JqJob | SqlJob;

export interface JqJob {
  kind: "jq";
  filter: string;
  input: string;
  flags: string[];
}

export interface SqlJob {
  kind: "sqlite";
  sql: string;
  /** Absolute. With none, the database is in memory. */
  path?: string;
}

/** Resolves once the text has been passed on, which keeps a fast producer from running ahead. */
export type Print = (text: string) => Promise<void>;

export const MOST_MEMORY_MIB = 512;

export const OUT_OF_MEMORY = "It ran out of memory. Work on less at a time, or bound what it builds.\n";
