import { messageOf, ok, type Result } from "../../../core/contracts/result.ts";
import type { Matcher } from "../../../parser/index.ts";
import { badPattern } from "../problems.ts";
import { globSource } from "./glob.ts";

export const isTextual = ({ dialect }: Matcher): boolean => dialect === "glob" || dialect === "regex";

export function regexOf(matcher: Matcher): Result<RegExp> {
  try {
    if (matcher.dialect !== "regex") return ok(new RegExp(globSource(matcher.raw), "gm"));
    return ok(new RegExp(matcher.pattern, `gm${matcher.flags.replace(/[gmyd]/g, "")}`));
  } catch (error) {
    return badPattern(messageOf(error));
  }
}

/** Maps offsets, asked for in rising order, from a text without the CR of each CRLF back to `text`. */
function restoring(text: string): (offset: number) => number {
  let removed = 0;
  let next = text.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next - removed < offset; removed++) next = text.indexOf("\r\n", next + 2);
    return offset + removed;
  };
}

/** After a final line ending, or in the middle of a CRLF, there is no line for an empty match to be on. */
const isOffLine = (text: string, at: number): boolean =>
  at === text.length ? at === 0 || "\r\n".includes(text.charAt(at - 1)) : text[at] === "\n" && text[at - 1] === "\r";

/** Reports each match until `found` returns false. CRLF and CR read as LF, unless the pattern itself names `\r`. */
export function eachMatch(regex: RegExp, text: string, found: (start: number, end: number) => boolean): void {
  const seen = text.includes("\r") && !regex.source.includes("\\r") ? text.replace(/\r\n?/g, "\n") : text;
  const stored = seen.length === text.length ? (offset: number) => offset : restoring(text);
  regex.lastIndex = 0;
  for (let match = regex.exec(seen); match; match = regex.exec(seen)) {
    const end = regex.lastIndex;
    if (end === match.index) {
      regex.lastIndex += (seen.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
      if (isOffLine(seen, end)) continue;
    }
    if (!found(stored(match.index), stored(end))) return;
  }
}
