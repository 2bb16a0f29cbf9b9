import type { Matcher } from "../types.ts";
import { LIMITS } from "./limits.ts";
import type { Fault } from "./report.ts";
import { clip } from "./text.ts";

export interface WrittenMatcher {
  matcher: Matcher;
  /** What was forgiven, if anything. */
  advice?: string;
}

const INLINE_FLAGS = /^(\^?)\(\?([ims]+)\)/;
const FLAGS = /^[A-Za-z]*$/;
const GLOB_SHAPED = /^[\w.?-]*\*[\w.*?-]*$/;
const SED_RANGE_END = /^[a-z]*,\s*(?:\/(.+)\/|\+(\d+)|\d+|\$)[a-z]*$/i;

/** The offset just past the slash that closes the regex opened at `at`, or -1. */
export function regexEnd(text: string, at: number): number {
  const limit = Math.min(text.length, at + LIMITS.patternLength);
  let inClass = false;
  for (let i = at + 1; i < limit; i++) {
    const char = text[i];
    if (char === "\\") i++;
    else if (char === "[" || char === "]") inClass = char === "[";
    else if (char === "/" && !inClass) return i + 1;
  }
  return -1;
}

export const escapeRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** Reads `/pattern/flags` or `^pattern`. */
export function readRegex(raw: string): WrittenMatcher | Fault {
  if (raw.startsWith("^")) return compile(raw, raw, "");
  if (raw === "/") {
    return {
      message: "A lone `/` is a regex with nothing in it.",
      recovery: "Put the text between slashes: `/text/`.",
    };
  }

  const end = regexEnd(raw, 0);
  if (end < 0) return compile(raw, raw.slice(1), "", "The regex had no closing `/`");
  const pattern = raw.slice(1, end - 1);
  const flags = raw.slice(end);
  if (FLAGS.test(flags)) return compile(raw, pattern, flags);
  return (
    sedRange(pattern, flags) ?? {
      message: "The regex has trailing text after its closing `/` and flags.",
      recovery: `End the pattern at \`/${clip(pattern)}/\`. A slash inside it is \`\\/\`; a remark goes in \`<!-- -->\`.`,
    }
  );
}

function compile(raw: string, written: string, writtenFlags: string, lapse?: string): WrittenMatcher | Fault {
  const inline = INLINE_FLAGS.exec(written)?.[2];
  const pattern = inline ? written.replace(INLINE_FLAGS, "$1") : written;
  const flags = inline ? [...new Set(writtenFlags + inline)].join("") : writtenFlags;
  const regex = attempt(pattern, flags);
  if (typeof regex === "string") return invalid(pattern, flags, regex);

  const forgiven = lapse ?? (inline && `The group \`(?${inline})\` stands for flags, which follow the closing \`/\``);
  if (!forgiven) return { matcher: { dialect: "regex", raw, pattern, flags } };
  const proper = `/${regex.source}/${flags}`;
  return {
    matcher: { dialect: "regex", raw: proper, pattern: regex.source, flags },
    advice: `${forgiven}; it was read as \`${clip(proper)}\`.`,
  };
}

/** The compiled regex, or the runtime's complaint. */
function attempt(pattern: string, flags: string): RegExp | string {
  try {
    return new RegExp(pattern, flags);
  } catch (error) {
    return String(error).toLowerCase().split(": ").at(-1) ?? "";
  }
}

function invalid(pattern: string, flags: string, cause: string): Fault {
  if (typeof attempt("", flags) === "string") {
    return {
      message: `The regex has invalid flags, \`${clip(flags, 64)}\`.`,
      recovery: `Write \`/${clip(pattern)}/\`, then any of the flags \`i\`, \`m\`, \`s\` and \`u\`, once each.`,
    };
  }
  const isGlob = GLOB_SHAPED.test(pattern);
  const words = isGlob ? pattern.split(/[*?]+/).filter(Boolean) : [pattern];
  const literal = words.map(escapeRegex).join(".*") || ".";
  const byName = isGlob ? ` A glob over file names goes in the target: \`FIND (**/${clip(pattern)})\`.` : "";
  return {
    message: `The regex does not compile: ${cause}.`,
    recovery: `To find those characters in a line, write \`/${clip(literal)}/${flags}\`.${byName}`,
  };
}

function sedRange(first: string, rest: string): Fault | undefined {
  const range = SED_RANGE_END.exec(rest);
  if (!range) return undefined;
  const [, last, count] = range;
  const locate = clip(last ? `${first}|${last}` : first);
  const span = count ? `\`<N,M>\`, where M is N plus ${count}` : "`<first,last>`";
  return {
    message: "That is a sed line range. A pattern picks out the lines it matches, never those in between.",
    recovery: `Get the line numbers with \`/${locate}/\`, then ask for the span with the scope ${span}.`,
  };
}
