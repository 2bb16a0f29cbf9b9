import type { Heading } from "../heading/slots.ts";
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
  const { events, cost } = bestReading(fences, survey(text, fences, dialect, options));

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
      const block: Block = { type, opener, width, from, to, ending, inner: NONE, heading, body: null };
      if (end) {
        const inner = end.index > index + 1 ? fences.slice(index + 1, end.index) : NONE;
        extend(block, text, inner, fences[end.index], end.type as Ending);
      }
      blocks.push(block);
      end = null;
    }
  }
  return { blocks: blocks.reverse(), cost };
}

/** Stretches a block from its opening line down to `last`, the fence that ended it. */
function extend(block: Block, text: string, inner: readonly Fence[], last: Fence | undefined, ending: Ending): void {
  const bodyEnd = last?.lineStart ?? text.length;
  block.inner = inner;
  block.ending = ending;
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
