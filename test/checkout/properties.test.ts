import { chmodSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { op } from "../support/harness.ts";
import { writeTree } from "../support/scratch.ts";
import { folder, numberedLines, range, say, snapshot, statuses } from "./support.ts";

const SEED = 20_270_104;
const word = (minLength: number) =>
  fc.string({ unit: fc.constantFrom("a", "b", " ", "é", "😀", "$&"), minLength, maxLength: 4 });
const body = fc.array(word(1), { minLength: 1, maxLength: 3 }).filter((lines) => lines.join("").trim() !== "");

/** What is done to one line. `columns` are two places in it, taken modulo its length. */
const action = fc.oneof(
  fc.record({ kind: fc.constantFrom("keep", "delete") }),
  fc.record({ kind: fc.constantFrom("replace", "insert"), body }),
  fc.record({ kind: fc.constant("columns"), body, columns: fc.tuple(fc.nat(9), fc.nat(9)) }),
);

const sample = fc
  .constantFrom(["\n"], ["\r\n"], ["\n", "\r\n"])
  .chain((endings) =>
    fc.record({
      bom: fc.constantFrom("", "\uFEFF"),
      terminated: fc.boolean(),
      lines: fc.array(fc.record({ text: word(0), ending: fc.constantFrom(...endings), action }), {
        minLength: 2,
        maxLength: 8,
      }),
      appended: fc.option(body),
    }),
  )
  .filter(({ terminated, lines }) => terminated || lines.at(-1)?.text !== "");

/** The text before, the edits, and the text after, worked out a line at a time with no offsets. */
function modelOf({ bom, terminated, lines, appended }) {
  const edits: [scope: string, body?: string][] = [];
  let [before, after, usual] = ["", "", ""];
  for (const [index, { text, ending: own, action }] of lines.entries()) {
    const [number, ending] = [index + 1, terminated || index < lines.length - 1 ? own : ""];
    usual = ending || usual;
    const [written, landed] = [action.body?.join("\n"), action.body?.join(usual)];
    const characters = [...text];
    const [from, to] = (action.columns ?? []).map((at) => at % (characters.length + 1)).sort();
    const kind = action.kind === "columns" && to === 0 ? "insert" : action.kind;
    const outcomes = {
      keep: [undefined, text + ending],
      delete: [`<${number}>`, ""],
      replace: [`<${number}>`, landed + ending],
      insert: [`<${number},1,${number},1>`, landed + usual + text + ending],
      columns: [
        `<${number},${from + 1},${number},${to + 1}>`,
        characters.slice(0, from).join("") + landed + characters.slice(to).join("") + ending,
      ],
    };
    const [scope, result] = outcomes[kind];
    // At the very end of an unterminated text, this would be a second insertion at the point of the append.
    const skipped = kind === "columns" && !ending && appended && from === characters.length;
    if (scope && !skipped) edits.push([scope, written]);
    before += text + ending;
    after += skipped ? text : result;
  }
  if (appended) {
    edits.push(["<-1>", appended.join("\n")]);
    after += (after === "" || after.endsWith("\n") ? "" : usual) + appended.join(usual) + (terminated ? usual : "");
  }
  return { before: bom + before, edits, after: bom + after };
}

test("a batch of edits equals a line-by-line model, in any order and across a split", async () => {
  const { root, workspace, read } = await folder({ f: "" });
  const shuffled = sample.map(modelOf).chain((model) => {
    const { length } = model.edits;
    const order = fc.shuffledSubarray(model.edits, { minLength: length, maxLength: length });
    return fc.tuple(fc.constant(model), order, fc.nat(length));
  });
  const property = fc.asyncProperty(shuffled, fc.boolean(), async ([{ before, after }, order, at], split) => {
    writeTree(root, { f: before });
    const edits = order.map(([scope, body]) => op(`EDIT (f) ${scope}`, body));
    // A command splits a batch even if it is refused, and this one starts no process.
    if (split) edits.splice(at, 0, op('sh [{"unknown":true}]', "true"));
    const rows = await workspace.do(edits.join("") + op("NOTE", "end"));
    expect(rows.filter(({ op, problem }) => op === "EDIT" && problem)).toEqual([]);
    expect(read("f")).toBe(after);
  });
  await fc.assert(property, { seed: SEED, numRuns: 200 });
});

const path = fc.constantFrom("lf", "crlf", "binary", "latin", "d/x", "d", "n", "n/y");
const scope = fc.constantFrom("", "<1>", "<0>", "<-1>", "<1,-1>", "<2,3>", "<1,2,2,1>");
const write = fc.oneof(
  fc.tuple(path, scope, body).map(([at, scope, lines]) => op(`EDIT (${at}) ${scope}`, lines.join("\n"))),
  fc.tuple(fc.constantFrom("/a/", "/^./", "/$/"), word(1)).map(([pattern, text]) => op(`EDIT (**) ${pattern}`, text)),
  fc.tuple(path, scope).map(([at, scope]) => op(`KILL (${at}) ${scope}`)),
  fc.tuple(fc.constantFrom("COPY", "MOVE"), path, path).map(([verb, from, to]) => op(`${verb} (${from}) (${to})`)),
  fc.tuple(path, scope, path, scope).map(([from, taken, to, put]) => op(`MOVE (${from}) ${taken} (${to}) ${put}`)),
);

test("undo after any writes restores every byte and mode", async () => {
  const { root, workspace } = await folder({
    lf: "a\nb\nc\n",
    crlf: "\uFEFF😀a\r\nb\nc",
    binary: new Uint8Array([0, 1, 255]),
    latin: new Uint8Array([97, 233, 10]),
    "d/x": "a\n",
  });
  chmodSync(join(root, "lf"), 0o755);
  const before = snapshot(root);
  let restored = 0;
  const property = fc.asyncProperty(fc.array(write, { minLength: 4, maxLength: 16, size: "max" }), async (writes) => {
    await workspace.do(writes.join(""));
    const report = await workspace.undo();
    restored += report.restored.length;
    expect([report.skipped, snapshot(root)]).toEqual([[], before]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 80, endOnFailure: true });
  expect(restored).toBeGreaterThan(80);
});

test("whatever else changes, a number edits the line that the model takes it for, or nothing", async () => {
  const step = fc.record({ by: fc.constantFrom("model", "model", "other", "reader"), at: fc.nat(99), adds: fc.nat(3) });
  const seen = new Set<number>();
  const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 8 }), async (steps) => {
    const setup = await folder({ f: numberedLines(30) });
    const actual = () => setup.read("f").split("\n");
    await say(setup, op("READ (f)"));
    let believed = actual();
    for (const [index, { by, at, adds }] of steps.entries()) {
      const line = 1 + (at % (Math.min(believed.length, actual().length) - 1));
      const added = range(1, adds).map((n) => `${by} ${index}.${n}`);
      const [before, edit] = [actual(), op(`EDIT (f) <${line}>`, added.join("\n"))];
      if (by === "other") await setup.workspace.do(edit);
      const [status] = by === "model" ? statuses(await say(setup, edit)) : [];
      if (status) seen.add(status);
      if (status === 200) {
        expect(before[line - 1]).toBe(believed[line - 1]);
        believed.splice(line - 1, 1, ...added);
      } else if (by !== "other") {
        expect(status === 409 && before.slice(0, line).join() === believed.slice(0, line).join()).toBe(false);
        await say(setup, op("READ (f)"));
        believed = actual();
      }
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 15 });
  expect([...seen].sort()).toEqual([200, 409]);
});
