import type { Piece } from "../journal/rows.ts";
import type { Change, LineMove } from "../journal/writes.ts";
import type { Item } from "../log/log.ts";
import { type Interval, merge } from "../text/intervals.ts";
import { bisect } from "../text/lines.ts";

/** Lines of one version of a resource that rows showed. It never changes, so forks share it. */
export interface Showing {
  /** As the worker's own edits have moved them since. */
  readonly lines: Interval[];
  readonly version: string;
  /** The worker's own edits since, if someone else changed the resource before them. */
  readonly edits: LineMove[][];
}

/** Takes a showing past one of the worker's own edits. What replaces a line that was shown counts as shown. */
function follower({ from, to, moves }: NonNullable<Change["edit"]>): (showing: Showing) => Showing {
  const shifts = [0];
  for (const { removed, inserted } of moves) shifts.push((shifts.at(-1) ?? 0) + inserted - removed);
  const moved = (line: number, side: "first" | "last"): number => {
    const place = bisect(moves.length, (index) => line < (moves[index]?.line ?? 0) + (moves[index]?.removed ?? 0));
    const [move, shift = 0] = [moves[place], shifts[place]];
    return shift + (move && line >= move.line ? move.line + (side === "last" ? move.inserted - 1 : 0) : line);
  };
  return ({ lines, version, edits }) => ({
    lines: merge(lines.map(([first, last]) => [moved(first, "first"), moved(last, "last")])),
    ...(version === from && edits.length === 0 ? { version: to, edits } : { version, edits: [...edits, moves] }),
  });
}

/** Makes one showing of each run of them that is about the same text. */
function joined(showings: readonly Showing[]): Showing[] {
  const runs: [Showing, ...Showing[]][] = [];
  for (const showing of showings) {
    const run = runs.at(-1);
    if (run?.[0].version === showing.version && run[0].edits.length + showing.edits.length === 0) run.push(showing);
    else runs.push([showing]);
  }
  return runs.map((run) => ({ ...run[0], lines: merge(run.flatMap(({ lines }) => lines)) }));
}

interface Seen {
  /** Oldest first. */
  sent: Showing[];
  /** By row. One counts only once a packet has carried it. */
  unsent: Map<number, Showing>;
}

/** What a worker has been shown of each resource that it may write. */
export class Baselines {
  readonly #byAddress = new Map<string, Seen>();
  readonly #unsentAddresses: Map<number, string[]>;

  /** With `source`, a fork of it. */
  constructor(source?: Baselines) {
    this.#unsentAddresses = new Map(source ? source.#unsentAddresses : []);
    for (const [address, { sent, unsent }] of source ? source.#byAddress : []) {
      this.#byAddress.set(address, { sent: [...sent], unsent: new Map(unsent) });
    }
  }

  /** Newest first. */
  of(address: string): Showing[] {
    return joined(this.#byAddress.get(address)?.sent ?? []).reverse();
  }

  add({ index, row: { shows, points, body, origin } }: Item): void {
    const showings = shows && body?.numbers ? [{ ...shows, lines: body.numbers }] : points;
    // No packet will ever carry a client's row.
    if (!showings || origin === "client") return;
    for (const { address, version, lines } of showings) {
      const seen: Seen = this.#byAddress.get(address) ?? { sent: [], unsent: new Map() };
      seen.unsent.set(index, { lines, version, edits: [] });
      this.#byAddress.set(address, seen);
    }
    this.#unsentAddresses.set(
      index,
      showings.map(({ address }) => address),
    );
  }

  sent({ row, lines }: Piece): void {
    if (lines.length === 0) return;
    for (const address of this.#unsentAddresses.get(row) ?? []) {
      const seen = this.#byAddress.get(address);
      const showing = seen?.unsent.get(row);
      if (showing) seen?.sent.push(showing);
      seen?.unsent.delete(row);
    }
    this.#unsentAddresses.delete(row);
  }

  /** The worker's own write. Text that a reviewer put in its place is no edit, and counts as someone else's change. */
  wrote({ address, before, after, edit }: Change): void {
    if (before === null || after === null) this.#byAddress.delete(address);
    const seen = this.#byAddress.get(address);
    if (!seen || !edit) return;
    const follow = follower(edit);
    seen.sent = joined(seen.sent).map(follow);
    for (const [row, showing] of seen.unsent) seen.unsent.set(row, follow(showing));
  }
}
