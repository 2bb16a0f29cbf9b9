import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";

interface Props<Item> {
  items: readonly Item[];
  /** How many are drawn at first. Each request for more quadruples it. */
  first: number;
  /** In the plural. */
  noun: string;
  children(shown: Item[]): ComponentChildren;
}

/** The start of a list that may be too long to draw, and a button that says how much is left. */
export function Some<Item>({ items, first, noun, children }: Props<Item>): JSX.Element {
  const [limit, setLimit] = useState(first);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <button type="button" class="more" onClick={() => setLimit(4 * limit)}>
          Show more {noun} ({count(items.length - limit)} not shown)
        </button>
      )}
    </>
  );
}
