import { bracketEnd } from "../language/json.ts";
import { LIMITS } from "../language/limits.ts";
import type { Vocabulary } from "../language/operations.ts";
import type { Finding } from "../language/report.ts";
import { matchEnd, matchFrom, type Span, skipWhitespace } from "../language/text.ts";
import type { Written } from "../statement/statement.ts";
import type { Call } from "./call.ts";
import type { IsShown } from "./elements.ts";
import { MARKER, NEXT_CALL, NOISE, OPENING, readCall } from "./families.ts";
import { receipt } from "./receipt.ts";
import { headingOf, operationOf, translate } from "./translate.ts";

/** A stretch of markup: a call and the statement it stands for, or a tag that is only packaging. */
export interface Piece extends Span {
  call?: { written: Written; closed: boolean };
}

interface Scan {
  text: string;
  vocabulary: Vocabulary;
  isShown: IsShown;
  pieces: Piece[];
}

/** A line that is indented code or a block quote. */
const OFFSET = / {4}| {0,3}[\t>]/y;
const INLINE_CODE = /(?<!`)(`{1,2})(?!`)[^\n]{1,2000}?(?<!`)\1(?!`)|\n/g;

/**
 * Reads a model's own tool-call markup, all of it or none. Gives its pieces, which are none if it has no markup, or
 * the error that tells the model what could not be read.
 */
export function readMarkup(text: string, quotations: readonly Span[], vocabulary: Vocabulary): Piece[] | Finding {
  const pieces: Piece[] = [];
  let next = 0;
  const isShown = (at: number): boolean => {
    // A fence inside an earlier call belongs to its body, and quotes nothing after it.
    const read = pieces.at(-1)?.to ?? 0;
    while ((quotations[next]?.to ?? Infinity) <= at || (quotations[next]?.from ?? Infinity) < read) next++;
    return text[at - 1] === "`" || (quotations[next]?.from ?? Infinity) <= at;
  };
  const scan: Scan = { text, vocabulary, isShown, pieces };

  const isSetOff = setOff(text);

  for (let found = matchFrom(MARKER, text, 0); found; ) {
    const at = found.index;
    const shown = isShown(at) || isSetOff(at, pieces.at(-1)?.to ?? 0);
    let end = shown ? at + 1 : falseStartEnd(scan, found);
    if (end < 0) {
      const failed = readGroup(scan, at);
      if (failed) return receipt(text, at, failed.call, vocabulary);
      end = pieces.at(-1)?.to ?? text.length;
    }
    found = matchFrom(MARKER, text, end);
  }
  const [first] = pieces;
  return first && !pieces.some(({ call }) => call) ? receipt(text, first.from, undefined, vocabulary) : pieces;
}

/** Tells whether an offset is in inline code or on an offset line, in prose that starts at `prose`. Ask in source order. */
function setOff(text: string): (at: number, prose: number) => boolean {
  let next = matchFrom(INLINE_CODE, text, 0);
  let lineStart = 0;
  return (at, prose) => {
    if (next && next.index < prose) next = matchFrom(INLINE_CODE, text, prose);
    for (; next && next.index < at; next = matchFrom(INLINE_CODE, text, next.index + next[0].length)) {
      if (next[0] === "\n") lineStart = next.index + 1;
      else if (next.index + next[0].length > at) return true;
    }
    return lineStart >= prose && matchEnd(OFFSET, text, lineStart) >= 0;
  };
}

/** An element or a JSON object with no wrapper is prose unless it names an operation. Gives where prose ends, or -1. */
function falseStartEnd({ text, vocabulary, isShown }: Scan, { 1: marker, 2: element, index }: RegExpExecArray): number {
  if (marker) return -1;
  if (element) return operationOf(element, vocabulary) ? -1 : index + 1;
  const call = readCall(text, index, isShown);
  if (call && headingOf(call, vocabulary)) return -1;
  const end = bracketEnd(text, index);
  return end < 0 ? text.length : end;
}

/** Reads markup up to the next prose. On failure, gives the call at fault, if there was one. */
function readGroup(
  { text, vocabulary, isShown, pieces }: Scan,
  start: number,
): { call?: Call | undefined } | undefined {
  let expectsCall = true;
  for (let from = start; from < text.length; from = skipWhitespace(text, pieces.at(-1)?.to ?? text.length)) {
    if (pieces.length > LIMITS.fences) return {};
    const opening = matchEnd(OPENING, text, from);
    const to = opening >= 0 ? opening : matchEnd(NOISE, text, from);
    if (to >= 0) {
      pieces.push({ from, to });
      expectsCall = opening >= 0 || ",;[".includes(text.charAt(from));
      continue;
    }
    if (!expectsCall && !startsCall(text, from, vocabulary)) return undefined;

    const call = readCall(text, from, isShown);
    const written = call && translate(call, vocabulary);
    if (!call || !written) return { call };
    pieces.push(pieceOf(text, call, written));
    expectsCall = false;
  }
  return undefined;
}

/** Prose is searched again for markup, so only this much is handed back, or the work would be quadratic. */
const MAX_PROSE = 2_000;

/** Text under an unclosed FIND or READ is not its body, but the prose that follows it. */
function pieceOf(text: string, { from, to, closed }: Call, written: Written): Piece {
  const { heading, body } = written;
  const reads = heading.name.op === "FIND" || heading.name.op === "READ";
  const prose = !closed && reads && body && body.length <= MAX_PROSE ? text.lastIndexOf(body, to) : -1;
  if (prose <= from) return { from, to, call: { written, closed } };
  return { from, to: prose, call: { written: { ...written, body: null }, closed } };
}

/** Directly after one call, the next may be indented or share its line. */
function startsCall(text: string, at: number, vocabulary: Vocabulary): boolean {
  const found = matchFrom(NEXT_CALL, text, at);
  return found !== null && (!found[1] || operationOf(found[1], vocabulary) !== undefined);
}
