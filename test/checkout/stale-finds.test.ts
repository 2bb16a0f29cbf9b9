import { describe, expect, test } from "vitest";
import { found, op } from "../support/harness.ts";
import { holding, kindOf, numberedLines, PLACES, say } from "./support.ts";

const STALE = "409 stale-lines";

async function scene(prefix: string, text: string, name = "f") {
  const setup = await holding(prefix, { [name]: text, other: "nothing\n" });
  const model = async (heading: string, body?: string) =>
    (await say(setup, op(heading, body).replaceAll("(:", `(${prefix}`)))[0];
  return { ...setup, model };
}

describe.each(PLACES)("on %s", (_, prefix) => {
  const cases: [name: string, find: string, change: string, scope: string, outcome: string][] = [
    ["a line added above", "(:f) /line 20/", "<0>", "<20>", STALE],
    ["a change of the line, by column", "(:f) /line 20/", "<20>", "<20,1,20,8>", STALE],
    ["a change below", "(:f) /line 20/", "<30>", "<20>", "200"],
    ["a shift, for one of several matches", "(:f) /line 2\\d/", "<0>", "<27>", STALE],
    ["a shift, for a match on another page", "(:f) <1,2> /line 2\\d/", "<0>", "<27>", "200"],
    ["a shift, for the end of a long match", "(:f) /line 2\\n[^]*line 39/", "<0>", "<39>", STALE],
    ["a shift, for a sole match among many resources", "(:*) /line 20/", "<0>", "<20>", STALE],
  ];

  test.each(cases)("a FIND's numbers after %s", async (_, find, change, scope, outcome) => {
    const { model, one, text } = await scene(prefix, numberedLines(40));
    await model(`FIND ${find}`);
    await one(`EDIT (:f) ${change}`, "new");
    const before = await text("f");
    const row = await model(`EDIT (:f) ${scope}`, "mine");
    expect([kindOf(row), (await text("f")) === before]).toEqual([outcome, outcome !== "200"]);
  });

  test("a newer FIND renews the numbers that it gives, and no others", async () => {
    const { model, one } = await scene(prefix, numberedLines(40));
    await model("READ (:f)");
    await one("EDIT (:f) <0>", "new");
    await model("FIND (:f) /line 20/");
    expect(kindOf(await model("EDIT (:f) <21>", "mine"))).toBe("200");
    expect(kindOf(await model("EDIT (:f) <35>", "mine"))).toBe(STALE);
  });
});

const code = (padding: number) => `\uFEFF${"// padding\r\n".repeat(padding)}export function retryDelay() {}\r\n`;

test.each([
  ["a worker", "(**) /retryDelay/", 30_000],
  ["the index", "(**) ~retryDelay", 3],
])("numbers that %s listed hold until someone else changes the file", async (_, find, padding) => {
  const outcomes = [];
  for (const isChanged of [false, true]) {
    const { model, one } = await scene("", code(padding), "f.ts");
    const [[listed]] = found(await model(`FIND ${find}`));
    expect(listed).not.toHaveProperty("version");
    if (isChanged) await one("EDIT (f.ts) <0>", "// new");
    outcomes.push(kindOf(await model(`EDIT (f.ts) <${/\d+/.exec(listed.region)}>`, "// mine")));
  }
  expect(outcomes).toEqual(["200", STALE]);
});
