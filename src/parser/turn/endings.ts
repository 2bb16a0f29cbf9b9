import { signatureFor } from "../heading/slots.ts";
import { parseJson } from "../language/json.ts";
import { isBlank, nextLine } from "../language/text.ts";
import type { Block } from "../pairing/blocks.ts";
import { type Fence, isBracket } from "../pairing/lines.ts";

const MARKDOWN = /\.(?:md|markdown|mdx)(?:$|[?#])/i;

export const editsMarkdown = ({ heading }: Block): boolean =>
  heading?.name.op === "EDIT" && heading.slots.some(({ kind, text }) => kind === "target" && MARKDOWN.test(text));

/**
 * The index of the first block whose end cannot be known, or -1.
 *
 * The cheapest reading can hide a slip by moving the end of an earlier block, so this goes by the traces that a
 * misplaced end leaves.
 */
export function firstUncertain(text: string, blocks: readonly Block[]): number {
  /** The bodies that a later fence could still belong to: the first of them, and the narrowest fence among them. */
  let first = 0;
  let width = Infinity;
  /** A closer is missing or surplus among them, so that a native heading may be one more example. */
  let slipped = false;
  for (let index = 0, block = blocks[0]; block; block = blocks[++index]) {
    if (isLeftOver(text, block, blocks[index - 1])) {
      const { width: reach, type } = block;
      if (reach >= width) return blocks.findIndex((each, at) => at >= first && each.width <= reach && mayGoOn(each));
      if (type === "stray") return index;
    }
    if (block.guessed) return index;
    if (!slipped && block.heading && block.heading.name.op !== "EXEC") width = Infinity;
    if (takesBody(block)) {
      if (isUnsettled(text, block, blocks[index + 1]) || mayWrap(text, blocks, index)) return index;
      if (width === Infinity) first = index;
      if (block.width < width && mayGoOn(block)) width = block.width;
    }
    slipped ||= width < Infinity && (block.type === "stray" || block.ending === "heading");
  }
  return -1;
}

const takesBody = ({ heading }: Block): boolean => heading !== null && signatureFor(heading).body !== "none";

/** Whether what ended the block may have been part of its body. A body that is JSON is visibly whole. */
const mayGoOn = (block: Block): boolean =>
  takesBody(block) &&
  block.opener.kind !== "name" &&
  !(block.body?.startsWith("{") && parseJson(block.body) !== undefined);

/** A bare fence outside any block may close one inside the body above. One that only repeats a closer does not. */
function isLeftOver(text: string, { type, opener, from }: Block, above: Block | undefined): boolean {
  if (opener.kind !== "bare" || opener.tilde) return false;
  return type === "quotation" || !isBlank(text, above?.to ?? 0, from);
}

function isUnsettled(text: string, block: Block, next: Block | undefined): boolean {
  const { heading, opener, ending, closer, body, width } = block;
  if (!heading || opener.kind === "name") return false;

  // A document's own shell block looks just like the command that follows an EDIT with no closer.
  if (ending === "heading" && next?.heading?.name.op === "EXEC" && editsMarkdown(block)) return true;
  // The new text may be in the code block below, and an empty EDIT deletes.
  if (heading.name.op === "EDIT" && !body && next?.type === "quotation") return isBlank(text, block.to, next.from);
  // A block in a list item opens after the bullet, where it is no fence, and closes on an indented line, which is one.
  if (closer && indentOf(closer) > indentOf(opener) && text[closer.at - 1] === " " && holdsRun(body, width))
    return true;
  if (ending === "closer") return false;

  const spare = holdsSpareFence(block.inner, closer?.width ?? width);
  // Prose that joins a message does no harm, but an operation that joins it is lost.
  if (heading.name.op !== "EDIT" && heading.name.op !== "EXEC")
    return spare && block.inner.some((each) => each.heading);
  // The closer may be there, but indented too far or sharing its line.
  return (
    spare || holdsRun(body, width) || heading.slots.some((each) => each.kind === "text" && holdsRun(each.text, width))
  );
}

/** Whether a text's closer, the block against it and the surplus closer under that may be one wrapped example. */
function mayWrap(text: string, blocks: readonly Block[], index: number): boolean {
  if (blocks[index + 2]?.type !== "stray") return false;
  const [block, wrapped] = [blocks[index], blocks[index + 1]];
  if (!block?.heading || !block.closer || wrapped?.from !== nextLine(text, block.to)) return false;
  return editsMarkdown(block) || signatureFor(block.heading).body === "message";
}

const indentOf = ({ at, lineStart }: Fence): number => at - lineStart;

const holdsRun = (text: string | null, width: number): boolean => text?.includes("`".repeat(width)) ?? false;

/** Whether some bare fence, of at least this width, has no labelled one to close. */
function holdsSpareFence(fences: readonly Fence[], width: number): boolean {
  let open = 0;
  for (const fence of fences) {
    if (fence.width >= width && isBracket(fence)) open += fence.kind === "bare" ? -1 : 1;
    if (open < 0) return true;
  }
  return false;
}
