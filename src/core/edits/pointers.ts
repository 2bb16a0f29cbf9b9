import type { Draft } from "../journal/rows.ts";
import type { Listing } from "../ports/search.ts";
import { type Interval, merge } from "../text/intervals.ts";

/** Gathers the line numbers that a FIND gives out, so that an edit by them is checked like one by a READ's. */
export class Pointers {
  readonly #byAddress = new Map<string, { version: string; lines: Interval[] }>();

  /** Of a long match only the quoted start and the last line count, since the model has not seen what is between. */
  add(address: string, version: string, { region, matched = "" }: Pick<Listing, "region" | "matched">): void {
    if (region === undefined) return;
    const [first = 1, , last = first] = region.slice(1, -1).split(",").map(Number);
    const quoted = Math.min(last, first + matched.split("\n").length - 1);
    const lines = this.#byAddress.get(address)?.lines ?? [];
    lines.push([first, quoted], [last, last]);
    this.#byAddress.set(address, { version, lines });
  }

  /** For the row. */
  get points(): Draft["points"] {
    const all = [...this.#byAddress].map(([address, { version, lines }]) => ({
      address,
      version,
      lines: merge(lines),
    }));
    return all.length > 0 ? all : undefined;
  }
}
