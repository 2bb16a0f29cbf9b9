/** Time, randomness, hashing and signatures. */
export interface System {
  /** Milliseconds since the epoch, for times that are stored or shown. It can jump either way. */
  now(): number;
  /** Whole milliseconds on the clock that timers follow, which never jumps. It is for spans within this process. */
  uptime(): number;
  /** Calls `callback` once after `ms`, however long that is, and gives what cancels it. An `idle` timer keeps no process alive. */
  after(ms: number, callback: () => void, options?: { idle?: boolean }): () => void;
  /** `length` characters of `0-9A-Za-z`, from a cryptographic source. */
  randomId(length: number): string;
  /** The SHA-256, in hex, of the bytes or of the text as UTF-8. */
  digest(content: Uint8Array | string): string;
  /** The same, for content that is given in parts. */
  hasher(): { update(content: Uint8Array | string): void; hex(): string };
  /** Whether an Ed25519 signature is that key's on the text. Both are in hex. */
  verify(key: string, signature: string, text: string): Promise<boolean>;
}
