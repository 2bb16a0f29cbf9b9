import { parsePatch } from "diff";
import { messageOf } from "../../../core/contracts/result.ts";
import { Lines } from "../../../core/text/lines.ts";
import { type Reader, type Tree, wholeText } from "../views.ts";

/** An array of files, each with its `oldFileName`, `newFileName` and `hunks`. Hunks and their lines have exact spans. */
export const readDiff: Reader<Tree> = (text) => {
  const lines = new Lines(text);
  const spanOf = (first: number, last: number): Tree => ({ start: lines.start(first), end: lines.end(last) });
  let next = 1;

  function hunkOf({ lines: body, ...ranges }: ReturnType<typeof parsePatch>[number]["hunks"][number]): Tree {
    while (next < lines.count && !/^@@\s/.test(lines.at(next))) next++;
    const heading = next;
    next += body.length + 1;
    const children = body.map((value, at) => ({ ...spanOf(heading + 1 + at, heading + 1 + at), value }));
    const fields = fieldsOf(ranges, spanOf(heading, heading)).set("lines", {
      ...spanOf(heading + 1, next - 1),
      children,
    });
    return { ...spanOf(heading, next - 1), children: fields };
  }

  try {
    const files = parsePatch(text.replaceAll("\r\n", "\n")).map(({ oldFileName, newFileName, hunks }): Tree => {
      const first = next;
      const children = hunks.map(hunkOf);
      const whole = { ...spanOf(first, Math.max(first, next - 1)), loose: true };
      const heading = { start: whole.start, end: children[0]?.start ?? whole.end };
      return {
        ...whole,
        children: fieldsOf({ oldFileName, newFileName }, heading).set("hunks", { ...whole, children }),
      };
    });
    return { view: wholeText(text, files), issues: [] };
  } catch (error) {
    const cause = messageOf(error);
    return { issues: [{ offset: lines.start(Number(/line (\d+)/.exec(cause)?.[1] ?? 1)), cause }] };
  }
};

const fieldsOf = (fields: Record<string, string | number | undefined>, around: Tree): Map<string, Tree> =>
  new Map(Object.entries(fields).map(([name, value]) => [name, { ...around, loose: true, value: value ?? null }]));
