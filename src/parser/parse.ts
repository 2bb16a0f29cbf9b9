import { LIMITS } from "./language/limits.ts";
import { vocabularyOf } from "./language/operations.ts";
import { placed } from "./language/report.ts";
import { locator } from "./language/text.ts";
import { readMarkup } from "./markup/scan.ts";
import { pairFences } from "./pairing/blocks.ts";
import { readBlocks } from "./turn/blocks.ts";
import { readCalls } from "./turn/calls.ts";
import type { Diagnostic, ParseOptions, ParseResult, Statement } from "./types.ts";

const NO_OPERATION: Diagnostic = {
  severity: "error",
  source: "parser",
  line: 0,
  column: 0,
  message: "The turn holds no operation.",
  recovery:
    "Write each operation as a fenced block, with a heading such as `READ (path)` against the opening backticks.",
};

function refusal(message: string, recovery: string): ParseResult {
  const diagnostic: Diagnostic = { severity: "error", source: "lexer", line: 1, column: 0, message, recovery };
  return { statements: [], diagnostics: [diagnostic], outside: [] };
}

const tooLarge = (limit: string): ParseResult =>
  refusal(`The text has more than ${limit}, so none of it was read.`, "Send it in several smaller parts.");

/**
 * Reads a text as statements. It never throws: a faulty statement becomes an error diagnostic, and the rest stand.
 *
 * A model turn in which no operation was even attempted has one error at position 0,0. That one is for the host, not
 * for the model, and no other diagnostic has that position.
 */
export function parse(text: string, options: ParseOptions = {}): ParseResult {
  if (typeof text !== "string") return refusal("Only text can be parsed.", "Pass a string.");
  if (text.length > LIMITS.characters) return tooLarge(`${LIMITS.characters} characters`);

  const { tier = "model", executors } = options;
  const vocabulary = vocabularyOf(executors);
  const blocks = pairFences(text, { vocabulary, tier }, options)?.blocks;
  if (!blocks) return tooLarge(`${LIMITS.fences} fence lines`);

  if (tier !== "model" || blocks.some(({ heading }) => heading)) return readBlocks(text, blocks, vocabulary, options);

  const quotations = blocks.filter(({ type }) => type === "quotation");
  const markup = readMarkup(text, quotations, vocabulary);
  if (!Array.isArray(markup)) {
    return withError(readBlocks(text, blocks, vocabulary, options), placed(markup, locator(text)(markup.at)));
  }
  if (markup.length > 0) return readCalls(text, markup, quotations, vocabulary, options);
  return withError(readBlocks(text, blocks, vocabulary, options), { ...NO_OPERATION });
}

const withError = (result: ParseResult, error: Diagnostic): ParseResult => ({
  ...result,
  diagnostics: [error, ...result.diagnostics].sort((a, b) => a.line - b.line),
});

/** The fenced NOTEs that start a line of a model's reasoning. Any other block there, and all it holds, is passed over. */
export function parseReasoning(text: string): Statement[] {
  if (typeof text !== "string" || text.length > LIMITS.characters || !text.includes("NOTE")) return [];
  const vocabulary = vocabularyOf();
  const blocks = pairFences(text, { vocabulary, tier: "reasoning" }, {})?.blocks ?? [];
  const notes = blocks.filter(({ heading, opener }) => heading?.base === opener.lineStart);
  return readBlocks(text, notes, vocabulary, { tier: "program" }).statements.map((note) => ({ ...note, doubt: null }));
}
