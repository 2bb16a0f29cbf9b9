import { type ParseOptions, parse, type Statement } from "fenceline/parser";
import { expect } from "vitest";

const LINES = {
  t: "text",
  _: "",
  "~": "~~~",
  B: "```",
  L: "```python",
  sh: "```sh",
  READ: "```READ (a.ts) <1,9>",
  EDIT: "```EDIT (a.ts) <1,-1>",
  DOC: "```EDIT (a.md) <1,-1>",
  DELETE: "```KILL (a.ts)",
  COMPACT: "```KILL (a.ts)```",
  KILL: "```KILL",
  SEND: "```SEND",
  NOTE: "```NOTE",
  WORK: "```WORK (worker://w)",
};

/** Spells out a text given as one symbol a line. A digit after a symbol widens its fence; `=word` is that word. */
export const lines = (symbols: string) =>
  symbols
    .split(" ")
    .map((symbol) => {
      if (symbol.startsWith("=")) return symbol.slice(1).replaceAll("·", " ");
      const [, name, width = 3] = /^(\D+)(\d)?$/.exec(symbol);
      return LINES[name].replaceAll("```", "`".repeat(Number(width)));
    })
    .join("\n");

export const fenced = (heading: string, body?: string) =>
  `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\``;

export const nameOf = (statement: Statement) => (statement.op === "EXEC" ? statement.executor : statement.op);

export const bodyOf = (statement) => (statement.op === "SEND" ? (statement.body?.raw ?? null) : statement.body);

/** A statement without what depends on where it stood. */
export const essence = ({ position: _position, doubt: _doubt, ...rest }: Statement) => rest;

/** The one statement of a text that has nothing to report. */
export function only(text: string, options?: ParseOptions) {
  const { statements, diagnostics } = parse(text, options);
  expect(diagnostics).toEqual([]);
  expect(statements).toHaveLength(1);
  return statements[0];
}
