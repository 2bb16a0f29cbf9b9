import type { AST } from "@eslint-community/regexpp";
import type { Matcher } from "../../../parser/index.ts";
import { isTextual, regexOf } from "./regex.ts";
import { isSingle, runOf, type Single, syntaxOf } from "./syntax.ts";

/** What a part of a pattern can cost from one place in a text. What follows it is tried once for each of its `exits`. */
interface Cost {
  steps: number;
  exits: number;
}

function longestRun(run: RegExp, text: string): number {
  let longest = 0;
  for (const [found] of text.matchAll(run)) longest = Math.max(longest, found.length);
  return longest;
}

/** It has no choice to make. */
const isFixed = (node: AST.Element): boolean =>
  isSingle(node) || (node.type === "Assertion" && !("alternatives" in node));

/** Inside a lookbehind, matching goes from right to left. */
const isBackward = (node: AST.Node | null | undefined): boolean =>
  !!node && (node.type === "Assertion" ? node.kind === "lookbehind" : isBackward(node.parent));

/** The one character that an element has to begin with. */
function firstOf(node: AST.Element | undefined): Single | undefined {
  const first = node?.type === "Quantifier" && node.min > 0 ? node.element : node;
  return first && isSingle(first) ? first : undefined;
}

/** A pattern's last repeat, and the `$` of a last `.*$`, make or lose the match at once, so nothing multiplies them. */
function withoutTail(elements: AST.Element[]): AST.Element[] {
  const [before, last] = [elements.at(-2), elements.at(-1)];
  if (last?.raw === "$" && /^\.\*\??$/.test(before?.raw ?? "")) return elements.slice(0, -2);
  return last?.type === "Quantifier" && last.min <= 1 && isSingle(last.element) ? elements.slice(0, -1) : elements;
}

/** An upper bound on the steps that a backtracking engine can take over the whole of `text`. */
function worstCase(regex: RegExp, text: string): number {
  const placesOf = (source: string): RegExp => new RegExp(`(?=${source})`, regex.flags);
  const overlap = (a: Single, b: Single): boolean =>
    placesOf(`(?=${runOf(a, regex).source}?)${runOf(b, regex).source}?`).test(text);

  function costOf(node: AST.Element, next?: AST.Element): Cost {
    if ("alternatives" in node) {
      const each = node.alternatives.map(({ elements }) => inTurn(elements));
      const sum = (part: keyof Cost): number => each.reduce((total, cost) => total + cost[part], 0);
      // A lookaround is never tried a second way.
      return { steps: sum("steps") + sum("exits"), exits: node.type === "Assertion" ? 1 : sum("exits") };
    }
    if (node.type !== "Quantifier") return { steps: node.type === "Backreference" ? text.length + 1 : 1, exits: 1 };
    const { element, max } = node;
    if (!isSingle(element)) {
      const [once, repeats] = [costOf(element), Math.max(node.min, Math.min(max, text.length))];
      const exits = (repeats + 1) * once.exits ** repeats;
      return { steps: exits * once.steps, exits };
    }
    const lengths = Math.min(max, longestRun(runOf(element, regex), text)) + 1;
    const follower = firstOf(next);
    // In `\w+\(`, only the whole word can be followed by the bracket.
    return { steps: 2 * lengths, exits: follower && !overlap(element, follower) ? 1 : lengths };
  }

  function inTurn(written: AST.Element[]): Cost {
    const elements = isBackward(written[0]?.parent) ? written.toReversed() : written;
    const total = { steps: 1, exits: 1 };
    for (const [at, node] of elements.entries()) {
      const { steps, exits } = costOf(node, elements[at + 1]);
      total.steps += total.exits * steps;
      total.exits *= exits;
    }
    return total;
  }

  /** The rest is tried only where the fixed start fits. */
  function fromEveryPlace(alternative: AST.Alternative): number {
    const elements = withoutTail(alternative.elements);
    const fixed = elements.findIndex((node) => !isFixed(node));
    if (fixed < 0) return text.length;
    const start = elements.slice(0, fixed).reduce((source, { raw }) => source + raw, "");
    let places = start === "" ? text.length + 1 : 0;
    if (start !== "") for (const _ of text.matchAll(placesOf(start))) places++;
    const { steps, exits } = inTurn(elements.slice(fixed));
    return text.length + (places && places * (steps + exits));
  }

  const syntax = syntaxOf(regex);
  return syntax ? syntax.alternatives.reduce((sum, one) => sum + fromEveryPlace(one), 0) : Number.POSITIVE_INFINITY;
}

/** Tells the texts on which a pattern cannot take more than `limit` steps. */
export function admission(matcher: Matcher, limit: number): (text: string) => boolean {
  if (limit === Number.POSITIVE_INFINITY) return () => true;
  if (!isTextual(matcher)) return () => !/\b(match|search)\s*\(/.test(matcher.raw);
  const regex = regexOf(matcher);
  return (text) => !regex.ok || text === "" || worstCase(regex.value, text) <= limit;
}
