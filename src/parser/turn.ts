import { deletesContent, doubt, mayHaveJoined, pairingDoubts } from "./doubt.ts";
import type { Heading } from "./heading/slots.ts";
import type { Vocabulary } from "./language/operations.ts";
import { advisory, type Finding } from "./language/report.ts";
import { lineEnd, locator, nextLine, type Span } from "./language/text.ts";
import { findUnfenced, quotationAdvisories } from "./outside.ts";
import type { Block } from "./pairing/blocks.ts";
import { isBlank } from "./pairing/lines.ts";
import { readStatement, type Written } from "./statement/statement.ts";
import type { Doubt, ParseOptions, ParseResult, Statement } from "./types.ts";

/** Gathers a result from the pieces of a text, which it must be given in source order. */
export interface Collector {
  result: ParseResult;
  report(findings: readonly Finding[]): void;
  /** Passes over a quotation, which stays part of the outside text around it. */
  quotation(block: Block): void;
  statement(span: Span, written: Written, kind: Doubt["kind"] | undefined, advice?: string): Statement | null;
  /** Takes the text up to `to` as prose, and nothing after it. */
  end(to: number): void;
}

export function collector(text: string, vocabulary: Vocabulary, options: ParseOptions): Collector {
  const result: ParseResult = { statements: [], diagnostics: [], outside: [] };
  const locate = locator(text);
  const locateFinding = locator(text);
  const keepsOutside = (options.tier ?? "model") === "model";
  /** Where the current span of outside text began, and how far it has been searched for unfenced operations. */
  let outsideFrom = 0;
  let searched = 0;
  let belowAnswer = false;

  function report(findings: readonly Finding[]): void {
    if (findings.length === 0) return;
    for (const { at, ...finding } of findings.toSorted((a, b) => a.at - b.at)) {
      result.diagnostics.push({ ...finding, ...locateFinding(at) });
    }
  }

  /** Ends the current span of outside text where `span` starts, and begins the next where it ends. */
  function exclude({ from, to }: Span): void {
    if (keepsOutside && !isBlank(text, outsideFrom, from)) {
      result.outside.push({ text: text.slice(outsideFrom, from), position: locate(outsideFrom) });
    }
    outsideFrom = to;
  }

  function proseBefore({ from, to }: Span): void {
    for (const unfenced of findUnfenced(text, { from: searched, to: from }, vocabulary)) {
      exclude(unfenced);
      report([unfenced.finding]);
      belowAnswer ||= unfenced.isAnswer;
    }
    searched = to;
  }

  return {
    result,
    report,
    quotation(block) {
      proseBefore(block);
      report(quotationAdvisories(text, block));
    },
    statement(span, written, kind, advice) {
      proseBefore(span);
      exclude(span);
      const { statement, findings, ignoredBody } = readStatement(written, locate(written.at), options);
      report(statement && advice ? [advisory(written.at, advice), ...findings] : findings);
      if (!statement) return null;

      const narrowed = ignoredBody && deletesContent(statement, vocabulary);
      const reason = kind ?? (belowAnswer ? "unfenced-answer" : narrowed ? "ignored-body" : undefined);
      if (reason) statement.doubt = doubt(reason);
      result.statements.push(statement);
      return statement;
    },
    end(to) {
      proseBefore({ from: to, to });
      exclude({ from: to, to });
    },
  };
}

/** Reads the blocks of a text into statements, and what lies between them into outside text. */
export function readBlocks(
  text: string,
  blocks: readonly Block[],
  vocabulary: Vocabulary,
  options: ParseOptions,
): ParseResult {
  const turn = collector(text, vocabulary, options);
  const doubts = pairingDoubts(blocks, options.cutOff ?? false);

  for (const [index, block] of blocks.entries()) {
    const { heading, body, from } = block;
    if (block.type === "quotation") turn.quotation(block);
    if (!heading) continue;

    const reason = lostBoundary(text, heading);
    if (reason) {
      turn.end(from);
      return { ...turn.result, unparsedTail: { from: locator(text)(from), reason } };
    }
    const end = heading.base + heading.end;
    const bodyAt = body === null ? end : nextLine(text, end);
    const written = { heading, body, at: from, bodyAt, lineEnding: text[end] === "\r" ? "\r\n" : "\n" };
    const statement = turn.statement(block, written, doubts[index], fenceAdvice(block, heading));
    if (statement && mayHaveJoined(statement, block)) statement.doubt ??= doubt("joined-body");
  }
  turn.end(text.length);
  return turn.result;
}

function fenceAdvice({ opener }: Block, { name }: Heading): string | undefined {
  if (opener.kind === "heading") return undefined;
  const fault = opener.kind === "name" ? "it had no fence" : "its name stood on the line below its fence";
  return `\`${name.spelling}\` ran, although ${fault}. Write three backticks and the heading together on one line.`;
}

/** Why nothing from this heading on can be trusted, if that is so. The slot's contents may be a secret. */
function lostBoundary(text: string, { name, slots, base }: Heading): string | undefined {
  const last = slots.at(-1);
  if (last?.lapse !== "unclosed") return undefined;
  const opened = (slot: string, closer: string) =>
    `The ${slot} of \`${name.spelling}\` has no closing \`${closer}\`, so nothing from that heading on was read.`;
  if (last.kind === "options") return opened("option block", "]");
  return last.kind === "target" && isBlank(text, lineEnd(text, base), text.length) ? opened("target", ")") : undefined;
}
