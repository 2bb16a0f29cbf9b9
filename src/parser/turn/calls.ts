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
  const uncertain = firstUncertainCall(text, pieces);
  for (const part of [...pieces, ...quotations].sort((a, b) => a.from - b.from)) {
    if (part.from < read) continue;
    if ("opener" in part) {
      turn.quotation(part);
      continue;
    }
    read = part.to;
    unfinished ||= options.cutOff === true && part.call?.closed === false;
    const kind = unfinished ? "cut-off" : part.from >= uncertain ? "uncertain-call" : undefined;
    if (part.call) turn.statement(part, part.call.written, kind);
    else turn.skip(part);
  }
  turn.skip({ from: text.length, to: text.length });
  return turn.result;
}

/** The rest of a sentence or of a line of code, or a closing tag that nothing is left to need. */
const GOES_ON =
  /^[ \t]*[a-z,.;:'"`)]|(?<!`)<\/(?:[^\s<>]{1,8} ?)?(?:parameter|invoke|function|tool_call|arg_value|op|EDIT|sh)>/;

/** Where the first call starts whose closing tag may have been text, in its body or in a sentence about it. */
function firstUncertainCall(text: string, pieces: readonly Piece[]): number {
  let latest = Infinity;
  for (const [index, { from, to, call }] of pieces.entries()) {
    if (call) latest = call.closed ? from : Infinity;
    if (latest < Infinity && GOES_ON.test(text.slice(to, pieces[index + 1]?.from))) return latest;
  }
  return Infinity;
}
