import { structuredPatch } from "diff";
import type { JSX } from "preact";
import { Code } from "../parts/code.tsx";
import { Diff } from "../parts/diff.tsx";

const MAX_EDIT_LENGTH = 1_000;

interface Props {
  /** The whole file, as the model would leave it. */
  proposed: string;
  body: string;
  onChange(body: string): void;
}

/** Undefined if they differ too much to compare as one types. */
function changesBetween(before: string, after: string): string | undefined {
  const patch = structuredPatch("", "", before, after, "", "", { context: 1, maxEditLength: MAX_EDIT_LENGTH });
  return patch?.hunks
    .flatMap((hunk) => [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines])
    .join("\n");
}

/** A text area shows no hidden characters, so what it changes is shown again below it. */
export function Amendment({ proposed, body, onChange }: Props): JSX.Element {
  // A text area turns every line ending into LF.
  const ending = /\r?\n/.exec(proposed)?.[0] ?? "\n";
  const changes = changesBetween(proposed, body);
  return (
    <>
      <label class="field">
        The whole file, as it will be written
        <textarea
          class="file"
          spellcheck={false}
          autocapitalize="off"
          value={body.replace(/\r\n?/g, "\n")}
          onInput={({ currentTarget }) => onChange(currentTarget.value.replaceAll("\n", ending))}
        />
      </label>
      {changes !== "" && (
        <>
          <p class="why">{changes ? "Your changes, on top of the model's:" : "Your text:"}</p>
          {changes ? <Diff text={changes} /> : <Code text={body} />}
        </>
      )}
    </>
  );
}
