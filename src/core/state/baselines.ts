import type { Piece } from "../journal/rows.ts";
import type { Change, LineMove } from "../journal/writes.ts";
import type { Item } from "../log/log.ts";
import { type Interval, merge } from "../text/intervals.ts";

/** Lines of one version of a resource that a row showed. */
export interface Showing {
  /** As the worker's own edits have moved them since. */
  lines: Interval[];
  version: string;
  /** The worker's own edits since, if someone else changed the resource before them. */
  edits: LineMove[][];
  /** A row counts only once a packet has carried it. */
  unsentRow?: number;
}

function moveInterval([first, last]: Interval, moves: readonly LineMove[]): Interval {
  const shift = (line: number, side: "first" | "last"): number => {
    let moved = line;
    for (const move of moves) {
      if (line >= move.line + move.removed) moved += move.inserted - move.removed;
      else if (line >= move.line) moved += move.line - line + (side === "last" ? move.inserted - 1 : 0);
    }
    return moved;
  };
  return [shift(first, "first"), shift(last, "last")];
}

/** What a worker has been shown of each resource that it may write. Lists and showings never change, so forks share them. */
export class Baselines {
  readonly #byAddress: Map<string, readonly Showing[]>;
  /** The resource that each row shows, until a packet has carried it. */
  readonly #unsent: Map<number, string>;

  /** With `source`, a fork of it. */
  constructor(source?: Baselines) {
    this.#byAddress = new Map(source ? source.#byAddress : []);
    this.#unsent = new Map(source ? source.#unsent : []);
  }

  #all(address: string): readonly Showing[] {
    return this.#byAddress.get(address) ?? [];
  }

  /** Newest first. */
  of(address: string): Showing[] {
    return this.#all(address)
      .filter(({ unsentRow }) => unsentRow === undefined)
      .reverse();
  }

  add({ index, row: { shows, body } }: Item): void {
    if (!shows || !body?.numbers) return;
    this.#byAddress.set(shows.address, [
      ...this.#all(shows.address),
      { lines: body.numbers, version: shows.version, edits: [], unsentRow: index },
    ]);
    this.#unsent.set(index, shows.address);
  }

  sent({ row, lines }: Piece): void {
    const address = this.#unsent.get(row);
    if (address === undefined || lines.length === 0) return;
    this.#unsent.delete(row);
    const showing = this.#all(address).find(({ unsentRow }) => unsentRow === row);
    if (!showing) return;
    const [last] = this.of(address);
    const joined =
      last?.version === showing.version && last.edits.length + showing.edits.length === 0 ? last : undefined;
    const others = this.#all(address).filter((other) => other !== showing && other !== joined);
    this.#byAddress.set(address, [
      ...others,
      { ...showing, lines: merge([...showing.lines, ...(joined?.lines ?? [])]), unsentRow: undefined },
    ]);
  }

  /** The worker's own write. */
  wrote({ address, edit }: Change): void {
    const moved = (showing: Showing, { from, to, moves }: NonNullable<Change["edit"]>): Showing => ({
      ...showing,
      lines: merge(showing.lines.map((interval) => moveInterval(interval, moves))),
      ...(showing.version === from && showing.edits.length === 0
        ? { version: to }
        : { edits: [...showing.edits, moves] }),
    });
    this.#byAddress.set(address, edit ? this.#all(address).map((showing) => moved(showing, edit)) : []);
  }
}
