import {
  BailErrorStrategy,
  BufferedTokenStream,
  CommonToken,
  CommonTokenFactory,
  ParseCancellationException,
  Token,
  type TokenSource,
} from "antlr4ng";
import { HeadingParser, type ModifiersContext } from "../generated/HeadingParser.ts";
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

/** The types of the tokens not yet handed to the parser, last first. */
let pending: number[] = [];

const source: TokenSource = {
  nextToken: () => CommonToken.fromType(pending.pop() ?? Token.EOF),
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

/** Runs the generated parser. On failure, gives the index of the slot it could not place: `slots.length` for a lack. */
export function parseHeading(op: Op, slots: readonly Slot[]): HeadingSyntax | number {
  pending = slots.map(({ kind }) => TOKEN_TYPES[kind]).reverse();
  pending.push(HeadingParser[op]);
  tokens.setTokenSource(source);
  parser.reset(false);

  // The name is token 0.
  const slotOf = (token: Token | null | undefined) => (token ? slots[token.tokenIndex - 1] : undefined);
  const selection = (target: Token | null | undefined, modifiers: ModifiersContext | undefined): SelectionSyntax => ({
    target: slotOf(target),
    scope: slotOf(modifiers?._scope),
    blocks: modifiers?._blocks.flatMap((block) => slotOf(block) ?? []) ?? [],
  });

  try {
    const tree = parser.heading();
    return {
      source: selection(tree._target, tree._own),
      destination: selection(tree._destination, tree._destined),
      words: slotOf(tree._words),
      aside: slotOf(tree._aside),
    };
  } catch (error) {
    if (error instanceof ParseCancellationException) return tokens.index - 1;
    throw error;
  }
}
