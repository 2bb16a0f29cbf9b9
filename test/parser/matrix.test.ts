import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { bodyOf, lines, nameOf } from "./support.ts";

const HEADINGS = ["KILL", "SEND", "NOTE", "BARE", "EDIT (path) <1,-1>", "WORK (worker://name)"];

const TAILS: [name: string, text: string, ops: string[]][] = [
  ["nothing", "", []],
  ["next operation", "\n\n```READ (next.md)\n```", ["READ"]],
  ["compact operation", "\n```FIND (src/**) /todo/```", ["FIND"]],
  ["prose", "\n\nThat is all.", []],
];

const SHAPES = {
  plain: "t t",
  "bare block": "t B t B t",
  "two bare blocks": "t B t B t B t B",
  "labelled block": "t L t B t",
  "labelled, then bare": "L t t B t B t B",
  "block last": "t B t B",
  "block first": "B t B t",
  "tilde block": "t ~ t ~ t",
  "four-wide block": "t B4 t B4 t",
  "wrapped operation": "t B READ B B t",
  "labelled quoted operation": "t READ B t",
  document: "t _ t _ sh t B _ t _ B t B _",
};

const cells = HEADINGS.flatMap((heading) =>
  [3, 4, 5].flatMap((width) =>
    Object.entries(SHAPES).flatMap(([shape, symbols]) =>
      TAILS.map((tail) => ({ heading, width, shape, symbols, tail })),
    ),
  ),
);

test("all 864 cells of heading, width, body and tail hold", () => {
  expect(cells).toHaveLength(864);
  for (const { heading, width, shape, symbols, tail } of cells) {
    const [tailName, tailText, tailOps] = tail;
    const op = heading.slice(0, 4);
    const fence = "`".repeat(width);
    const body = lines(symbols);

    const unwrapped = width === 3 && shape === "wrapped operation" && op !== "KILL";
    const yielded = width === 3 && shape === "labelled quoted operation" && op === "EDIT";
    const after = yielded && tailName === "next operation" ? [] : tailOps;
    const expected =
      unwrapped || yielded ? { body: "text", ops: [op, "READ", ...after] } : { body, ops: [op, ...after] };

    const { statements } = parse(`${fence}${heading}\n${body}\n${fence}${tailText}`);
    expect
      .soft({ body: bodyOf(statements[0]), ops: statements.map(nameOf) }, `${op}, ${width}, ${shape}, ${tailName}`)
      .toEqual(expected);
  }
});
