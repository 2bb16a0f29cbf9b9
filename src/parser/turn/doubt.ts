import type { Vocabulary } from "../language/operations.ts";
import type { Block } from "../pairing/blocks.ts";
import type { Fence } from "../pairing/lines.ts";
import type { Doubt, Statement, Target } from "../types.ts";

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
      "A heading ended an open block whose closer turned up later, so the heading may be an example inside that body.",
    recovery: "Give the outer block a wider fence than any inside it, or close it before the next operation.",
  },
  "joined-body": {
    message: "The body holds a bare fence as wide as its own, so text after the intended closer may have joined it.",
    recovery: "Open and close the block with a wider fence than any in the body or in the text after it.",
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

export const doubt = (kind: Doubt["kind"]): Doubt => ({ kind, ...DOUBTS[kind] });

const MARKDOWN = /\.(?:md|markdown|mdx)$/i;

const pathOf = (target: Target): string => (target.kind === "url" ? target.pathname : target.raw);

/** Whether a fence opens or closes a block of this width. */
const pairsAt = (width: number) => (fence: Fence) =>
  fence.width === width &&
  !fence.tilde &&
  fence.kind !== "name" &&
  !(fence.kind === "heading" && fence.heading?.closedBy);

/** The doubts that come from how blocks ended, for each block in turn. */
export function pairingDoubts(blocks: readonly Block[], cutOff: boolean): (Doubt["kind"] | undefined)[] {
  const kinds: (Doubt["kind"] | undefined)[] = [];
  /** For each width, the first block that a heading ended and whose closer has not turned up. */
  const cut = new Map<number, number>();
  let heldBy = 0;

  for (const [index, block] of blocks.entries()) {
    for (const [width, first] of cut) {
      if (!holdsLeftoverCloser(block, width)) continue;
      for (let i = first; i <= index; i++) kinds[i] ??= "example-in-body";
      cut.delete(width);
    }
    if (block.type !== "operation") continue;

    // Narrower headings go on being suspect until one is as wide as the block that the first of them ended.
    if (block.width < heldBy) kinds[index] = "narrower-heading";
    else heldBy = 0;
    if (block.ending !== "heading" || block.opener.kind === "name" || block.heading?.closedBy) continue;
    if ((blocks[index + 1]?.width ?? Infinity) < block.width) {
      kinds[index] = "narrower-heading";
      heldBy = Math.max(heldBy, block.width);
    }
    if (!cut.has(block.width)) cut.set(block.width, index);
  }

  const unfinished = cutOff ? firstUnfinished(blocks) : -1;
  return blocks.map((_, index) => (unfinished >= 0 && index >= unfinished ? "cut-off" : kinds[index]));
}

/** A closer left over is a stray, opens a quotation, or is the first of its width in a block that never closes. */
function holdsLeftoverCloser({ type, opener, ending, inner }: Block, width: number): boolean {
  if (type !== "operation" && opener.kind === "bare" && pairsAt(width)(opener)) return true;
  return (ending === "end" || opener.tilde) && inner.find(pairsAt(width))?.kind === "bare";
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
  const uneven = last.inner.filter(pairsAt(last.width)).length % 2 === 1;
  const leftover = blocks.slice(index + 1).some(({ type }) => type === "stray");
  return last.ending === "short" || uneven || leftover ? index : -1;
}

export function mayHaveJoined(statement: Statement, { inner, width }: Block): boolean {
  if (statement.op !== "EXEC" && statement.op !== "EDIT") return false;
  if (statement.op === "EDIT" && statement.target && MARKDOWN.test(pathOf(statement.target))) return false;
  return inner.some((fence) => fence.kind === "bare" && pairsAt(width)(fence));
}

/** Whether the statement deletes a file or an entry, as opposed to log rows, a stream or a worker. */
export function deletesContent(statement: Statement, vocabulary: Vocabulary): boolean {
  if (statement.op !== "KILL" || !statement.target) return false;
  if (statement.target.kind === "local") return true;
  const { scheme, pathname } = statement.target;
  return scheme !== "log" && !vocabulary(scheme) && !(scheme === "worker" && pathname === "");
}
