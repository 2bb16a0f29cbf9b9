import { bracketEnd } from "../language/json.ts";
import { isTransfer } from "../language/operations.ts";
import { readScope } from "../language/scope.ts";
import { matchEnd, matchFrom } from "../language/text.ts";
import { skipBlank, trailingFence, withoutZeroWidth } from "./characters.ts";
import { asAside, type Heading, has, type Lapse, type Slot, signatureFor, slot } from "./slots.ts";

const INNER_SCOPE = /<([^<>()]*)>[ \t]*\)/y;
const ARROW_PATH = /[^\s<[`]+/y;
const CHARGE = /·(?:[ \t]*\d[\d,.]*k?(?:[ \t]+tokens?)?)?(?=[ \t]*(?:$|[<[·]|```))/y;
const REMARK = /·(.*?)(?=```|<!--|$)/sy;
const ROW_NUMBER = /\d+(?=<@)/y;
const BARE_ANCHORS = /@[0-9A-Za-z]{5}(?:,[ \t]*@[0-9A-Za-z]{5})?(?=[ \t]*(?:$|<!--|```))/y;

/** Scans the slot at `at` if its first characters give it away. Returns where it ends, or -1 for plain text. */
export function scanDelimited(heading: Heading, text: string, at: number): number {
  const { slots } = heading;
  switch (text[at]) {
    case "(":
      return scanTarget(slots, text, at);
    case "[":
      return scanOptions(slots, text, at);
    case "<":
      return text.startsWith("<!--", at) ? scanAside(slots, text, at) : scanScope(heading, text, at);
    case "→":
      return scanArrow(heading, text, at);
    case "·":
      return scanDot(slots, text, at);
    case "@":
      return scanBareAnchors(heading, text, at);
    default: {
      const bracket = matchEnd(ROW_NUMBER, text, at);
      return bracket >= 0 && signatureFor(heading).scope === "lines"
        ? scanScope(heading, text, bracket, "row-number")
        : -1;
    }
  }
}

function scanTarget(slots: Slot[], text: string, at: number): number {
  let depth = 0;
  let illegal = -1;
  for (let i = at; i < text.length; i++) {
    const char = text[i];
    if (char === "\\" && text[i + 1] !== "<") i++;
    else if (char === "(") depth++;
    else if (char === ")" && --depth === 0) {
      slots.push(slot("target", text.slice(at + 1, i), at));
      if (illegal >= 0) slots.push(slot("stray", "<", illegal, "inside-target"));
      return i + 1;
    } else if (char === "<" && illegal < 0) {
      const [whole, inner = ""] = (depth === 1 && matchFrom(INNER_SCOPE, text, i)) || [];
      if (whole && readScope(inner)) {
        slots.push(slot("target", text.slice(at + 1, i).trimEnd(), at), slot("scope", inner, i, "inside-target"));
        return i + whole.length;
      }
      illegal = i;
    }
  }
  slots.push(slot("target", text.slice(at + 1), at, "unclosed"));
  return text.length;
}

function scanOptions(slots: Slot[], text: string, at: number): number {
  const end = bracketEnd(text, at);
  slots.push(end < 0 ? slot("options", "", at, "unclosed") : slot("options", text.slice(at + 1, end - 1), at));
  return end < 0 ? text.length : end;
}

function scanAside(slots: Slot[], text: string, at: number): number {
  const close = text.indexOf("-->", at + 4);
  const end = close < 0 ? trailingFence(text) : close;
  slots.push(slot("aside", text.slice(at + 4, end).trim(), at, close < 0 ? "unclosed" : undefined));
  return close < 0 ? end : close + 3;
}

function scanScope(heading: Heading, text: string, at: number, lapse?: Lapse): number {
  const close = text.indexOf(">", at);
  const end = close < 0 ? trailingFence(text) : close;
  heading.slots.push(slot("scope", withoutZeroWidth(text.slice(at + 1, end)), at, close < 0 ? "unclosed" : lapse));
  return close < 0 ? end : close + 1;
}

function scanArrow({ name, slots }: Heading, text: string, at: number): number {
  const start = skipBlank(text, at + 1);
  const end = matchEnd(ARROW_PATH, text, start);
  if (end < 0 || name.op === "NOTE" || (has(slots, "target") && !isTransfer(name.op))) return -1;
  if (text[start] === "(") return scanTarget(slots, text, start);
  // After a bare KILL the arrow may begin an answer, and reading a word of that as a target would delete it.
  if (name.op === "KILL" && !/[./]\S/.test(text.slice(start, end))) return -1;
  slots.push(slot("target", text.slice(start, end), at, "arrow"));
  return end;
}

/** Scans what follows a log row's middle dot: a token count, or words. */
export function scanDot(slots: Slot[], text: string, at: number): number {
  const end = matchEnd(CHARGE, text, at);
  if (end >= 0) {
    slots.push(slot("charge", text.slice(at, end), at));
    return end;
  }
  const [whole = "", words = ""] = matchFrom(REMARK, text, at) ?? [];
  slots.push(slot("aside", asAside(words), at, "dot"));
  return at + whole.length;
}

function scanBareAnchors({ name, slots }: Heading, text: string, at: number): number {
  const end = name.op === "EDIT" && !has(slots, "scope") ? matchEnd(BARE_ANCHORS, text, at) : -1;
  if (end >= 0) slots.push(slot("scope", text.slice(at, end), at, "bare-anchor"));
  return end;
}
