import type { Matcher, Scope } from "../../parser/index.ts";
import { notice } from "../contracts/notice.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import type { Match } from "../ports/search.ts";
import type { Resource } from "../resources/resource.ts";
import { boundary } from "../text/characters.ts";
import { isEdge, resolveScope, type Span, wholeLines } from "../text/scope.ts";
import { type Splice, spliceFor } from "../text/splices.ts";
import { linesTouched, matchesIn } from "./select.ts";

/** One statement's part in a batch. */
export interface Edit {
  /** Its row, before the outcome is known. */
  draft: Draft;
  scope: Scope | null;
  matcher: Matcher | null;
  body: string;
  /** A pattern takes the whole lines that it touches. */
  byLine?: boolean;
}

export interface Spliced {
  splices: Splice[];
  /** What its scope selected. */
  span?: Span;
  /** How many matches its pattern had. */
  matched?: number;
}

const PREFIX = /^\d+<@([0-9A-Za-z]{5})>/;

/** Models paste lines back with the number and anchor that a READ put before them. */
function withoutPrefixes(body: string, { lines, address }: Resource, context: Context): string {
  if (!PREFIX.test(body)) return body;
  const texts = body.replace(/\r?\n$/, "").split("\n");
  const anchors = texts.map((text) => PREFIX.exec(text)?.[1]);
  if (!anchors.every((anchor) => anchor && lines.anchors.find(anchor) !== "missing")) return body;
  const message = `The line numbers and anchors at the start of each body line were not written to ${address}. Leave them out.`;
  context.record({ type: "notice", notice: notice("warn", "line_prefixes_removed", message) });
  const bare = texts.map((text) => text.replace(PREFIX, ""));
  // A blank last line is a line only with an ending.
  return bare.join("\n") + (bare.at(-1) === "" ? "\n" : "");
}

/** Without the `u` flag a regex can match half of a character, and the other half could not be written. */
function inWholeCharacters(matches: readonly Match[], text: string): Match[] {
  const splits = (offset: number): boolean => boundary(text, offset) !== offset;
  return matches
    .filter(({ start, end }) => start < end || !splits(start))
    .map((match) => ({ ...match, start: boundary(text, match.start), end: match.end + Number(splits(match.end)) }));
}

function replaceMatches(matches: readonly Match[], { matcher, body }: Edit, { lines }: Resource): Result<Splice[]> {
  const splices: Splice[] = [];
  for (const { start, end, value } of inWholeCharacters(matches, lines.text)) {
    const [first, last] = lines.touched(start, end);
    if (value !== undefined) {
      return fail(400, "inexact-node", "In this format that node has no exact place in the text.", {
        recovery: "EDIT its lines by scope.",
      });
    }
    if (matcher?.dialect === "regex" && end > lines.end(first)) {
      return fail(400, "match-spans-lines", `The match on line ${first} runs past the end of the line.`, {
        recovery: "Replace several lines by scope, or KILL (path) /pattern/ to delete whole lines.",
      });
    }
    // A node inside one that is replaced goes with it.
    if (start < (splices.at(-1)?.end ?? 0)) continue;
    const deletesLine = body === "" && matcher?.dialect === "glob" && lines.slice(start, end) !== matcher.raw;
    const span: Span = deletesLine ? wholeLines(lines, first, last) : { kind: "region", start, end, first, last };
    splices.push(spliceFor(span, body, lines));
  }
  return ok(splices);
}

/** Works out what an edit replaces in a text. */
export async function splicesOf(edit: Edit, resource: Resource, context: Context): Promise<Result<Spliced>> {
  const { scope, matcher } = edit;
  const { lines } = resource;
  if (!matcher) {
    if (!scope) {
      return fail(400, "scope-required", `${resource.address} exists, and an EDIT with no scope only creates.`, {
        recovery: "Name the lines to replace, write <1,-1> for all of them, or give a /regex/.",
      });
    }
    const span = resolveScope(scope, lines, "write");
    if (!span.ok) return span;
    return ok({
      span: span.value,
      splices: [spliceFor(span.value, withoutPrefixes(edit.body, resource, context), lines)],
    });
  }

  if (isEdge(scope)) {
    return fail(400, "pattern-at-edge", "<0> and <-1> select no lines for a pattern to match in.", {
      recovery: "Leave out either the scope or the pattern.",
    });
  }
  const found = await matchesIn(resource, matcher, scope, context);
  if (!found.ok) return found;
  const { matches, span } = found.value;
  const splices = edit.byLine
    ? ok(linesTouched(resource, matches).map(([first, last]) => spliceFor(wholeLines(lines, first, last), "", lines)))
    : replaceMatches(matches, edit, resource);
  if (!splices.ok) return splices;
  return ok({ span, splices: splices.value, matched: (edit.byLine ? matches : splices.value).length });
}
