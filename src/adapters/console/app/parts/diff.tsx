import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Some } from "./some.tsx";
import { revealed } from "./text.tsx";

interface Line {
  kind: "file" | "note" | "added" | "removed" | "kept";
  text: string;
  before?: number;
  after?: number;
}

const HUNK = /^@@ -(\d+),(\d+) \+(\d+),(\d+) @@/;
const SIGNS = { added: "+", removed: "−", kept: "", file: "", note: "" };

function titleOf(from: string, to: string): string {
  if (from === "/dev/null") return `New file: ${to.slice(2)}`;
  return to === "/dev/null" ? `Deleted: ${from.slice(2)}` : `Changed: ${to.slice(2)}`;
}

/** A hunk's own counts say where it ends, so a line of a file can never pass for a header. */
function linesOf(diff: string): Line[] {
  const lines: Line[] = [];
  let [before, after, left, from] = [0, 0, 0, ""];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const [sign, text, hunk] = [line[0], line.slice(1), HUNK.exec(line)?.map(Number)];
    if (left > 0 && sign !== "\\") {
      const kind = sign === "+" ? "added" : sign === "-" ? "removed" : "kept";
      left -= kind === "kept" ? 2 : 1;
      lines.push({
        kind,
        text,
        before: kind === "added" ? undefined : before++,
        after: kind === "removed" ? undefined : after++,
      });
    } else if (hunk) {
      const [, oldStart = 0, oldCount = 0, newStart = 0, newCount = 0] = hunk;
      [before, after, left] = [oldStart, newStart, oldCount + newCount];
      if (lines.length > 0 && lines.at(-1)?.kind !== "file") lines.push({ kind: "note", text: "⋯" });
    } else if (line.startsWith("--- ")) from = line.slice(4);
    else if (line.startsWith("+++ ")) lines.push({ kind: "file", text: titleOf(from, line.slice(4)) });
    else lines.push({ kind: "note", text: line.replace(/^\\ /, "") });
  }
  return lines;
}

/** A unified diff. */
export function Diff({ text }: { text: string }): JSX.Element {
  const lines = useMemo(() => linesOf(text), [text]);
  return (
    <div class="code diff">
      <Some items={lines} first={2_000} noun="lines of the diff">
        {(shown) =>
          shown.map(({ kind, text, before, after }) => (
            <div class={`line ${kind}`}>
              {kind !== "file" && (
                <>
                  <span class="number old">{before}</span>
                  <span class="number">{after}</span>
                  <span class="sign">{SIGNS[kind]}</span>
                </>
              )}
              <span class="source">{revealed(text, kind === "file" ? "name" : "code")}</span>
            </div>
          ))
        }
      </Some>
    </div>
  );
}
