import { bracketEnd, optionObjects } from "../language/json.ts";
import { hasSigil } from "../language/matcher.ts";
import type { Signature } from "../language/operations.ts";
import { regexEnd } from "../language/regex.ts";
import { readScope } from "../language/scope.ts";
import { matchFrom } from "../language/text.ts";
import { trimBlank } from "./characters.ts";
import { scanDot } from "./delimited.ts";
import { has, type Slot, slot, takesBarePattern } from "./slots.ts";

const OPTIONS_START = /\[\s*\{\s*["}]/g;

/** Finds the slot that ends `text`, if it is of one kind. Nothing before `floor` is a candidate. */
type Peeler = (text: string, floor: number) => Slot | undefined;

const aside: Peeler = (text, floor) => {
  const closed = text.endsWith("-->");
  const previous = text.lastIndexOf("-->", closed ? text.length - 4 : text.length);
  const at = text.indexOf("<!--", Math.max(floor, previous));
  if (at < 0) return undefined;
  return slot("aside", text.slice(at + 4, closed ? -3 : undefined).trim(), at, closed ? undefined : "unclosed");
};

const scope: Peeler = (text, floor) => {
  const at = text.endsWith(">") ? text.lastIndexOf("<") : -1;
  const inner = text.slice(at + 1, -1);
  return at >= floor && readScope(inner) ? slot("scope", inner, at, "after-pattern") : undefined;
};

const options: Peeler = (text, floor) => {
  let found = text.endsWith("]") ? matchFrom(OPTIONS_START, text, floor) : null;
  while (found) {
    const end = bracketEnd(text, found.index);
    const inner = text.slice(found.index + 1, -1);
    if (end === text.length && optionObjects(inner)) return slot("options", inner, found.index, "after-pattern");
    found = end < 0 ? null : matchFrom(OPTIONS_START, text, end);
  }
  return undefined;
};

const dot: Peeler = (text, floor) => {
  const at = text.lastIndexOf(" ·") + 1;
  const slots: Slot[] = [];
  return at >= floor && scanDot(slots, text, at) === text.length ? slots[0] : undefined;
};

/**
 * Splits the free text of a heading into what it says and the slots written after it, in source order.
 * Each kind is taken from the right end once, and only if the heading lacks it. A body keeps all but its aside.
 */
export function splitText(written: string, at: number, earlier: readonly Slot[], signature: Signature): Slot[] {
  let text = trimBlank(written);
  const peelers = takesBarePattern(signature) ? [aside, scope, options] : [aside];
  if (signature.pattern === "bare" || (signature.pattern === "sigil" && hasSigil(text))) peelers.push(dot);
  const floor = Math.max(1, text.startsWith("/") ? regexEnd(text, 0) : 0);

  const peeled: Slot[] = [];
  for (let i = 0; i < peelers.length; i++) {
    const found = peelers[i]?.(text, floor);
    if (!found || has(earlier, found.kind) || has(peeled, found.kind)) continue;
    text = trimBlank(text.slice(0, found.at));
    peeled.unshift({ ...found, at: at + found.at });
    i = -1;
  }
  return [slot("text", text, at), ...peeled];
}
