import { hasSigil } from "../language/matcher.ts";
import { isTransfer, needsTarget, type Vocabulary } from "../language/operations.ts";
import { regexEnd } from "../language/regex.ts";
import { matchEnd, matchFrom, runEnd } from "../language/text.ts";
import { isSpent, MIN_FENCE, nameAt, openerAt, skipBlank, trailingFence, type WrittenName } from "./characters.ts";
import { scanDelimited } from "./delimited.ts";
import { splitText } from "./peel.ts";
import { type Heading, has, signatureFor, slot, takesBarePattern } from "./slots.ts";

/** A line of the source, without its ending. */
export interface Line {
  text: string;
  base: number;
}

const FENCE_OR_COMMENT = /`{3,}|<!--/g;
const REGEX_TAIL = /[a-z]*(?![^\s`<[])/y;
const QUOTED = /`[^`]+`/y;
const PATTERN_START = /[\p{L}\p{N}/^$~&{*@_`]/uy;
const BODY_START = /[\p{L}\p{N}{]/uy;

/** Cuts a heading into slots, from just after its name to its closer, the next opener or the end of the line. */
export function scanHeading(line: Line, { name, end }: WrittenName, width: number, vocabulary: Vocabulary): Heading {
  const { text, base } = line;
  const heading: Heading = { name, slots: [], base, end: text.length, closedBy: null, next: -1 };
  for (let last = end, at = skipBlank(text, end); at < text.length; at = skipBlank(text, last)) {
    const run = runEnd(text, at, "`") - at;
    if (run >= MIN_FENCE && nameAt(text, at + run, vocabulary)) return endAtOpener(heading, at, run, width);

    if (run >= MIN_FENCE) {
      heading.closedBy = "closer";
      last = at + run;
    } else if (heading.closedBy && !goesOn(heading, text, at)) {
      break;
    } else {
      const delimited = scanDelimited(heading, text, at);
      last = delimited >= 0 ? delimited : scanText(heading, text, at, at === last, width, vocabulary);
    }
    if (heading.closedBy) heading.end = last;
  }
  // An array that grew by pushing keeps spare room, and a text can hold tens of thousands of headings.
  heading.slots = heading.slots.slice();
  return heading;
}

/** A run that is long enough is this statement's closer and the next one's opener, glued together. */
function endAtOpener(heading: Heading, at: number, run: number, width: number): Heading {
  if (heading.closedBy) return { ...heading, next: at };
  if (run >= width + MIN_FENCE) return { ...heading, closedBy: "closer", end: at + width, next: at + width };
  return { ...heading, closedBy: "opener", end: at, next: at };
}

/** Whether what follows a closer is more of the heading. Anything else there is prose, and must not become a body. */
function goesOn(heading: Heading, text: string, at: number): boolean {
  const { name, slots } = heading;
  const char = text.charAt(at);
  // An aside straight after the closer is outside text; one that follows further slots is the heading's.
  if (isSpent(text, at)) return text[heading.end - 1] !== "`";
  if ("<[·".includes(char)) return true;
  if ("(→".includes(char)) return isTransfer(name.op) || (needsTarget(name.op) && !has(slots, "target"));
  const { pattern } = signatureFor(heading);
  return !has(slots, "text") && (pattern === "bare" || (pattern === "sigil" && hasSigil(char)));
}

function scanText(
  heading: Heading,
  text: string,
  at: number,
  touching: boolean,
  width: number,
  vocabulary: Vocabulary,
): number {
  const signature = signatureFor(heading);
  const patterned = takesBarePattern(signature);
  if (touching && matchEnd(patterned ? PATTERN_START : BODY_START, text, at) < 0) {
    heading.slots.push(slot("stray", String.fromCodePoint(text.codePointAt(at) ?? 0), at));
  }
  const end = textEnd(heading, text, patterned ? literalEnd(text, at) : at + 1, width, vocabulary);
  for (const piece of splitText(text.slice(at, end), at, heading.slots, signature)) heading.slots.push(piece);
  return end;
}

/** A regex, or a pattern in single backticks, hides the backticks inside it. */
function literalEnd(text: string, at: number): number {
  const close = text[at] === "/" ? regexEnd(text, at) : -1;
  const end = close < 0 ? matchEnd(QUOTED, text, at) : matchEnd(REGEX_TAIL, text, close);
  // An unclosed regex may have borrowed its slash from the next statement on the line.
  return end < 0 ? at + 1 : end;
}

/** Free text runs to a closer or the next opener. Backticks in an aside, or around code that it shows, are neither. */
function textEnd(heading: Heading, text: string, from: number, width: number, vocabulary: Vocabulary): number {
  const { body } = signatureFor(heading);
  let showing = false;
  for (let found = matchFrom(FENCE_OR_COMMENT, text, from); found; ) {
    let after = found.index + found[0].length;
    if (found[0] === "<!--") {
      after = text.indexOf("-->", after);
      if (after < 0) return trailingFence(text);
    } else if (showing) {
      showing = false;
    } else {
      const wide = found[0].length >= width;
      const opens = nameAt(text, after, vocabulary)?.name.op;
      const glued = found[0].length >= width + MIN_FENCE;
      showing =
        opens !== undefined && !glued && (!wide || body === "answer" || (body === "message" && opens === "EXEC"));
      const closes = isSpent(text, after) || openerAt(text, skipBlank(text, after), vocabulary) !== undefined;
      if (opens ? !showing : closes || (wide && body === "none")) return found.index;
    }
    found = matchFrom(FENCE_OR_COMMENT, text, after);
  }
  return text.length;
}
