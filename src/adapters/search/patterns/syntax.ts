import { type AST, RegExpParser } from "@eslint-community/regexpp";

/** An element that consumes exactly one character. */
export type Single = AST.Character | AST.CharacterClass | AST.CharacterSet;

export const isSingle = (node: AST.Node): node is Single =>
  node.type === "Character" || node.type === "CharacterClass" || node.type === "CharacterSet";

/** Undefined where an element's meaning is not its own: a `v` class may hold strings, and `(?i:…)` changes flags. */
export function syntaxOf({ source, flags, unicode }: RegExp): AST.Pattern | undefined {
  if (flags.includes("v")) return undefined;
  try {
    return new RegExpParser({ ecmaVersion: 2024 }).parsePattern(source, 0, source.length, { unicode });
  } catch {
    return undefined;
  }
}

/** An element's source, in a form that means the same wherever it is put. */
export const unitOf = (node: Single): string =>
  node.type === "Character" && node.value <= 0xffff ? `\\u${node.value.toString(16).padStart(4, "0")}` : node.raw;

/** A run of one element as a pattern of its own, so that the runtime says what it matches and we need not. */
export const runOf = (node: Single, { flags }: RegExp): RegExp => new RegExp(`${unitOf(node)}+`, flags);
