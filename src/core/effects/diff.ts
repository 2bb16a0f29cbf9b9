import { oneLine } from "../text/characters.ts";
import type { PlannedChange } from "./changes.ts";

/** Past this many differing lines the search for a shortest diff gets slow, and the file is shown as rewritten. */
const MAX_EDIT_LENGTH = 2_000;

/** A unified diff of file changes, for whoever decides on them. */
export async function unifiedDiff(changes: readonly PlannedChange[]): Promise<string> {
  const { structuredPatch } = await import("diff");
  const hunksOf = (before: string, after: string, maxEditLength: number) =>
    structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength })?.hunks;

  const files = changes.map(({ change, before, after }) => {
    const path = oneLine(change.address);
    const header = `--- ${before ? `a/${path}` : "/dev/null"}\n+++ ${after ? `b/${path}` : "/dev/null"}\n`;
    const [old, next] = [before ? before.text : "", after ? after.text : ""];
    if (old === undefined || next === undefined) {
      return `${header}Not text: ${before?.bytes.length ?? 0} bytes become ${after?.bytes.length ?? 0}\n`;
    }
    const hunks = hunksOf(old, next, MAX_EDIT_LENGTH) ?? [rewrite(old, next)];
    const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
    const texts = hunks.map(
      (hunk) =>
        `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join("\n")}\n`,
    );
    return header + texts.join("");
  });
  return files.join("");
}

function rewrite(before: string, after: string) {
  const split = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
  const marked = (sign: string, text: string): string[] =>
    split(text)
      .map((line) => sign + line)
      .concat(text === "" || text.endsWith("\n") ? [] : "\\ No newline at end of file");
  const lines = marked("-", before).concat(marked("+", after));
  return { oldStart: 1, oldLines: split(before).length, newStart: 1, newLines: split(after).length, lines };
}
