import { misplaced, unreadable } from "../heading/refusals.ts";
import { type Heading, quoteHeading } from "../heading/slots.ts";
import { parseHeading } from "../heading/syntax.ts";
import { tolerate } from "../heading/tolerances.ts";
import { parseJson } from "../language/json.ts";
import { isTransfer } from "../language/operations.ts";
import { type Finding, hardError, isError } from "../language/report.ts";
import type { ParseOptions, Position, Selection, Statement } from "../types.ts";
import { type Draft, placeBody, placeWords } from "./content.ts";
import { readSelection } from "./selection.ts";

/** A heading and the text below it, from a fenced block or from a tool call. */
export interface Written {
  heading: Heading;
  body: string | null;
  /** The offsets of the statement and of its body. */
  at: number;
  bodyAt: number;
  lineEnding: string;
}

/** A statement and its advisories, or no statement and one error. */
export interface Outcome {
  statement: Statement | null;
  findings: Finding[];
  ignoredBody: boolean;
}

const refused = (error: Finding): Outcome => ({ statement: null, findings: [error], ignoredBody: false });

export function readStatement(written: Written, position: Position, options: ParseOptions): Outcome {
  const { heading, body } = written;
  const { op, spelling } = heading.name;
  const fault = op === "LOOK" && options.tier !== "client" ? notForModels(written) : unreadable(heading);
  if (fault) return refused(fault);

  const findings: Finding[] = [];
  const takesJsonBody = op === "EXEC" && (options.jsonBodyExecutors?.includes(spelling) ?? false);
  const slots = tolerate(heading, takesJsonBody, findings);
  const syntax = parseHeading(op, slots);
  if (typeof syntax === "number") return refused(misplaced(heading, slots, syntax));

  const selection = readSelection(heading, syntax.source, findings);
  const destination = isTransfer(op) ? readSelection(heading, syntax.destination, findings) : selection;
  const draft: Draft = {
    heading,
    slots,
    selection,
    aside: syntax.aside?.text ?? null,
    body,
    ignoredBody: false,
    findings,
  };
  if (syntax.words) placeWords(draft, syntax.words, written.lineEnding);
  placeBody(draft, written.bodyAt);

  const error = findings.find(isError);
  if (error) return refused(error);
  return { statement: assemble(draft, destination, position), findings, ignoredBody: draft.ignoredBody };
}

function notForModels({ heading, at }: Written): Finding {
  const read = quoteHeading({ op: "READ", spelling: "READ" }, heading.slots);
  return hardError(
    at,
    "parser",
    "`LOOK` is a client's operation and cannot be used here.",
    `Write the heading as ${read}.`,
  );
}

function assemble(
  { heading, selection, aside, body: text }: Draft,
  destination: Selection,
  position: Position,
): Statement {
  const { op, spelling } = heading.name;
  if (isTransfer(op)) return { op, source: selection, destination, aside, position, doubt: null };

  const { target, scope, metadata, matcher } = selection;
  const body = text || (op === "BARE" || op === "WORK" || op === "FORK" ? "" : null);
  if (op === "EXEC")
    return { op, executor: spelling, target, scope, metadata, matcher, aside, body, position, doubt: null };
  if (op !== "SEND") return { op, target, scope, metadata, matcher, aside, body, position, doubt: null };
  const message = body === null ? null : { raw: body, json: parseJson(body) ?? null };
  return { op, target, scope, metadata, matcher, aside, body: message, position, doubt: null };
}
