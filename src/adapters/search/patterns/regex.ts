import type { AST } from "@eslint-community/regexpp";
import { messageOf, ok, type Result } from "../../../core/contracts/result.ts";
import type { Matcher } from "../../../parser/index.ts";
import { badPattern } from "../problems.ts";
import { globSource } from "./glob.ts";
import { landmarkOf } from "./landmark.ts";
import { isSingle, syntaxOf } from "./syntax.ts";

const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/g;

export const isTextual = ({ dialect }: Matcher): boolean => dialect === "glob" || dialect === "regex";

export function regexOf(matcher: Matcher): Result<RegExp> {
  try {
    if (matcher.dialect !== "regex") return ok(new RegExp(globSource(matcher.raw), "gm"));
    return ok(new RegExp(matcher.pattern, `gm${matcher.flags.replace(/[gmyd]/g, "")}`));
  } catch (error) {
    return badPattern(messageOf(error));
  }
}

export interface Seeker {
  /** The pattern has `\r` outside a class, so it is about line endings and must see them as they are. */
  seesCarriage: boolean;
  /** The first match at or after an offset. */
  next(text: string, from: number): RegExpExecArray | null;
}

/** The endless repeat of one character that every match of a sequence starts with, if there is one. */
function leadingRun([first]: AST.Element[]): AST.Node | undefined {
  if (first?.type === "Quantifier")
    return first.max === Infinity && isSingle(first.element) ? first.element : undefined;
  const isGroup = first?.type === "Group" || first?.type === "CapturingGroup";
  const [only, other] = isGroup ? first.alternatives : [];
  return only && !other ? leadingRun(only.elements) : undefined;
}

function execFrom(regex: RegExp, text: string, from: number): RegExpExecArray | null {
  regex.lastIndex = from;
  return regex.exec(text);
}

/**
 * A pattern such as `.*Error` is tried again at each character of a run, which is quadratic on a long line. Whatever
 * matches from inside a run also matches from one character earlier, so only where the search begins and where a run
 * begins are tried. A back-reference could tell the difference.
 */
function onceForEachRun(regex: RegExp, alternatives: AST.Alternative[]): Seeker["next"] {
  const { source, flags } = regex;
  const runs = /\\[1-9k]/.test(source) ? [] : alternatives.map(({ elements }) => leadingRun(elements));
  if (!runs.some(Boolean)) return (text, from) => execFrom(regex, text, from);
  const here = new RegExp(source, `${flags}y`);
  const guarded = alternatives.map(({ raw }, at) => (runs[at] ? `(?<!${runs[at].raw})${raw}` : raw));
  const later = new RegExp(guarded.join("|"), flags);
  return (text, from) => execFrom(here, text, from) ?? execFrom(later, text, from);
}

export function seekerOf(regex: RegExp): Seeker {
  const seesCarriage = regex.source.match(ESCAPE_OR_CLASS)?.includes("\\r") ?? false;
  const alternatives = syntaxOf(regex)?.alternatives ?? [];
  const next = onceForEachRun(regex, alternatives);
  const [only, other] = alternatives;
  const earliest = only && !other && landmarkOf(only, regex);
  if (!earliest) return { seesCarriage, next };
  return {
    seesCarriage,
    next(text, from) {
      const start = earliest(text, from);
      return start < 0 ? null : next(text, start);
    },
  };
}

/** Maps offsets, asked for in rising order, from a text without the CR of each CRLF back to `text`. */
function restoring(text: string): (offset: number) => number {
  let removed = 0;
  let next = text.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next - removed < offset; removed++) next = text.indexOf("\r\n", next + 2);
    return offset + removed;
  };
}

/** After a final line ending, or in the middle of a CRLF, there is no line for an empty match to be on. */
const isOffLine = (text: string, at: number): boolean =>
  at === text.length ? at === 0 || "\r\n".includes(text.charAt(at - 1)) : text[at] === "\n" && text[at - 1] === "\r";

/** Reports each match until `found` returns false. CRLF and CR read as LF. */
export function eachMatch(
  { seesCarriage, next }: Seeker,
  text: string,
  found: (start: number, end: number) => boolean,
): void {
  const seen = !seesCarriage && text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  const stored = seen.length === text.length ? (offset: number) => offset : restoring(text);
  for (let match = next(seen, 0); match; ) {
    const [start, end] = [match.index, match.index + match[0].length];
    if ((end > start || !isOffLine(seen, end)) && !found(stored(start), stored(end))) return;
    match = next(seen, end > start ? end : end + ((seen.codePointAt(end) ?? 0) > 0xffff ? 2 : 1));
  }
}
