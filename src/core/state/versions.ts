import type { AnchoredLines } from "../text/anchors.ts";

const LINES_KEPT = 4_000_000;

/**
 * The line hashes of versions that rows have shown, most recent last. It is a cache: once a version has been
 * forgotten, any change by someone else counts as a change to the lines that were shown.
 */
export class Versions {
  readonly #hashes = new Map<string, Int32Array>();
  #lines = 0;

  get(version: string): Int32Array | undefined {
    return this.#hashes.get(version);
  }

  /** Returns the version's name. */
  remember({ version, hashes }: AnchoredLines): string {
    if (!this.#hashes.delete(version)) this.#lines += hashes.length;
    this.#hashes.set(version, hashes);
    for (const [oldest, { length }] of this.#hashes) {
      if (this.#lines <= LINES_KEPT || oldest === version) break;
      this.#hashes.delete(oldest);
      this.#lines -= length;
    }
    return version;
  }
}
