import { isSpent, MIN_FENCE, nameAt, openerAt, skipBlank, type WrittenName } from "../heading/characters.ts";
import { type Line, scanHeading } from "../heading/scan.ts";
import type { Heading } from "../heading/slots.ts";
import { LIMITS } from "../language/limits.ts";
import { isEverydayWord, nativeName, type Vocabulary } from "../language/operations.ts";
import { beforeLineEnding, lineEnd, matchEnd, nextLine, runEnd } from "../language/text.ts";

/** A line, or part of one, that can open or close a block. Pairing sees nothing else of the text. */
export interface Fence {
  /** A `name` is an operation's name alone on its line. */
  kind: "bare" | "labelled" | "heading" | "name";
  tilde: boolean;
  width: number;
  /** Where it starts and ends, and where the line or the part of it starts. */
  at: number;
  end: number;
  lineStart: number;
  /** For a bare fence, the heading on the line below, if one stands there with no fence of its own. */
  heading: Heading | null;
  /** A bare fence with something after it on its line can only close. */
  closesOnly: boolean;
  /** The line above holds a run of backticks. */
  underFence: boolean;
}

/** Whether it is a backtick fence that opens or closes something, as a compact statement does not. */
export const isBracket = ({ kind, tilde, heading }: Fence): boolean =>
  !tilde && kind !== "name" && !(kind === "heading" && heading?.closedBy);

export interface Dialect {
  vocabulary: Vocabulary;
  tier: "model" | "program" | "client" | "reasoning";
}

const MAX_INDENT = 3;
const NAME_ALONE = /[A-Z]{4}[ \t]*(?:\r?\n|$)/y;
const SLOT_START = /[ \t]*[(<[]/y;
const OPERAND_START = /[ \t]*\(/y;

/** Finds the fences of a text, or gives undefined if there are more than the limit. */
export function findFences(text: string, dialect: Dialect): Fence[] | undefined {
  const fences: Fence[] = [];
  for (let above = 0, base = 0, next = 0; base < text.length; above = base, base = next) {
    next = nextLine(text, base);
    const start = runEnd(text, base === 0 && text[0] === "\ufeff" ? 1 : base, " ");
    const char = text.charAt(start);
    const isFence =
      (char === "`" || char === "~") && start - base <= MAX_INDENT && runEnd(text, start, char) - start >= MIN_FENCE;
    if (!isFence && !(char >= "A" && char <= "Z" && matchEnd(NAME_ALONE, text, base) >= 0)) continue;

    const line = { text: text.slice(base, beforeLineEnding(text, next)), base };
    const at = start - base;
    if (!isFence) addName(fences, line, dialect);
    else if (char === "~") addTildes(fences, line, at);
    else if (!addHeadings(fences, line, at, 0, dialect))
      addBackticks(fences, text, line, at, text.indexOf("```", above) < base, dialect);
    if (fences.length > LIMITS.fences) return undefined;
  }
  return fences;
}

function fence(kind: Fence["kind"], { base }: Line, at: number, width: number, end: number): Fence {
  const lineStart = base;
  return {
    kind,
    tilde: false,
    width,
    at: base + at,
    end: base + end,
    lineStart,
    heading: null,
    closesOnly: false,
    underFence: false,
  };
}

function addTildes(fences: Fence[], line: Line, at: number): void {
  const end = runEnd(line.text, at, "~");
  const bare = skipBlank(line.text, end) === line.text.length;
  const found = fence(bare ? "bare" : "labelled", line, at, end - at, end);
  found.tilde = true;
  fences.push(found);
}

function addName(fences: Fence[], line: Line, { tier }: Dialect): void {
  const name = nativeName(line.text.trimEnd());
  if (!name || tier === "reasoning" || isEverydayWord(name.op) || (name.op === "LOOK" && tier !== "client")) return;
  const end = line.text.length;
  const found = fence("name", line, 0, MIN_FENCE, end);
  found.heading = { name, slots: [], base: line.base, end, closedBy: null, next: -1 };
  fences.push(found);
}

/** Adds the heading at `at` and those chained to it, if one is there. `from` is where the part of the line that is theirs begins. */
function addHeadings(fences: Fence[], line: Line, at: number, from: number, { vocabulary }: Dialect): boolean {
  const before = fences.length;
  for (let start = at, partStart = from; start >= 0 && fences.length <= LIMITS.fences; ) {
    const name = openerAt(line.text, start, vocabulary);
    if (!name) break;
    const width = runEnd(line.text, start, "`") - start;
    const heading = scanHeading(line, name, width, vocabulary);
    const found = fence("heading", line, start, width, heading.end);
    found.heading = heading;
    found.lineStart += partStart;
    fences.push(found);
    start = heading.next;
    partStart = start;
  }
  return fences.length > before;
}

function addBackticks(
  fences: Fence[],
  text: string,
  line: Line,
  at: number,
  underFence: boolean,
  dialect: Dialect,
): void {
  const end = runEnd(line.text, at, "`");
  const rest = skipBlank(line.text, end);
  const chained = openerAt(line.text, rest, dialect.vocabulary) !== undefined;
  if (!chained && !isSpent(line.text, rest)) {
    // With another backtick on the line it is inline code, as in CommonMark.
    if (!line.text.includes("`", rest)) fences.push(fence("labelled", line, at, end - at, end));
    return;
  }

  const bare = fence("bare", line, at, end - at, end);
  bare.underFence = underFence;
  bare.closesOnly = rest < line.text.length;
  if (!bare.closesOnly && dialect.tier !== "reasoning") bare.heading = headingBelow(text, bare, dialect.vocabulary);
  fences.push(bare);
  if (chained) addHeadings(fences, line, rest, rest, dialect);
}

function headingBelow(text: string, bare: Fence, vocabulary: Vocabulary): Heading | null {
  const base = nextLine(text, bare.end);
  const written = nameAt(text, base, vocabulary);
  if (!written) return null;
  const line = { text: text.slice(base, lineEnd(text, base)), base };
  const name = { name: written.name, end: written.end - base };
  const alone = skipBlank(line.text, name.end) === line.text.length;
  const qualifies = hasSlot(line.text, name) || (alone && name.name.op !== "EXEC" && !isEverydayWord(name.name.op));
  return qualifies ? scanHeading(line, name, bare.width, vocabulary) : null;
}

/** Whether a name with no fence goes on as a heading does. Executors have ordinary names, so theirs needs a target. */
export const hasSlot = (text: string, { name, end }: WrittenName): boolean =>
  matchEnd(name.op === "EXEC" ? OPERAND_START : SLOT_START, text, end) >= 0;

/** The text under a heading, less the two line endings that frame it; null if there is not one line. */
export function bodyText(text: string, heading: Heading, to: number): string | null {
  const from = nextLine(text, heading.base + heading.end);
  return heading.closedBy || from >= to ? null : text.slice(from, Math.max(from, beforeLineEnding(text, to)));
}
