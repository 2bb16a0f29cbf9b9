import { fail, ok, type Result } from "../../../core/contracts/result.ts";
import type { Match, Source } from "../../../core/ports/search.ts";
import type { Matcher } from "../../../parser/index.ts";
import { read, unparsable } from "../../formats/read.ts";
import type { FormatTable } from "../../formats/table.ts";
import type { Reader } from "../../formats/views.ts";

export type Select<View> = (view: View, expression: string, source: Source) => Result<Match[]>;

export type Selection = (source: Source) => Result<Match[]>;

/** A tree takes many times the memory of its text. */
const MAX_LENGTH = 16 << 20;

function selection<View>(reader: Reader<View>, select: Select<View>, expression: string): Selection {
  return (source) => {
    if (source.text.length > MAX_LENGTH) {
      return unparsable(source, { offset: 0, cause: "it is over 16 MiB" }, "Search its text with a regex.");
    }
    const { view, issues } = read(reader, source.text);
    if (view === undefined) return unparsable(source, issues[0]);

    // An accent can be part of its letter or follow it, and which one a file has cannot be seen.
    for (const form of new Set([expression, expression.normalize("NFC"), expression.normalize("NFD")])) {
      const matches = select(view, form, source);
      if (!matches.ok) return matches;
      if (matches.value.length > 0) return ok(matches.value.sort((a, b) => a.start - b.start || b.end - a.end));
    }
    const offset = /\P{ASCII}/u.test(expression) ? source.text.indexOf("\uFFFD") : -1;
    if (offset < 0) return ok([]);
    return unparsable(
      source,
      { offset, cause: "it is not UTF-8, so its accents cannot be matched" },
      "Save it as UTF-8.",
    );
  };
}

/** Loads the reader and the evaluator for a JSONPath or an XPath. */
export async function selectionFor(
  { dialect, raw }: Matcher,
  mimetype: string,
  formats: FormatTable,
): Promise<Result<Selection>> {
  const { name, tree, dom, needsNode } = formats.get(mimetype) ?? {};
  if (dialect === "jsonpath" && tree)
    return ok(selection(await tree(), (await import("./jsonpath.ts")).selectByJsonPath, raw));
  if (dialect === "xpath" && dom) return ok(selection(await dom(), (await import("./xpath.ts")).selectByXPath, raw));
  if (dialect === "jsonpath" && needsNode)
    return fail(501, "no-reader", `This runtime has no reader for ${name}.`, { recovery: "Use a regex or a literal." });
  const other = tree ? "a JSONPath, " : dom ? "an XPath, " : "";
  return fail(415, "unsuited-dialect", `A ${dialect} pattern cannot be matched in ${mimetype}.`, {
    recovery: `Use ${other}a regex or a literal.`,
  });
}
