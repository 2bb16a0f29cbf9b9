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
  sent: boolean;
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

/** What a worker has been shown of each resource that it may write. */
export class Baselines {
  readonly #byAddress = new Map<string, Showing[]>();
  readonly #unsent = new Map<number, { address: string; showing: Showing }>();

  /** Newest first. */
  of(address: string): Showing[] {
    return (this.#byAddress.get(address) ?? []).filter((showing) => showing.sent).reverse();
  }

  add({ index, row: { shows, body } }: Item): void {
    if (!shows || !body?.numbers) return;
    const showing: Showing = { lines: body.numbers, version: shows.version, edits: [], sent: false };
    this.#byAddress.set(shows.address, [...(this.#byAddress.get(shows.address) ?? []), showing]);
    this.#unsent.set(index, { address: shows.address, showing });
  }

  sent({ row, lines }: Piece): void {
    const { address = "", showing } = this.#unsent.get(row) ?? {};
    if (!showing || lines.length === 0) return;
    this.#unsent.delete(row);
    const others = (this.#byAddress.get(address) ?? []).filter((other) => other !== showing);
    const last = others.findLast((other) => other.sent);
    showing.sent = true;
    const joins = last?.version === showing.version && last.edits.length + showing.edits.length === 0;
    if (joins) last.lines = merge([...last.lines, ...showing.lines]);
    this.#byAddress.set(address, joins ? others : [...others, showing]);
  }

  /** The worker's own write. */
  wrote({ address, edit }: Change): void {
    if (!edit) {
      this.#byAddress.delete(address);
      return;
    }
    for (const showing of this.#byAddress.get(address) ?? []) {
      showing.lines = merge(showing.lines.map((interval) => moveInterval(interval, edit.moves)));
      if (showing.version === edit.from && showing.edits.length === 0) showing.version = edit.to;
      else showing.edits.push(edit.moves);
    }
  }
}
