/** Time, randomness and hashing. */
export interface System {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `callback` once after `ms`, however long that is, and gives what cancels it. An `idle` timer keeps no process alive. */
  after(ms: number, callback: () => void, options?: { idle?: boolean }): () => void;
  /** `length` characters of `0-9A-Za-z`, from a cryptographic source. */
  randomId(length: number): string;
  /** A collision-resistant digest of the bytes, or of the text as UTF-8. */
  digest(content: Uint8Array | string): string;
}
