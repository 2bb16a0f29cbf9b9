import type { Vocabulary } from "../language/operations.ts";
import type { Piece } from "../markup/scan.ts";
import type { Block } from "../pairing/blocks.ts";
import type { ParseOptions, ParseResult } from "../types.ts";
import { collector } from "./collector.ts";

/** Reads the tool calls of a text into statements, and what lies around their markup into outside text. */
export function readCalls(
  text: string,
  pieces: readonly Piece[],
  quotations: readonly Block[],
  vocabulary: Vocabulary,
  options: ParseOptions,
): ParseResult {
  const turn = collector(text, vocabulary, options);
  let read = 0;
  let unfinished = false;
  for (const part of [...pieces, ...quotations].sort((a, b) => a.from - b.from)) {
    if (part.from < read) continue;
    if ("opener" in part) {
      turn.quotation(part);
      continue;
    }
    read = part.to;
    unfinished ||= options.cutOff === true && part.call?.closed === false;
    if (part.call) turn.statement(part, part.call.written, unfinished ? "cut-off" : undefined);
    else turn.skip(part);
  }
  turn.skip({ from: text.length, to: text.length });
  return turn.result;
}
