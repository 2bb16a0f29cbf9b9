import type { Matcher, Scope } from "../../parser/index.ts";
import { notice } from "../contracts/notice.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import type { Match } from "../ports/search.ts";
import type { Resource } from "../resources/resource.ts";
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
  if (!texts.every((text) => lines.find(PREFIX.exec(text)?.[1] ?? "?????").length > 0)) return body;
  const message = `The line numbers and anchors at the start of each body line were not written to ${address}. Leave them out.`;
  context.record({ type: "notice", notice: notice("warn", "line_prefixes_removed", message) });
  return texts.map((text) => text.replace(PREFIX, "")).join("\n");
}

function replaceMatches(matches: readonly Match[], { matcher, body }: Edit, { lines }: Resource): Result<Splice[]> {
  const splices: Splice[] = [];
  for (const { start, end, value } of matches) {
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
    const deletesLine = body === "" && matcher?.dialect === "glob" && lines.text.slice(start, end) !== matcher.raw;
    splices.push(
      spliceFor(
        deletesLine ? wholeLines(lines, first, last) : { kind: "region", start, end, first, last },
        body,
        lines,
      ),
    );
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
        recovery: "Name the lines to replace, or write <1,-1> to replace all of them.",
      });
    }
    const span = resolveScope(scope, lines, "write");
    if (!span.ok) return span;
    return ok({
      span: span.value,
      splices: [spliceFor(span.value, withoutPrefixes(edit.body, resource, context), lines)],
    });
  }

  if (isEdge(scope)) return fail(400, "pattern-at-edge", "<0> and <-1> select no lines for a pattern to match in.");
  const found = await matchesIn(resource, matcher, scope, context);
  if (!found.ok) return found;
  const { matches, span } = found.value;
  const splices = edit.byLine
    ? ok(linesTouched(resource, matches).map(([first, last]) => spliceFor(wholeLines(lines, first, last), "", lines)))
    : replaceMatches(matches, edit, resource);
  return splices.ok ? ok({ span, splices: splices.value, matched: matches.length }) : splices;
}
