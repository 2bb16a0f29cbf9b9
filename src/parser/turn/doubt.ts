import type { Vocabulary } from "../language/operations.ts";
import { enclosedBlocks } from "../markup/enclosures.ts";
import type { Block } from "../pairing/blocks.ts";
import { type Fence, isBracket } from "../pairing/lines.ts";
import type { Doubt, Statement } from "../types.ts";
import { editsMarkdown, firstUncertain } from "./endings.ts";

const DOUBTS: Record<Doubt["kind"], Omit<Doubt, "kind">> = {
  "cut-off": {
    message: "The output was cut off, and this block or one before it has no closer, so it may be incomplete.",
    recovery: "Send it again with its closing fence, in smaller parts if it is long.",
  },
  "narrower-heading": {
    message:
      "A block with a wider fence was never closed, and was ended by a narrower heading that it may have been meant to hold.",
    recovery: "Close the wider block with as many backticks as opened it, then write any further operation.",
  },
  "example-in-body": {
    message:
      "A block seemed to end, but its closer turned up later, so the headings in between may be examples in its body.",
    recovery: "Give the outer block a wider fence than any inside it, or close it before the next operation.",
  },
  "joined-body": {
    message: "The body holds a bare fence as wide as its own, so text after the intended closer may have joined it.",
    recovery: "Open and close the block with a wider fence than any in the body or in the text after it.",
  },
  "uncertain-end": {
    message:
      "The fences do not show where this block, or one above it, ends, so a body may be cut short or hold too much.",
    recovery:
      "Put each body directly under its heading, in a wider fence than any inside it, and close that fence on a line of its own.",
  },
  "inside-markup": {
    message: "This block stands inside tool-call markup or reasoning tags, so it may only be part of their text.",
    recovery: "Write each operation as a fenced block with no tags around it, in a wider fence than any in its body.",
  },
  "uncertain-call": {
    message:
      "The text seems to go on past the closing tag of this tool call, or of one above it, so the call may be incomplete or only an example.",
    recovery: "Write the operation as a fenced block, with no tags around it.",
  },
  "unfenced-answer": {
    message: "This stands below a `KILL` line that has no fence, so it may be part of that answer.",
    recovery: "Put the whole answer in a fenced `KILL` block, and write operations that should run above it.",
  },
  "ignored-body": {
    message: "The text given with this `KILL` was ignored; if it was meant to narrow the deletion, too much would go.",
    recovery: "Put the pattern on the heading line, after the target, or leave the body empty.",
  },
};

export const doubt = (kind: Doubt["kind"]): Doubt => ({
  kind,
  message: DOUBTS[kind].message,
  recovery: DOUBTS[kind].recovery,
});

/** Whether a fence opens or closes a block of this width. */
const pairsAt = (width: number) => (fence: Fence) => fence.width === width && isBracket(fence);

type Kinds = (Doubt["kind"] | undefined)[];

/** The doubts that come from where blocks stand and how they ended. A more telling one replaces a vaguer one. */
export function pairingDoubts(text: string, blocks: readonly Block[], cutOff: boolean): Kinds {
  const kinds: Kinds = blocks.map(() => undefined);
  const uncertain = firstUncertain(text, blocks);
  if (uncertain >= 0) kinds.fill("uncertain-end", uncertain);
  for (const index of enclosedBlocks(text, blocks, cutOff)) kinds[index] = "inside-markup";
  markExamples(blocks, kinds);
  markNarrower(blocks, kinds);
  const unfinished = cutOff ? firstUnfinished(blocks) : -1;
  return unfinished < 0 ? kinds : kinds.fill("cut-off", unfinished);
}

const wasCut = ({ ending, opener, heading }: Block): boolean =>
  ending === "heading" && opener.kind !== "name" && !heading?.closedBy;

/** Whether a block inside it was left open, so that the fence which closed this one may have been that block's. */
const isUneven = ({ inner, width }: Block): boolean =>
  inner.length > 0 && inner.filter(pairsAt(width)).length % 2 === 1;

/** Marks everything from a block that may have ended early down to the closer that was left over. */
function markExamples(blocks: readonly Block[], kinds: Kinds): void {
  /** For each width, the first block that may still be owed its closer. */
  let owed: Map<number, number> | undefined;
  blocks.forEach((block, index) => {
    if (owed && (block.type !== "operation" || block.inner.length > 0)) {
      for (const [width, first] of owed) {
        if (!holdsLeftoverCloser(block, width)) continue;
        kinds.fill("example-in-body", first, index + 1);
        owed.delete(width);
      }
    }
    if (!wasCut(block) && !isUneven(block)) return;
    // A bare fence that opens an uneven quotation may be the end of a block inside the statement above.
    const reopens = block.type === "quotation" && block.opener.kind === "bare" && blocks[index - 1]?.body;
    owed ??= new Map();
    if (!owed.has(block.width)) owed.set(block.width, reopens ? index - 1 : index);
  });
}

/** Narrower headings stay suspect until one is as wide as the block that the first of them ended. */
function markNarrower(blocks: readonly Block[], kinds: Kinds): void {
  let wider = 0;
  blocks.forEach((block, index) => {
    if (block.type !== "operation") return;
    if (block.width >= wider)
      wider = wasCut(block) && (blocks[index + 1]?.width ?? Infinity) < block.width ? block.width : 0;
    if (wider > 0) kinds[index] = "narrower-heading";
  });
}

/** A closer left over is a stray, opens a quotation, or is the first of its width in a block that is itself unsound. */
function holdsLeftoverCloser(block: Block, width: number): boolean {
  const { type, opener, ending, inner } = block;
  if (type !== "operation" && opener.kind === "bare" && pairsAt(width)(opener)) return true;
  return (ending !== "closer" || opener.tilde || isUneven(block)) && inner.find(pairsAt(width))?.kind === "bare";
}

function firstUnfinished(blocks: readonly Block[]): number {
  const open = blocks.findIndex(
    ({ type, ending }) => type === "operation" && (ending === "heading" || ending === "end"),
  );
  if (open >= 0) return open;

  // The cut may also have left the last block closed by a fence that belonged to a block inside it.
  const index = blocks.findLastIndex(({ type }) => type === "operation");
  const last = blocks[index];
  if (!last) return -1;
  const leftover = blocks.slice(index + 1).some(({ type }) => type === "stray");
  // In a document, the last fence before the cut may as well have opened a block.
  const mayHaveOpened = index === blocks.length - 1 && last.closer !== null && editsMarkdown(last);
  return last.ending === "short" || isUneven(last) || leftover || mayHaveOpened ? index : -1;
}

export function mayHaveJoined(statement: Statement, block: Block): boolean {
  const { inner, width } = block;
  if (statement.op !== "EXEC" && statement.op !== "EDIT") return false;
  if (!inner.some((fence) => fence.kind === "bare" && pairsAt(width)(fence))) return false;
  return !editsMarkdown(block);
}

/** Whether the statement deletes a file or an entry, as opposed to log rows, a stream or a worker. */
export function deletesContent(statement: Statement, vocabulary: Vocabulary): boolean {
  if (statement.op !== "KILL" || !statement.target) return false;
  if (statement.target.kind === "local") return true;
  const { scheme, pathname } = statement.target;
  return scheme !== "log" && !vocabulary(scheme) && !(scheme === "worker" && pathname === "");
}
