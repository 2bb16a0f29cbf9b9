import {
  BailErrorStrategy,
  BufferedTokenStream,
  CommonToken,
  CommonTokenFactory,
  ParseCancellationException,
  Token,
  type TokenSource,
} from "antlr4ng";
import { type HeadingContext, HeadingParser, type ModifiersContext } from "../generated/HeadingParser.ts";
import type { Op } from "../language/operations.ts";
import type { Slot } from "./slots.ts";

/** The slots that make one selection. */
export interface SelectionSyntax {
  target: Slot | undefined;
  scope: Slot | undefined;
  blocks: Slot[];
}

export interface HeadingSyntax {
  source: SelectionSyntax;
  destination: SelectionSyntax;
  words: Slot | undefined;
  aside: Slot | undefined;
}

const TOKEN_TYPES: Record<Slot["kind"], number> = {
  target: HeadingParser.TARGET,
  scope: HeadingParser.SCOPE,
  options: HeadingParser.OPTIONS,
  text: HeadingParser.TEXT,
  aside: HeadingParser.ASIDE,
  charge: Token.INVALID_TYPE,
  stray: Token.INVALID_TYPE,
};

/** A heading's first fault ends its parse, and the message is ours to write. */
class StopAtFirstFault extends BailErrorStrategy {
  override reportError(): void {}
}

/** The heading being parsed, and the next of its slots to hand over; -1 for its name. */
let pending: { op: Op; slots: readonly Slot[]; next: number } = { op: "NOTE", slots: [], next: -1 };

function nextType(): number {
  const index = pending.next++;
  if (index < 0) return HeadingParser[pending.op];
  const slot = pending.slots[index];
  return slot ? TOKEN_TYPES[slot.kind] : Token.EOF;
}

const source: TokenSource = {
  nextToken: () => CommonToken.fromType(nextType()),
  line: 0,
  column: 0,
  inputStream: null,
  sourceName: "heading",
  tokenFactory: CommonTokenFactory.DEFAULT,
};

// Building a parser costs more than running it, so one serves every heading.
const tokens = new BufferedTokenStream(source);
const parser = new HeadingParser(tokens);
parser.errorHandler = new StopAtFirstFault();
parser.buildParseTrees = false;

/** The grammar sees only the kinds of the slots, so its verdict on one heading holds for all of that form. */
const verdicts = new Map<number, HeadingContext | number>();
const TOKEN_RADIX = 32;
const REMEMBERED_FORMS = 512;
const REMEMBERED_SLOTS = 8;

/** Places the slots. On failure, gives the index of the one that has no place: `slots.length` for a lack. */
export function parseHeading(op: Op, slots: readonly Slot[]): HeadingSyntax | number {
  let form = HeadingParser[op];
  for (const { kind } of slots) form = form * TOKEN_RADIX + TOKEN_TYPES[kind] + 1;
  let tree = verdicts.get(form);
  if (tree === undefined) {
    tree = runGrammar(op, slots);
    if (slots.length <= REMEMBERED_SLOTS && verdicts.size < REMEMBERED_FORMS) verdicts.set(form, tree);
  }
  if (typeof tree === "number") return tree;
  return {
    source: selectionOf(slots, tree._target, tree._own),
    destination: selectionOf(slots, tree._destination, tree._destined),
    words: slotOf(slots, tree._words),
    aside: slotOf(slots, tree._aside),
  };
}

function runGrammar(op: Op, slots: readonly Slot[]): HeadingContext | number {
  pending = { op, slots, next: -1 };
  tokens.setTokenSource(source);
  parser.reset(false);
  try {
    return parser.heading();
  } catch (error) {
    if (error instanceof ParseCancellationException) return tokens.index - 1;
    throw error;
  }
}

/** The name is token 0. */
const slotOf = (slots: readonly Slot[], token: Token | null | undefined): Slot | undefined =>
  token ? slots[token.tokenIndex - 1] : undefined;

const selectionOf = (
  slots: readonly Slot[],
  target: Token | null | undefined,
  modifiers: ModifiersContext | undefined,
): SelectionSyntax => ({
  target: slotOf(slots, target),
  scope: slotOf(slots, modifiers?._scope),
  blocks: modifiers?._blocks.length ? modifiers._blocks.flatMap((block) => slotOf(slots, block) ?? []) : [],
});
