import { bareTarget, quotedText } from "../heading/refusals.ts";
import { type Heading, quoteHeading, type Slot, signatureFor, takesBarePattern } from "../heading/slots.ts";
import { isObject, parseJson } from "../language/json.ts";
import { hasSigil } from "../language/matcher.ts";
import { isTransfer, needsTarget } from "../language/operations.ts";
import { advisory, type Finding, hardError } from "../language/report.ts";
import type { Selection } from "../types.ts";
import { matcherOf } from "./selection.ts";

/** A statement whose heading has parsed, while its free text and its body are being placed. */
export interface Draft {
  heading: Heading;
  slots: readonly Slot[];
  selection: Selection;
  aside: string | null;
  body: string | null;
  /** Text was written where the operation takes none. */
  ignoredBody: boolean;
  findings: Finding[];
}

const QUOTED = /^`([^`]+)`$/;
const COMMENT = /^<!--(?!.*-->.)(.*)-->$/;

function unquoted(text: string): string {
  const inner = QUOTED.exec(text)?.[1];
  return inner && hasSigil(inner) ? inner : text;
}

/** Decides whether the text after a heading's selection is its pattern or the first line of its body. */
export function placeWords(draft: Draft, words: Slot, lineEnding: string): void {
  const { heading, slots, selection, findings } = draft;
  const { name } = heading;
  const signature = signatureFor(heading);
  const at = heading.base + words.at;
  const text = unquoted(words.text);

  if (takesBarePattern(signature) && !hasSigil(text)) {
    if (!selection.target && needsTarget(name.op)) findings.push(bareTarget(heading, slots, words));
    else if (text.startsWith("`")) findings.push(quotedText(heading, slots, words));
  }

  const isPattern = signature.pattern === "bare" || (signature.pattern === "sigil" && hasSigil(text));
  if (isPattern && !selection.matcher) {
    selection.matcher = matcherOf(text, at, findings);
    if (isObject(parseJson(text))) {
      findings.push(advisory(at, "The `{…}` was read as text to search for. Options go in square brackets: `[{…}]`."));
    }
  } else if (signature.body === "none") {
    ignore(draft, at);
  } else {
    draft.body = draft.body === null ? words.text : words.text + lineEnding + draft.body;
    const proper = quoteHeading(
      name,
      slots.filter((each) => each !== words),
    );
    findings.push(
      advisory(at, `Text on the heading line was read as the start of the body. Begin it on the line below ${proper}.`),
    );
  }
}

/** Finds a use for a body under an operation that has none: a pattern or an aside written a line too low. */
export function placeBody(draft: Draft, at: number): void {
  const { heading, selection, findings } = draft;
  const signature = signatureFor(heading);
  if (signature.body !== "none" && signature.body !== "pattern") return;
  const text = draft.body?.trim() ?? "";
  draft.body = null;
  if (text === "") return;

  const oneLine = !text.includes("\n");
  const comment = signature.pattern === "bare" ? COMMENT.exec(text)?.[1] : undefined;
  const isPattern = signature.body === "pattern" || (signature.pattern === "bare" && hasSigil(unquoted(text)));
  if (signature.body === "pattern" && !oneLine) {
    findings.push(
      hardError(
        at,
        "parser",
        "The body of `LOOK` is one line, its pattern.",
        "Keep a single pattern line, such as `/total/`.",
      ),
    );
  } else if (isPattern && oneLine && !selection.matcher) {
    selection.matcher = matcherOf(unquoted(text), at, findings);
  } else if (comment !== undefined) {
    const fate = draft.aside === null ? "read as the aside" : "ignored, since the heading has an aside";
    findings.push(advisory(at, `The comment below the heading was ${fate}. An aside ends the heading line.`));
    draft.aside ??= comment.trim();
  } else {
    ignore(draft, at);
  }
}

function ignore(draft: Draft, at: number): void {
  if (draft.ignoredBody) return;
  const { op, spelling } = draft.heading.name;
  const place = isTransfer(op) ? 'in an option block, `[{"pattern":"…"}]`' : "on the heading line, after the target";
  draft.findings.push(
    advisory(at, `\`${spelling}\` has no body, so the extra text was ignored. Its one pattern goes ${place}.`),
  );
  draft.ignoredBody = true;
}
