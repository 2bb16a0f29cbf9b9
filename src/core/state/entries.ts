import { applyHunks, type Hunk } from "../text/splices.ts";

/** A space of named texts that lives in the journal. */
export class Entries {
  readonly #texts: Map<string, string>;
  #paths: string[] | undefined;

  constructor(texts: Iterable<[string, string]> = []) {
    this.#texts = new Map(texts);
  }

  fork(): Entries {
    return new Entries(this.#texts);
  }

  get(path: string): string | undefined {
    return this.#texts.get(path);
  }

  /** Sorted. */
  get paths(): readonly string[] {
    this.#paths ??= [...this.#texts.keys()].sort();
    return this.#paths;
  }

  /** Null deletes the entry. */
  apply(path: string, hunks: readonly Hunk[] | null): void {
    if (!hunks || !this.#texts.has(path)) this.#paths = undefined;
    if (hunks) this.#texts.set(path, applyHunks(this.#texts.get(path) ?? "", hunks));
    else this.#texts.delete(path);
  }
}
