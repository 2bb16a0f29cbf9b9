import type { Vocabulary } from "../language/operations.ts";
import { advisory, type Finding, placed } from "../language/report.ts";
import { isBlank, locator, type Span } from "../language/text.ts";
import type { Block } from "../pairing/blocks.ts";
import { readStatement, type Written } from "../statement/statement.ts";
import type { Doubt, ParseOptions, ParseResult, Statement } from "../types.ts";
import { deletesContent, doubt } from "./doubt.ts";
import { findUnfenced, quotationAdvisories } from "./outside.ts";

/** Gathers a result from the pieces of a text, which it must be given in source order. */
export interface Collector {
  result: ParseResult;
  /** Passes over a quotation, which stays part of the outside text around it. */
  quotation(block: Block): void;
  statement(span: Span, written: Written, kind: Doubt["kind"] | undefined, advice?: string): Statement | null;
  /** Takes the text before `span` as prose, and the span itself as nothing. */
  skip(span: Span): void;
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
    for (const finding of findings.length > 1 ? findings.toSorted((a, b) => a.at - b.at) : findings) {
      result.diagnostics.push(placed(finding, locateFinding(finding.at)));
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

  function skip(span: Span): void {
    proseBefore(span);
    exclude(span);
  }

  return {
    result,
    skip,
    quotation(block) {
      proseBefore(block);
      report(quotationAdvisories(text, block));
    },
    statement(span, written, kind, advice) {
      skip(span);
      const { statement, findings, ignoredBody } = readStatement(written, locate(written.at), options);
      report(statement && advice ? [advisory(written.at, advice), ...findings] : findings);
      if (!statement) return null;

      const narrowed = ignoredBody && deletesContent(statement, vocabulary);
      const reason = kind ?? (belowAnswer ? "unfenced-answer" : narrowed ? "ignored-body" : undefined);
      if (reason) statement.doubt = doubt(reason);
      result.statements.push(statement);
      return statement;
    },
  };
}
