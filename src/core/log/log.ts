import type { Curation, Row } from "../journal/rows.ts";
import { type Interval, intersect, merge, subtract } from "../text/intervals.ts";
import { countLines } from "./body.ts";

/** A row and what curation has made of it. Curation makes a new item, so that forks can share the old ones. */
export interface Item {
  readonly index: number;
  readonly row: Row;
  /** Every line of the body, as intervals. */
  readonly lines: Interval[];
  readonly folded: Interval[];
  readonly trimmed: Interval[];
  readonly tags: readonly string[];
  /** `aside` is out of the packet, but still there for READ, FIND and OPEN. */
  readonly place: "packet" | "aside" | "retired";
}

/** The item as a curation would leave it. */
export function curated(item: Item, { action, addTags = [], removeTags = [] }: Curation, scope?: Interval): Item {
  const lines = scope ? intersect(item.lines, [scope]) : item.lines;
  const tags = [...new Set([...item.tags, ...addTags])].filter((tag) => !removeTags.includes(tag)).sort();
  switch (action) {
    case "open": {
      // Receipts for curation are not worth the room.
      const isReceipt = item.row.display === "hidden" || item.row.display === "once";
      return { ...item, tags, place: isReceipt ? item.place : "packet", folded: subtract(item.folded, lines) };
    }
    case "fold":
      return { ...item, tags, folded: merge([...item.folded, ...lines]) };
    case "trim":
      return { ...item, tags, trimmed: merge([...item.trimmed, ...lines]) };
    case "evict":
      return { ...item, folded: item.lines, place: "aside" };
    case "retire":
      return { ...item, tags, place: "retired" };
  }
}

/** A worker's rows in order, with the bookkeeping that lets a turn touch only what it changed. */
export class Log {
  readonly items: Item[];
  /** Added or curated since the last packet was built. */
  readonly changed: Set<Item>;
  /** Added or opened since the model last answered. */
  readonly fresh: Set<Item>;
  /** How many rows there were then. */
  #answeredAt: number;

  /** With `source`, a fork of it. */
  constructor(source?: Log) {
    this.items = source?.items.slice() ?? [];
    this.changed = new Set(source?.changed);
    this.fresh = new Set(source?.fresh);
    this.#answeredAt = source ? source.#answeredAt : 0;
  }

  add(row: Row): Item {
    const lines = merge([[1, countLines(row.body)]]);
    const item: Item = {
      index: this.items.length,
      row,
      lines,
      folded: row.display === "folded" ? lines : [],
      trimmed: [],
      tags: row.tags ?? [],
      place: row.display === "hidden" ? "aside" : "packet",
    };
    this.items.push(item);
    this.changed.add(item);
    this.fresh.add(item);
    return item;
  }

  curate(curation: Curation): void {
    for (const { row, lines } of curation.rows) {
      const item = this.items[row];
      if (item) this.#replace(item, curated(item, curation, lines), curation.action === "open");
    }
  }

  #replace(old: Item, next: Item, freshens = false): void {
    this.items[old.index] = next;
    this.changed.delete(old);
    this.changed.add(next);
    if (this.fresh.delete(old) || freshens) this.fresh.add(next);
  }

  /** The model has read the packet, so what was to be shown once is put away. */
  answered(): void {
    const read = this.items.slice(this.#answeredAt);
    this.#answeredAt = this.items.length;
    this.fresh.clear();
    for (const item of read) {
      if (item.row.display === "once" && item.place === "packet") this.#replace(item, { ...item, place: "aside" });
      else if (item.row.display === "open-once") this.#replace(item, { ...item, folded: item.lines });
    }
  }
}
