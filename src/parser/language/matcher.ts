import parseJsonPath from "jsonpath-rfc9535/parser";
import { LIMITS } from "./limits.ts";
import { escapeRegex, readRegex, type WrittenMatcher } from "./regex.ts";
import type { Fault } from "./report.ts";
import { xpathFault } from "./xpath.ts";

const SIGIL = /^[/^$~&]/;
const SYMBOL = /^&[<>]?[^\s<>]\S*$/;

const FORMS = {
  xpath: { name: "XPath", recovery: "A pattern that starts with `//` is XPath 1.0, such as `//item[@id]`." },
  jsonpath: { name: "JSONPath", recovery: "A pattern that starts with `$` is JSONPath, such as `$.scripts.*`." },
  graph: { name: "symbol", recovery: "Name one symbol: `&load`, `&<load` for its uses, `&>load` for what it uses." },
};

/** Whether the text's first character claims it for a dialect. */
export const hasSigil = (text: string): boolean => SIGIL.test(text);

/** Picks the dialect and checks the syntax. Nothing is evaluated. */
export function readMatcher(raw: string): WrittenMatcher | Fault {
  if (raw === "" || raw.includes("\n") || raw.length > LIMITS.patternLength) {
    return {
      message: `A pattern is one line of 1 to ${LIMITS.patternLength} characters.`,
      recovery: "Search for one telling piece of the text, such as `/total/`.",
    };
  }
  if (raw.startsWith("//")) return checked("xpath", raw, tooDeep(raw) ?? xpathFault(raw));
  switch (raw[0]) {
    case "/":
    case "^":
      return readRegex(raw);
    case "$":
      return checked("jsonpath", raw, tooDeep(raw, LIMITS.functionDepth) ?? jsonPathFault(raw));
    case "&":
      return checked("graph", raw, SYMBOL.test(raw) ? undefined : "it must name one symbol, with no spaces");
    default:
      return { matcher: { dialect: raw[0] === "~" ? "semantic" : "glob", raw } };
  }
}

function checked(dialect: keyof typeof FORMS, raw: string, cause: string | undefined): WrittenMatcher | Fault {
  if (!cause) return { matcher: { dialect, raw } };
  const { name, recovery } = FORMS[dialect];
  const asText = raw.length <= 64 ? ` To find the text itself, write \`/${escapeRegex(raw)}/\`.` : "";
  return { message: `The ${name} pattern is not valid: ${cause}.`, recovery: recovery + asText };
}

function jsonPathFault(raw: string): string | undefined {
  try {
    parseJsonPath(raw);
    return undefined;
  } catch (error) {
    const { found } = error as { found?: string | null };
    return found ? `\`${found}\` cannot stand where it does` : "it stops short";
  }
}

/** The evaluators recurse on brackets, so depth is refused before either sees it. */
function tooDeep(raw: string, maxCalls: number = LIMITS.patternDepth): string | undefined {
  const open: string[] = [];
  for (const [token] of raw.matchAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w\(|[()[\]]/g)) {
    if (token === ")" || token === "]") open.pop();
    else if (!/^["']/.test(token)) open.push(token);
    if (open.length > LIMITS.patternDepth) return `brackets nest more than ${LIMITS.patternDepth} deep`;
    if (open.filter((bracket) => bracket.length > 1).length > maxCalls)
      return `functions nest more than ${maxCalls} deep`;
  }
  return undefined;
}
