import { type Node, Query } from "web-tree-sitter";
import { bisect } from "../../../core/text/lines.ts";
import { grammarOf, parserFor } from "./grammars.ts";
import type { CodeLanguage } from "./languages.ts";

export interface Occurrence {
  name: string;
  start: number;
  end: number;
}

export interface Definition extends Occurrence {
  /** The names used within it, apart from those that it declares itself. */
  needs: string[];
}

export interface Symbols {
  definitions: Definition[];
  uses: Occurrence[];
}

/** Recovering from errors can be very slow on a file that is not really in its language. */
const PATIENCE_MS = 20_000;

const queries = new Map<CodeLanguage, Query>();

/** The part of `sorted` that starts within a span. */
const inside = (sorted: Occurrence[], { start, end }: Occurrence): Occurrence[] => {
  const firstFrom = (offset: number): number => bisect(sorted.length, (at) => (sorted[at]?.start ?? 0) >= offset);
  return sorted.slice(firstFrom(start), firstFrom(end));
};

function collect(text: string, root: Node, query: Query, kinds: string[]): Symbols {
  const occurrenceOf = ({ startIndex: start, endIndex: end }: Node): Occurrence => ({
    name: text.slice(start, end),
    start,
    end,
  });
  // By where the name is, since several patterns can capture one definition.
  const defined = new Map<number, Occurrence>();
  const declared = new Map<number, Occurrence>();
  for (const { captures } of query.matches(root)) {
    const [name, definition, local] = ["name", "definition", "local"].map((role) => {
      const node = captures.find((capture) => capture.name === role)?.node;
      return node && occurrenceOf(node);
    });
    if (name && definition) defined.set(name.start, { ...definition, name: name.name });
    if (local) declared.set(local.start, local);
  }

  const locals = [...declared.values()].sort((a, b) => a.start - b.start);
  const uses = root
    .descendantsOfType(kinds)
    .map(occurrenceOf)
    .filter(({ start, end }) => end > start && !defined.has(start));
  const definitions = [...defined.values()].map((definition) => {
    const needs = new Set(inside(uses, definition).map(({ name }) => name));
    for (const { name } of inside(locals, definition)) needs.delete(name);
    return { ...definition, needs: [...needs] };
  });
  return { definitions, uses };
}

/** Undefined if the text cannot be parsed in reasonable time. */
export async function symbolsOf(language: CodeLanguage, text: string): Promise<Symbols | undefined> {
  const query = queries.get(language) ?? new Query(await grammarOf(language.grammar), language.query);
  queries.set(language, query);
  const parser = await parserFor(language.grammar);
  const until = performance.now() + PATIENCE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > until });
  try {
    return tree ? collect(text, tree.rootNode, query, language.names) : undefined;
  } finally {
    tree?.delete();
    parser.delete();
  }
}
