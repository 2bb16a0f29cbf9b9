import { nameAt } from "../heading/characters.ts";
import { isEverydayWord, type Vocabulary } from "../language/operations.ts";
import { advisory, type Finding } from "../language/report.ts";
import { clip, isBlank, lineEnd, matchFrom, nextLine, type Span } from "../language/text.ts";
import type { Block } from "../pairing/blocks.ts";
import { hasSlot } from "../pairing/lines.ts";

/** A line that reads as an operation but has no fence. It is neither run nor kept as outside text. */
export interface Unfenced extends Span {
  finding: Finding;
  /** It is `KILL` and then words: an answer, which whatever stands below it belongs to. */
  isAnswer: boolean;
}

const NATIVE_THEN_PUNCTUATION = /[A-Z]{4}(?![\w-])/y;
const LABEL_WITH_TARGET = /([ \t]*)([\w.+-]+)[ \t]*\([^\n]*\)/y;

/** Finds the unfenced operations among the lines that start within a span of prose. */
export function findUnfenced(text: string, { from, to }: Span, vocabulary: Vocabulary): Unfenced[] {
  const found: Unfenced[] = [];
  if (isBlank(text, from, to)) return found;
  for (let at = from === 0 || text[from - 1] === "\n" ? from : nextLine(text, from); at < to; at = nextLine(text, at)) {
    const native = matchFrom(NATIVE_THEN_PUNCTUATION, text, at)?.[0];
    const written = nameAt(native ?? text, native ? 0 : at, vocabulary);
    if (!written) continue;
    const { op, spelling } = written.name;
    const end = native ? at + native.length : written.end;
    const slotted = hasSlot(text, { name: written.name, end });
    if (!slotted && (op === "EXEC" || op === "LOOK" || isEverydayWord(op))) continue;

    const message = `\`${spelling}\` did not run: it was written with no fence. Put three backticks directly in front of the name.`;
    found.push({
      from: at,
      to: lineEnd(text, at),
      finding: advisory(at, message),
      isAnswer: op === "KILL" && !slotted,
    });
  }
  return found;
}

/** Warns of what a quotation's author may have expected to run. A label that is plainly a language draws nothing. */
export function quotationAdvisories(text: string, { opener, inner }: Block): Finding[] {
  if (opener.tilde) return [];
  if (opener.kind === "bare") {
    return inner.flatMap(({ kind, heading, at }) => {
      if (kind !== "heading" || !heading) return [];
      const message = `\`${heading.name.spelling}\` was shown, not run: it is inside a plain code block. To run it, leave out the fence around it.`;
      return advisory(at, message);
    });
  }

  const [, gap, label = ""] = matchFrom(LABEL_WITH_TARGET, text, opener.end) ?? [];
  if (!label) return [];
  const cause = gap ? "A name must touch its fence" : `There is no operation or executor named \`${clip(label, 64)}\``;
  return [advisory(opener.at, `${cause}, so this block was read as a quotation and did not run.`)];
}
