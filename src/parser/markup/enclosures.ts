import { matchFrom, type Span } from "../language/text.ts";
import type { Block } from "../pairing/blocks.ts";
import { DSML } from "./tags.ts";

const BODIED = "EDIT|KILL|SEND|NOTE|WORK|FORK|BARE";

/** A tag whose content is text: an argument, a call that takes a body, or reasoning that leaked into the turn. */
const OPENS_TEXT = new RegExp(
  String.raw`(?<!\x60)<(${DSML}(?:parameter|arg_value|think(?:ing)?|${BODIED}|(?:invoke|function)(?=(?:=| name=)"?(?:${BODIED}))))(?=[\s=>(])`,
  "g",
);

/** The indexes of the blocks that stand inside such a tag. Its end is needed as proof, unless the text was cut off. */
export function enclosedBlocks(text: string, blocks: readonly Block[], cutOff: boolean): number[] {
  const enclosed: number[] = [];
  if (!cutOff && !text.includes("</")) return enclosed;
  const unclosed = new Set<string>();
  let tag = matchFrom(OPENS_TEXT, text, 0);
  let until = 0;

  function readProse({ from, to }: Span): void {
    if (tag && tag.index < from) tag = matchFrom(OPENS_TEXT, text, from);
    while (tag && tag.index < to) {
      const name = tag[1] ?? "";
      const end = unclosed.has(name) ? -1 : text.indexOf(`</${name}>`, tag.index);
      if (end < 0) unclosed.add(name);
      until = end < 0 && cutOff ? text.length : end;
      tag = matchFrom(OPENS_TEXT, text, Math.max(until, tag.index + 1));
    }
  }

  blocks.forEach((block, index) => {
    readProse({ from: blocks[index - 1]?.to ?? 0, to: block.from });
    if (block.from < until) enclosed.push(index);
  });
  return enclosed;
}
