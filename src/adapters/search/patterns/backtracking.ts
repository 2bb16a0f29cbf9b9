import type { AST } from "@eslint-community/regexpp";
import { isSingle, runOf, syntaxOf } from "./syntax.ts";

function longestRun(run: RegExp, text: string): number {
  let longest = 0;
  for (const [found] of text.matchAll(run)) longest = Math.max(longest, found.length);
  return longest;
}

/** An upper bound on the paths that a backtracking engine can try over the whole of `text`. */
export function worstCase(regex: RegExp, text: string): number {
  const anyOf = (alternatives: AST.Alternative[]): number =>
    alternatives.reduce((sum, { elements }) => sum + elements.reduce((product, node) => product * paths(node), 1), 0);

  function paths(node: AST.Element): number {
    if ("alternatives" in node) return anyOf(node.alternatives);
    if (node.type === "Backreference") return text.length;
    if (node.type !== "Quantifier") return 1;
    const { element, max } = node;
    const repeats = Math.min(max, isSingle(element) ? longestRun(runOf(element, regex), text) : text.length);
    return (repeats + 1) * paths(element) ** repeats;
  }

  const syntax = syntaxOf(regex);
  return syntax ? anyOf(syntax.alternatives) * text.length : Number.POSITIVE_INFINITY;
}
