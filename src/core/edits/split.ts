import { ok, type Result } from "../contracts/result.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { collision } from "../effects/review.ts";
import type { Resource, Slot } from "../resources/resource.ts";
import { textResource } from "../resources/stored.ts";
import { bytesAfterBom } from "../text/encoding.ts";
import { applyHunks, carrier, type Hunk, invert, shifted } from "../text/splices.ts";
import { overlapping } from "./refusals.ts";
import type { Spliced } from "./splice.ts";

/** Where the text that is shown starts in the text that is stored: after any byte-order mark. */
export const bomLength = ({ stored }: Resource): number =>
  stored && bytesAfterBom(stored.bytes) !== stored.bytes ? 1 : 0;

/** A command may split a turn's edits to one resource. These are the stored hunks of the parts that have landed. */
export function earlierParts({ address, stored }: Slot, context: Context): Result<Hunk[][]> {
  const changes = openTurn(context).changes.filter((change) => change.address === address);
  const parts = changes.slice(changes.findLastIndex(({ edit }) => !edit?.batch) + 1);
  const last = changes.at(-1);
  const isReviewers = last?.before && last.after && !last.edit;
  if (isReviewers || (parts.length > 0 && last?.after !== (stored && context.system.digest(stored.bytes)))) {
    return collision(`${address} was changed after this turn's first edit of it, and its line numbers no longer hold`);
  }
  return ok(parts.map(({ hunks = [] }) => hunks));
}

/** The text that a batch's coordinates refer to. */
export interface Base {
  resource: Resource;
  /** Moves what was worked out there to the present text. */
  carry(spliced: Spliced): Result<Spliced>;
}

/** The later parts of a batch count lines as the first did. */
export function baseOf(current: Resource, parts: readonly Hunk[][], context: Context): Base {
  if (parts.length === 0) return { resource: current, carry: ok };
  const applied = parts.map((hunks) => shifted(hunks, -bomLength(current)));
  const text = applied.reduceRight((later, hunks) => applyHunks(later, invert(hunks)), current.lines.text);
  const carriers = applied.map(carrier);
  return {
    resource: textResource(current.address, text, context, current.mimetype),
    carry({ splices, span, matched }) {
      const carried = carriers.reduce((moved, carry) => moved.flatMap((splice) => carry(splice) ?? []), splices);
      if (carried.length < splices.length) return { ok: false, problem: overlapping(current.address) };
      const [first, last] = current.lines.touched(carried[0]?.start ?? 0, carried.at(-1)?.end ?? 0);
      return ok({ splices: carried, span: span && { ...span, first, last }, matched });
    },
  };
}
