import type { AST } from "@eslint-community/regexpp";
import { encode } from "../../../core/text/encoding.ts";
import { isSingle, runOf, type Single, syntaxOf } from "./syntax.ts";

/** A pattern over bytes, in ripgrep's dialect, that matches wherever the original does. */
export interface Filter {
  source: string;
  /**
   * What it picks out. `parts`: its matches, which are parts of lines that can be matched apart from the rest. `lines`:
   * those that it matches in. `files`: likewise. `stretches`: files too, but no match needs a NUL, so that all the text
   * between two can be taken as one line.
   */
  picks: "parts" | "lines" | "files" | "stretches";
}

export interface Superset {
  /** No part of the pattern can see a line feed, so any set of whole lines can be matched apart from the rest. */
  lineByLine: boolean;
  /** Absent if it would match anywhere. */
  filter?: Filter;
}

/** Part of a filter, and whether it can match nothing at all. */
type Part = { source: string; optional: boolean };

type Sequence = Pick<AST.Alternative, "elements">;

const NOTHING: Part = { source: "", optional: true };
const ANYTHING: Part = { source: "[\\x00-\\xff]*", optional: true };
const ASCII = String.fromCharCode(...Array(128).keys());
const MOST_REPEATS = 1000;
/** Common in minified code and source maps, whose lines are long. None is part of a word. The best is first. */
const CUTS = [";", ",", '"'];

/** With this many characters in a row to look for, a filter seldom matches on line after line. */
const TELLING_LENGTH = 3;

const byte = (value: number): string => `\\x${value.toString(16).padStart(2, "0")}`;

/** Whether an element may match beyond ASCII. Only under both `i` and `u` does a letter fold out of it. */
function isWide(node: Single | AST.CharacterClassElement, regex: RegExp): boolean {
  if (regex.ignoreCase && regex.unicode) return true;
  if (node.type === "Character") return node.value > 127;
  if (node.type === "CharacterClassRange") return node.max.value > 127;
  if (node.type === "CharacterClass") return node.negate || node.elements.some((member) => isWide(member, regex));
  return node.type !== "CharacterSet" || (node.kind !== "digit" && node.kind !== "word") || node.negate;
}

/** U+FFFD stands for bytes that are not UTF-8, and half a surrogate pair has no bytes of its own. */
const hasOwnBytes = (value: number): boolean => value > 127 && value !== 0xfffd && (value < 0xd800 || value > 0xdfff);

/** Whether a match begins where the filter's does, with a whole character. */
function startsFirmly(node: AST.Element | undefined, regex: RegExp): boolean {
  if (node?.type === "Group" || node?.type === "CapturingGroup")
    return node.alternatives.every(({ elements }) => startsFirmly(elements[0], regex));
  const isFixed = node?.type === "Quantifier" && node.min === node.max && node.min > 0 && node.min <= MOST_REPEATS;
  const first = isFixed ? node.element : node;
  return first !== undefined && isSingle(first) && !isWide(first, regex);
}

/** Whether every match holds a run of literal characters. */
function isTelling({ elements }: AST.Alternative): boolean {
  let run = 0;
  return elements.some((node) => {
    run = node.type === "Character" && node.value > 32 ? run + 1 : 0;
    const isGroup = node.type === "Group" || node.type === "CapturingGroup";
    return isGroup ? node.alternatives.every(isTelling) : run >= TELLING_LENGTH;
  });
}

/** What the filter cannot say, it leaves out: look-arounds and line anchors go, and a back-reference is any text. */
export function supersetOf(regex: RegExp): Superset {
  let lineByLine = true;
  let cuts = CUTS;
  let looksBehind = false;

  function bytesOf(node: Single): { set: string; wide: boolean; feed: boolean } {
    const runs = [...ASCII.matchAll(runOf(node, regex))];
    const feed = runs.some(([run]) => run.includes("\n"));
    const wide = isWide(node, regex);
    if (feed) lineByLine = false;
    cuts = cuts.filter((cut) => !runs.some(([run]) => run.includes(cut)));
    const ranges = runs.map(({ index, 0: run }) => `${byte(index)}-${byte(index + run.length - 1)}`);
    return { set: `[${ranges.join("")}${feed ? "\\r" : ""}${wide ? "\\x80-\\xff" : ""}]`, wide, feed };
  }

  function single(node: Single): string {
    if (node.type === "Character" && hasOwnBytes(node.value) && !regex.ignoreCase) {
      return [...encode(String.fromCodePoint(node.value))].map(byte).join("");
    }
    const { set, wide, feed } = bytesOf(node);
    return `${feed ? "\\r?" : ""}${set}${wide ? "[\\x80-\\xbf]{0,3}" : ""}`;
  }

  function repeat({ element, min, max }: AST.Quantifier, atEdge: boolean): Part {
    const inner = part(element, false);
    const least = Math.min(min, MOST_REPEATS);
    const most = atEdge ? least : max > MOST_REPEATS ? "" : max;
    if (most === 0 || inner.source === "") return NOTHING;
    const optional = inner.optional || least === 0;
    if (isSingle(element) && element.type !== "Character") {
      const { set, wide, feed } = bytesOf(element);
      if (wide || feed) return { source: `${set}{${least},}`, optional };
    }
    return { source: `(?:${inner.source}){${least},${most}}`, optional };
  }

  function part(node: AST.Element, atEdge: boolean): Part {
    if (isSingle(node)) return { source: single(node), optional: false };
    if (node.type === "Quantifier") return repeat(node, atEdge);
    if (node.type === "Group" || node.type === "CapturingGroup") return choice(node.alternatives, false);
    if (node.type !== "Assertion") {
      lineByLine = false;
      return ANYTHING;
    }
    if (node.kind === "start" || node.kind === "end") cuts = [];
    if (node.kind === "lookbehind") looksBehind = true;
    // A look-around is visited only to learn what it can see.
    if ("alternatives" in node) choice(node.alternatives, false);
    const isBoundary = node.kind === "word" && !node.negate && !(regex.ignoreCase && regex.unicode);
    return isBoundary ? { source: "\\b", optional: true } : NOTHING;
  }

  /** At either end of the whole pattern, only what is required can rule anything out. */
  function sequence({ elements }: Sequence, isWhole: boolean): Part {
    const parts = elements.map((node) => part(node, false));
    const rulesOut = ({ source, optional }: Part): boolean => !optional || source === "\\b";
    const [first, last] = isWhole ? [parts.findIndex(rulesOut), parts.findLastIndex(rulesOut)] : [0, parts.length];
    const kept = elements.slice(first, last + 1);
    const sources = kept.map((node, at) =>
      isWhole && (at === 0 || at === kept.length - 1) ? part(node, true).source : parts[first + at]?.source,
    );
    return { source: sources.join(""), optional: parts.every(({ optional }) => optional) };
  }

  function choice(alternatives: Sequence[], isWhole: boolean): Part {
    const parts = alternatives.map((alternative) => sequence(alternative, isWhole));
    const source = `(?:${parts.map((each) => each.source).join("|")})`;
    return { source, optional: parts.some(({ optional }) => optional) };
  }

  /** Any stretch of a sequence matches wherever the whole does. This is the one that requires most and sees no NUL. */
  function stretchWithoutNul({ elements }: Sequence): Sequence {
    let best = { elements: [] as AST.Element[], required: 0 };
    let [from, required] = [0, 0];
    for (const [at, node] of elements.entries()) {
      const { source, optional } = part(node, false);
      if (source.includes(byte(0))) [from, required] = [at + 1, 0];
      else if (!optional && ++required > best.required) best = { elements: elements.slice(from, at + 1), required };
    }
    return best;
  }

  const syntax = syntaxOf(regex);
  if (!syntax) return { lineByLine: false };
  const { source, optional } = choice(syntax.alternatives, true);
  if (optional) return { lineByLine };

  const picking = (picks: Filter["picks"], pattern: string): Superset => ({
    lineByLine,
    filter: { source: `(?-u)${pattern}`, picks },
  });
  const [cut] = cuts;
  if (lineByLine && cut !== undefined) {
    // The pattern can neither see the cut nor tell it from a line's end. A repeat in front is slow to search for.
    const rest = `[^${cut}\\n]*`;
    const isFirm = !looksBehind && syntax.alternatives.every(({ elements }) => startsFirmly(elements[0], regex));
    return picking("parts", (isFirm ? "" : rest) + source + rest);
  }
  if (lineByLine) return picking("lines", source);
  if (syntax.alternatives.every(isTelling)) return picking("files", source);
  // Across lines, ripgrep goes on for as long as line after line matches. Within one "line", it stops at the first match.
  const loose = choice(syntax.alternatives.map(stretchWithoutNul), true);
  return loose.optional ? { lineByLine } : picking("stretches", loose.source);
}
