import type { Heading } from "../heading/slots.ts";
import type { Vocabulary } from "../language/operations.ts";
import { isBlank, lineEnd, locator, nextLine } from "../language/text.ts";
import type { Block } from "../pairing/blocks.ts";
import type { ParseOptions, ParseResult } from "../types.ts";
import { collector } from "./collector.ts";
import { doubt, mayHaveJoined, pairingDoubts } from "./doubt.ts";

/** Reads the blocks of a text into statements, and what lies between them into outside text. */
export function readBlocks(
  text: string,
  blocks: readonly Block[],
  vocabulary: Vocabulary,
  options: ParseOptions,
): ParseResult {
  const turn = collector(text, vocabulary, options);
  const doubts = pairingDoubts(text, blocks, options.cutOff ?? false);

  for (const [index, block] of blocks.entries()) {
    const { heading, body, from } = block;
    if (block.type === "quotation") turn.quotation(block);
    if (!heading) continue;

    const reason = lostBoundary(text, heading);
    if (reason) {
      turn.skip({ from, to: text.length });
      return { ...turn.result, unparsedTail: { from: locator(text)(from), reason } };
    }
    const end = heading.base + heading.end;
    const bodyAt = body === null ? end : nextLine(text, end);
    const written = { heading, body, at: from, bodyAt, lineEnding: text[end] === "\r" ? "\r\n" : "\n" };
    const statement = turn.statement(block, written, doubts[index], fenceAdvice(block, heading));
    if (statement && mayHaveJoined(statement, block)) statement.doubt ??= doubt("joined-body");
  }
  turn.skip({ from: text.length, to: text.length });
  return turn.result;
}

function fenceAdvice({ opener }: Block, { name }: Heading): string | undefined {
  if (opener.kind === "heading") return undefined;
  const fault = opener.kind === "name" ? "it had no fence" : "its name stood on the line below its fence";
  return `\`${name.spelling}\` ran, although ${fault}. Write three backticks and the heading together on one line.`;
}

/** Why nothing from this heading on can be trusted, if that is so. The slot's contents may be a secret. */
function lostBoundary(text: string, { name, slots, base }: Heading): string | undefined {
  const last = slots.at(-1);
  if (last?.lapse !== "unclosed") return undefined;
  const opened = (slot: string, closer: string) =>
    `The ${slot} of \`${name.spelling}\` has no closing \`${closer}\`, so nothing from that heading on was read.`;
  if (last.kind === "options") return opened("option block", "]");
  return last.kind === "target" && isBlank(text, lineEnd(text, base), text.length) ? opened("target", ")") : undefined;
}
