import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStorage } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { op } from "../support/harness.ts";
import { anchorIn, folder, holding, kindOf, linesOf, numberedLines, PLACES, reviewing, say } from "./support.ts";

const TEXT = numberedLines(40);
const STALE = "409 stale-lines";

describe.each(PLACES)("on %s", (_, prefix) => {
  /** A model that has read `seen`, and someone else who can change the same text. */
  async function scene(seen = "", text = TEXT) {
    const setup = await holding(prefix, { f: text });
    const model = (...operations: string[]) => say(setup, operations.join("").replaceAll("(:", `(${prefix}`));
    const [read] = await model(op(`READ (:f) ${seen}`));
    return {
      model,
      read,
      at: (line: number) => anchorIn(read, `line ${line}`),
      edit: async (scope: string, body = "mine") => (await model(op(`EDIT (:f) ${scope}`, body)))[0],
      other: (scope: string, body?: string) => setup.one(`EDIT (:f) ${scope}`, body),
      text: () => setup.text("f"),
    };
  }

  const numeric: [name: string, seen: string, change: [string, string?], scope: string, outcome: string][] = [
    ["a line added above", "", ["<0>", "new"], "<20>", STALE],
    ["a line changed above", "", ["<3>", "new"], "<20>", STALE],
    ["the line itself changed", "", ["<20>", "new"], "<20,1,20,3>", STALE],
    ["a change below", "", ["<21>", "new"], "<18,20>", "200"],
    ["a change below, for a scope to the end", "", ["<-1>", "new"], "<18,-1>", STALE],
    ["a change, for a rewrite", "", ["<40>"], "<1,-1>", STALE],
    ["the last line of the range deleted", "", ["<40>"], "<38,40>", STALE],
    ["a shift, for an insertion after the last line shown", "", ["<0>", "new"], "<41,1,41,1>", STALE],
    ["a shift, for a scoped pattern", "", ["<0>", "new"], "<20> /line/", STALE],
    ["a shift, for a pattern over everything", "", ["<0>", "new"], "<1,-1> /line 7/", "200"],
    ["a shift, for an append", "", ["<0>", "new"], "<-1>", "200"],
    ["a shift, for lines never shown", "<1,5>", ["<0>", "new"], "<20>", "200"],
    ["a shift, for a range partly shown", "<1,5>", ["<0>", "new"], "<5,20>", STALE],
  ];

  test.each(numeric)("numbers after %s", async (_, seen, change, scope, outcome) => {
    const { other, edit, text } = await scene(seen);
    await other(...change);
    const before = await text();
    expect([kindOf(await edit(scope)), (await text()) === before]).toEqual([outcome, outcome !== "200"]);
  });

  const anchored: [name: string, change: [string, string?], outcome: string][] = [
    ["lines added above", ["<0>", "new\nnew"], "200"],
    ["a change just outside its neighbours", ["<7>", "new"], "200"],
    ["a neighbour changed", ["<8>", "new"], "409 stale-anchor"],
    ["a line inside changed", ["<20>", "new"], STALE],
    ["a line inside deleted", ["<20>"], STALE],
    ["a line added inside", ["<20,1,20,1>", "new"], STALE],
  ];

  test.each(anchored)("an anchor range after %s", async (_, change, outcome) => {
    const { other, edit, at, text } = await scene();
    await other(...change);
    expect(kindOf(await edit(`<${at(10)},${at(30)}>`))).toBe(outcome);
    expect((await text())?.includes("line 9\nmine\nline 31\n")).toBe(outcome === "200");
  });

  test("an offset from an anchor is stale if a line on the way to it has changed", async () => {
    const { other, edit, at } = await scene();
    await other("<15,1,15,1>", "new");
    expect(kindOf(await edit(`<${at(10)}+10>`))).toBe(STALE);
  });

  test("a range is not mistaken for an earlier one that starts alike", async () => {
    const block = (name: string) => `x\nx\nstart\nx\nx\n${name}\ny\ny\nend\ny\ny\n`;
    const { read, other, edit } = await scene("", block("one") + block("two") + TEXT);
    await other("<-1>", "new");
    const [first, last] = [linesOf(read)[13], linesOf(read)[19]];
    expect(kindOf(await edit(`<${first.anchor},${last.anchor}>`))).toBe("200");
  });

  test("a missing anchor is named, and the request is not worth repeating", async () => {
    const { other, edit, at } = await scene();
    await other("<10>", "new");
    const { problem } = await edit(`<${at(10)},${at(30)}>`);
    expect(problem).toMatchObject({ retryable: false, anchors: { [at(10)]: "missing" } });
  });

  test.each(["number", "anchor"])("a refusal by %s shows where the line went, so no READ is needed", async (by) => {
    const { other, edit, at, text } = await scene();
    await other("<21>", "changed");
    await other("<0>", "new\n".repeat(30));
    const refused = await edit(by === "number" ? "<20>" : `<${at(20)}>`);
    const line = linesOf(refused).find(({ text }) => text === "line 20");
    expect(kindOf(await edit(`<${by === "number" ? line?.number : line?.anchor}>`))).toBe("200");
    expect(await text()).toContain("line 19\nmine\nchanged\n");
  });

  test("a refusal that cannot show the whole scope says what to read", async () => {
    const { other, edit, model } = await scene("<1,-1>", numberedLines(150));
    await other("<150>", "new");
    expect((await edit("<1,-1>")).problem?.recovery).toContain("READ <1,150>");
    await model(op("READ (:f) <1,150>"));
    expect(kindOf(await edit("<1,-1>"))).toBe("200");
  });

  test("reading other lines refreshes nothing, nor does a READ in the same turn", async () => {
    const { other, model, edit } = await scene();
    await other("<0>", "new");
    await model(op("READ (:f) <1,5>"));
    expect(kindOf((await model(op("READ (:f)"), op("EDIT (:f) <20>", "x")))[1])).toBe(STALE);
    expect(kindOf(await edit("<30>"))).toBe("200");
  });

  test("the worker's own edits move what it saw, and make nothing stale", async () => {
    const { edit, at, text } = await scene();
    for (const [scope, body] of [["<0>", "x\ny\nz"], ["<10,13>"], ["/line 1[12]/", "p\nq"], ["<31>", "thirty"]])
      expect(kindOf(await edit(scope, body ?? ""))).toBe("200");
    expect(kindOf(await edit(`<${at(16)},${at(25)}>`))).toBe("200");
    expect(await text()).toMatch(/line 15\nmine\nline 26\n.*line 29\nthirty\nline 31\n/s);
  });

  test("nor do they hide someone else's change, before or after them", async () => {
    const { other, edit, at } = await scene();
    await other("<25>", "theirs");
    expect(kindOf(await edit("<2>", "a\nb\nc\nd\ne\nf\ng"))).toBe("200");
    expect(kindOf(await edit(`<${at(10)},${at(18)}>`, numberedLines(9)))).toBe("200");
    expect(kindOf(await edit("<28>"))).toBe("200");
    expect(kindOf(await edit("<44>"))).toBe(STALE);
    await other("<12>", "theirs");
    expect(kindOf(await edit("<20>"))).toBe(STALE);
  });

  test.each(["KILL (:f) <20>", "COPY (:f) <20> (:n)", "MOVE (:f) <20> (:n)", "COPY (prompt:///1/1) (:f) <20>"])(
    "%s is held to the same rule",
    async (heading) => {
      const { other, model } = await scene();
      await other("<0>", "new");
      const [row, absent] = await model(op(heading), op("READ (:n)"));
      expect([kindOf(row), absent.status]).toEqual([STALE, 404]);
      expect(row.body?.text).toContain("line 20");
    },
  );
});

test("anchors differ between lines that are alike and between files, whatever slice is shown", async () => {
  const { one, read } = await folder({ f: "same\n".repeat(300), g: "same\n".repeat(300) });
  const anchors = async (heading: string) => linesOf(await one(heading)).map(({ anchor }) => anchor);
  const [f, g] = [await anchors("READ (f) <1,-1>"), await anchors("READ (g) <1,-1>")];
  expect(new Set([...f, ...g].filter((anchor) => /^@[0-9A-Za-z]{5}$/.test(anchor ?? ""))).size).toBe(600);
  expect(await anchors("READ (f) <150,151>")).toEqual(f.slice(149, 151));
  await one(`EDIT (f) <${f[149]},2,${f[149]},5>`, "!");
  expect(read("f").split("\n").indexOf("s!")).toBe(149);
});

test("a formatter that the model ran is someone else, but new line endings move no line", async () => {
  const setup = await folder({ f: TEXT });
  await say(setup, op("READ (f)"));
  writeFileSync(join(setup.root, "f"), TEXT.replaceAll("\n", "\r\n"));
  const rows = await say(setup, op("sh", "sort -r -o g f") + op("EDIT (f) <2>", "x"));
  const later = await say(setup, op("sh", "sort -r -o f f") + op("EDIT (f) <20>", "x"));
  expect([kindOf(rows[1]), kindOf(later[1])]).toEqual(["200", STALE]);
});

test("lines of a file that has been deleted do not bring it back", async () => {
  const setup = await folder({ f: TEXT });
  await say(setup, op("READ (f)"));
  rmSync(join(setup.root, "f"));
  expect(kindOf((await say(setup, op("EDIT (f) <1>", "x")))[0])).toBe("404 not-found");
  expect(kindOf((await say(setup, op("EDIT (f)", "x")))[0])).toBe("201");
});

test("a reviewer's own text is someone else's change", async () => {
  const setup = await folder({ f: TEXT });
  const amending = reviewing(({ accept }) => accept(`theirs\n${TEXT}`));
  await say(setup, op("READ (f)"));
  await say(setup, op("EDIT (f) <1>", "x"), amending);
  expect(kindOf((await say(setup, op("EDIT (f) <20>", "x")))[0])).toBe(STALE);
});

test.each([
  ["nobody has changed it", TEXT, ["200", "200"]],
  ["someone has changed it", `new\n${TEXT}`, [STALE, "200"]],
])("after reopening, when %s", async (_, text, expected) => {
  const storage = { ...memoryStorage(), close: async () => {} };
  const first = await folder({ f: TEXT }, { storage });
  const [read] = await say(first, op("READ (f)"));
  await first.engine.close();
  writeFileSync(join(first.root, "f"), text);

  const { engine } = await folder({}, { storage });
  const reopened = { workspace: await engine.workspace({ name: first.workspace.name }) };
  const [byNumber] = await say(reopened, op("EDIT (f) <20>", "x"));
  const [byAnchor] = await say(reopened, op(`EDIT (f) <${anchorIn(read, "line 30")}>`, "y"));
  expect([kindOf(byNumber), kindOf(byAnchor)]).toEqual(expected);
  expect(first.read("f")).toContain("line 29\ny\nline 31");
});
