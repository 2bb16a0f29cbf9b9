import { type Heading, signatureFor } from "../heading/slots.ts";
import { isBlank, type Span } from "../language/text.ts";
import type { ParseOptions } from "../types.ts";
import type { Cost } from "./cost.ts";
import { bodyText, type Dialect, type Fence, findFences, isBracket } from "./lines.ts";
import type { Ending, Event } from "./moves.ts";
import { bestReading } from "./search.ts";
import { survey } from "./surroundings.ts";

/** Something at the top level of the text. A `stray` is a bare fence that pairs with nothing. */
export interface Block extends Span {
  type: "operation" | "quotation" | "stray";
  opener: Fence;
  width: number;
  ending: Ending;
  /** The fences between its opener and its end. */
  inner: readonly Fence[];
  /** The fence that closed it, if that is on a later line. */
  closer: Fence | null;
  /** Its end is a guess: a fence in it had to be read as text, or the search gave up on a rival reading. */
  guessed: boolean;
  /** An operation's heading, and the text below it if there is any. */
  heading: Heading | null;
  body: string | null;
}

export interface Pairing {
  blocks: Block[];
  cost: Cost;
}

const NONE: readonly Fence[] = [];

/** Decides where every block of the text ends. Gives undefined if it has more fences than the limit. */
export function pairFences(text: string, dialect: Dialect, options: ParseOptions): Pairing | undefined {
  const fences = findFences(text, dialect);
  if (!fences) return undefined;
  const { events, cost, unproven } = bestReading(fences, survey(text, fences, dialect, options));

  const blocks: Block[] = [];
  let end: Event | null = null;
  for (let event = events; event; event = event.previous) {
    const { type, index } = event;
    const opener = fences[index];
    if (type !== "operation" && type !== "quotation" && type !== "stray") end = event;
    else if (opener) {
      const width = event.width || opener.width;
      const heading = type === "operation" ? opener.heading : null;
      const from = opener.at + opener.width - width;
      const to = heading ? heading.base + heading.end : opener.end;
      const ending = heading?.closedBy === "opener" ? "heading" : "closer";
      const block: Block = {
        type,
        opener,
        width,
        from,
        to,
        ending,
        inner: NONE,
        closer: null,
        guessed: false,
        heading,
        body: null,
      };
      if (end) {
        const inner = end.index > index + 1 ? fences.slice(index + 1, end.index) : NONE;
        extend(block, text, inner, fences[end.index], end.type as Ending);
        block.guessed = leftUnopened(block, event.spent, end.spent);
      }
      blocks.push(block);
      end = null;
    }
  }
  if (unproven) markGuesses(blocks);
  return { blocks: blocks.reverse(), cost };
}

function leftUnopened({ opener, heading, closer, width }: Block, before: Cost, after: Cost): boolean {
  // A quotation that ends at a wider fence ends at the closer of a statement, and was a surplus fence above it.
  if (opener.kind === "name" || (!heading && closer && closer.width > width)) return false;
  if (after.unopened > before.unopened) return true;
  // In a message, a fence that opens nothing can count as a repair. Under a READ, a repair is only an unwanted body.
  return after.repairs > before.repairs && heading !== null && signatureFor(heading).body !== "none";
}

/** With rival readings untried, a block is sure only if it ends at its first closer and what follows cannot join it. */
function markGuesses(latestFirst: readonly Block[]): void {
  let widest = 0;
  let next: Block | undefined;
  for (const block of latestFirst) {
    const { heading, ending, inner, width } = block;
    const apart = width > widest || (next?.opener.kind === "heading" && next.heading?.name.op !== "EXEC");
    const sure = heading && apart && ending === "closer" && inner.every((fence) => fence.tilde || fence.width < width);
    block.guessed ||= !sure;
    widest = Math.max(widest, width);
    next = block;
  }
}

/** Stretches a block from its opening line down to `last`, the fence that ended it. */
function extend(block: Block, text: string, inner: readonly Fence[], last: Fence | undefined, ending: Ending): void {
  const bodyEnd = last?.lineStart ?? text.length;
  block.inner = inner;
  block.ending = ending;
  if (last && ending !== "heading") block.closer = last;
  if (!last || ending === "heading") block.to = bodyEnd;
  else block.to = last.kind === "heading" ? last.at + block.width : last.end;

  const unasked = block.opener.kind === "name" ? unaskedCloser(text, inner, bodyEnd) : undefined;
  if (block.heading) block.body = bodyText(text, block.heading, unasked?.lineStart ?? bodyEnd);
}

/** A naked operation needs no closer, but one that its author wrote anyway is not part of the body. */
function unaskedCloser(text: string, inner: readonly Fence[], bodyEnd: number): Fence | undefined {
  const paired = inner.filter(isBracket);
  const last = paired.at(-1);
  return paired.length % 2 === 1 && last?.kind === "bare" && isBlank(text, last.end, bodyEnd) ? last : undefined;
}
