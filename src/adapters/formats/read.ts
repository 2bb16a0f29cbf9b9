import { type Failure, fail } from "../../core/contracts/result.ts";
import type { Source } from "../../core/ports/search.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { Lines } from "../../core/text/lines.ts";
import { FORMATS } from "./table.ts";
import type { Issue, Reader, Reading } from "./views.ts";

export const TOO_DEEP: Issue = { offset: 0, cause: "it is nested too deeply" };

/** Runs a reader on any text, however it ends its lines and however deep it nests. Offsets are those of `text`. */
export function read<View>(reader: Reader<View>, text: string): Reading<View> {
  try {
    return reader(text.replace(/\r(?!\n)/g, "\n"));
  } catch (error) {
    if (error instanceof RangeError) return { issues: [TOO_DEEP] };
    throw error;
  }
}

export function unparsable({ key, mimetype, text }: Source, issue: Issue | undefined, recovery?: string): Failure {
  const line = new Lines(text).lineOf(Math.min(issue?.offset ?? 0, text.trimEnd().length));
  const cause = oneLine(clip(issue?.cause.split("\n")[0] ?? "it is malformed", 200)).replace(/\.$/, "");
  return fail(
    422,
    "unparsable-source",
    `${key} cannot be read as ${FORMATS.get(mimetype)?.name}, at line ${line}: ${cause}.`,
    {
      recovery: recovery ?? "Correct it, or search its text with a regex.",
      line,
    },
  );
}
