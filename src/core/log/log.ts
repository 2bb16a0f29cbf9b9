import type { Curation, Row } from "../journal/rows.ts";
import { type Interval, intersect, merge, sizeOf, subtract } from "../text/intervals.ts";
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

export const byAge = (a: Item, b: Item): number => a.index - b.index;

const sameSize = (a: Interval[], b: Interval[]): boolean => sizeOf(a) === sizeOf(b);

function retagged(item: Item, { addTags = [], removeTags = [] }: Curation): Item {
  const has = (tag: string): boolean => item.tags.includes(tag);
  if (addTags.every(has) && !removeTags.some(has)) return item;
  return { ...item, tags: [...new Set([...item.tags, ...addTags])].filter((tag) => !removeTags.includes(tag)).sort() };
}

/** The item as a curation would leave it: the very same object, if that changes nothing. */
export function curated(before: Item, curation: Curation, scope?: Interval): Item {
  const item = retagged(before, curation);
  const lines = scope ? intersect(item.lines, [scope]) : item.lines;
  switch (curation.action) {
    case "open": {
      // Receipts for curation are not worth the room.
      const place = item.row.display === "hidden" || item.row.display === "once" ? item.place : "packet";
      const folded = subtract(item.folded, lines);
      return place === item.place && sameSize(folded, item.folded) ? item : { ...item, place, folded };
    }
    case "fold": {
      const folded = scope ? merge([...item.folded, ...lines]) : lines;
      return sameSize(folded, item.folded) ? item : { ...item, folded };
    }
    case "trim": {
      const trimmed = merge([...item.trimmed, ...lines]);
      return sameSize(trimmed, item.trimmed) ? item : { ...item, trimmed };
    }
    case "evict":
      return { ...item, folded: item.lines, place: "aside" };
    case "retire":
      return { ...item, place: "retired" };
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
  readonly #shown: Map<number, Item>;
  readonly #opened: Map<number, Item>;
  /** The rows that are not retired, by kind and index. */
  readonly #kinds: Map<string, Map<number, Item>>;

  /** With `source`, a fork of it. */
  constructor(source?: Log) {
    this.items = source?.items.slice() ?? [];
    this.changed = new Set(source?.changed);
    this.fresh = new Set(source?.fresh);
    this.#answeredAt = source ? source.#answeredAt : 0;
    this.#shown = new Map(source ? source.#shown : []);
    this.#opened = new Map(source ? source.#opened : []);
    this.#kinds = new Map([...(source ? source.#kinds : [])].map(([op, items]) => [op, new Map(items)]));
  }

  /** The rows that the next packet would hold, oldest first. */
  get shown(): Item[] {
    return [...this.#shown.values()].sort(byAge);
  }

  /** Those of them that show some of their body, in any order. */
  get opened(): Item[] {
    return [...this.#opened.values()];
  }

  /** The rows of some kinds that are not retired, oldest first. */
  ofKinds(isWanted: (op: string) => boolean): Item[] {
    return [...this.#kinds].flatMap(([op, items]) => (isWanted(op) ? [...items.values()] : [])).sort(byAge);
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
    this.#put(item);
    this.fresh.add(item);
    return item;
  }

  curate(curation: Curation): void {
    for (const { row, lines } of curation.rows) {
      const item = this.items[row];
      if (item) this.#replace(item, curated(item, curation, lines), curation.action === "open");
    }
  }

  #put(item: Item): void {
    this.items[item.index] = item;
    this.changed.add(item);
    if (item.place === "packet") this.#shown.set(item.index, item);
    else this.#shown.delete(item.index);
    if (item.place === "packet" && !sameSize(item.folded, item.lines)) this.#opened.set(item.index, item);
    else this.#opened.delete(item.index);

    const kind = this.#kinds.get(item.row.op) ?? new Map();
    this.#kinds.set(item.row.op, kind);
    if (item.place === "retired") kind.delete(item.index);
    else kind.set(item.index, item);
  }

  #replace(old: Item, next: Item, freshens = false): void {
    this.changed.delete(old);
    this.#put(next);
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
