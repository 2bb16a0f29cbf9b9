import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import * as v from "valibot";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineTool, hostTools, type Tool } from "../../src/adapters/tools/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import type { Executor } from "../../src/core/ports/executor.ts";
import { scratch } from "../support/scratch.ts";
import { call, prepare, problemOf } from "./tool-support.ts";

const workerUrl = new URL("../../dist/tool-worker.js", import.meta.url);
const ANY = { description: "Does something.", input: v.any() };

async function open(tool: object) {
  const tools = unwrap(await hostTools({ probe: { ...ANY, ...tool } as Tool }, { workerUrl }));
  onTestFinished(tools.close);
  return Object.assign(tools.executors[0] as Executor, { close: tools.close });
}

const inWorker = (source: string, rest = {}) =>
  open({ worker: pathToFileURL(`${scratch({ "tool.mjs": source })}/tool.mjs`), ...rest });

describe("a tool", () => {
  const sum = defineTool({
    description: "Adds numbers.\nAny amount of them.",
    input: v.strictObject({ terms: v.array(v.number()), start: v.optional(v.number(), 100) }),
    run: ({ terms, start }) => ({ sum: terms.reduce((total, term) => total + term, start) }),
  });

  test("is described by its own words and schema", async () => {
    const executor = await open({ ...sum, traits: ["web"] });
    expect(executor).toMatchObject({ name: "probe", summary: "Adds numbers.", traits: ["web"], takesJson: true });
    expect(executor.document(() => true)).toMatch(/Any amount of them\..*```probe\n.*"required":\["terms"\]/s);
  });

  test("gets its schema's output, and shows a reviewer the value that counts", async () => {
    const executor = await open(sum);
    const body = '{"terms": [9],\n "terms": [1, 2]}';
    expect(unwrap(await prepare(executor, body))).toMatchObject({ effect: "host", command: 'probe {"terms":[1,2]}' });
    expect(JSON.parse((await call(executor, body)).text)).toEqual({ sum: 103 });
  });

  test("takes any Standard Schema, and an empty body as {}", async () => {
    const validate = async (value: unknown) => ({ value: [value] });
    const input = Object.assign(() => {}, { "~standard": { version: 1, vendor: "own", validate } });
    const executor = await open({ input, effect: "pure", run: JSON.stringify });
    expect(unwrap(await prepare(executor, " \n")).effect).toBe("pure");
    expect(await call(executor, " \n")).toEqual({ text: "[{}]" });
  });

  test.each([
    ["a wrong type", { terms: [1, "2"] }, {}, /terms\.1: .*Expected number/],
    ["an unknown key", { terms: [], more: 1 }, {}, /more: /],
    ["broken JSON", "{terms: []}", {}, /cannot be read as JSON/],
    ["a target", { terms: [] }, { target: "a.txt" }, /takes no target/],
    ["an option", { terms: [] }, { options: { cwd: "." } }, /no option "cwd"/],
  ])("refuses %s before review", async (_name, input, extras, detail) => {
    const run = vi.fn();
    const problem = problemOf(await prepare(await open({ ...sum, run }), input, extras));
    expect(problem).toMatchObject({ status: 400, detail: expect.stringMatching(detail), recovery: expect.any(String) });
    expect(run).not.toHaveBeenCalled();
  });

  test.each([
    ["throws", () => JSON.parse("{"), 500],
    ["hangs", () => new Promise(() => {}), 504],
  ])("fails one call when its schema %s", async (_name, validate, status) => {
    const executor = await open({ input: { "~standard": { validate } }, timeoutMs: 20, run: vi.fn() });
    expect(problemOf(await prepare(executor))).toMatchObject({ status, detail: expect.stringContaining("schema") });
  });

  test("that hangs meets a time limit that it never set, and is told", async () => {
    let signal: AbortSignal | undefined;
    const executor = await open({
      run: (_input, context) => {
        ({ signal } = context);
        return new Promise(() => {});
      },
    });
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const running = call(executor);
    await vi.advanceTimersByTimeAsync(59_000);
    expect(signal?.aborted).toBe(false);
    await vi.advanceTimersByTimeAsync(1000);
    expect((await running).problem).toMatchObject({ status: 504, detail: "probe did not finish within 60000 ms." });
    expect(signal?.aborted).toBe(true);
  });

  test("that was stopped before it began does not run", async () => {
    const run = vi.fn();
    expect((await call(await open({ run }), {}, { signal: AbortSignal.abort() })).problem?.status).toBe(499);
    expect(run).not.toHaveBeenCalled();
  });
});

const GOOD: [source: string, text: string][] = [
  ['return "naïve\\n{"', "naïve\n{"],
  ["return undefined", ""],
  ["return null", "null"],
  ["return [0, false]", "[\n 0,\n false\n]"],
  ["return { at: new Date(0), method() {} }", '{\n "at": "1970-01-01T00:00:00.000Z"\n}'],
];

const BAD: [source: string, detail: RegExp][] = [
  ['throw new Error("no\\nstock", { cause: new Error("closed") })', /^probe failed: no stock \(closed\)$/],
  ['throw "plain"', /failed: plain/],
  ["throw { code: 7 }", /failed: \{"code":7\}/],
  ["throw { get message() { throw 1 } }", /gave no reason/],
  ['throw new Error("x".repeat(1e6))', /^probe failed: x{400}…$/],
  ["const a = {}; a.a = a; return a", /circular|cyclic/],
  ["return { id: 1n }", /BigInt at "id"/],
  ["return { rows: new Map() }", /Map at "rows"/],
  ["return () => {}", /Function/],
  ['return { get a() { throw new Error("getter") } }', /getter/],
  ['return "x".repeat(2 ** 23 + 1)', /longer than/],
  ['let a = "x".repeat(999); for (let i = 0; i < 60; i++) a = [a, a]; return a', /longer than/],
];

describe.each(["this thread", "a worker"])("on %s", (place) => {
  const sources = [...GOOD, ...BAD].map(([source]) => source);
  const run = `async (index) => [${sources.map((source) => `() => { ${source} }`)}][index]()`;

  test("each result or fault costs at most its own call", async () => {
    const executor = await (place === "a worker"
      ? inWorker(`export default ${run}`)
      : open({ run: new Function(`return ${run}`)() }));
    for (const [source, detail] of BAD) {
      const problem = expect.objectContaining({ status: 500, detail: expect.stringMatching(detail) });
      expect(await call(executor, sources.indexOf(source)), source).toEqual({ text: "", problem });
    }
    for (const [source, text] of GOOD) expect(await call(executor, sources.indexOf(source)), source).toEqual({ text });
  });
});

describe("a worker tool", () => {
  const THREAD = 'import { threadId } from "node:worker_threads";';

  test("keeps its thread between calls, and takes another for a call at the same time", async () => {
    const executor = await inWorker(`${THREAD} export default () => threadId`);
    const first = await call(executor);
    expect(await call(executor)).toEqual(first);
    const together = await Promise.all([call(executor), call(executor)]);
    expect(together[0]).toEqual(first);
    expect(together[1]).toEqual({ text: expect.stringMatching(/^\d+$/) });
    expect(together[1]).not.toEqual(first);
  });

  test.each([
    ["exits", "process.exit(3)", /exited with 3/],
    ["throws from a timer", 'setTimeout(() => { throw new Error("late") })', /late/],
    ["leaves a rejection unhandled", 'Promise.reject(new Error("stray"))', /stray/],
  ])("that %s fails one call", async (_name, source, detail) => {
    const executor = await inWorker(`import process from "node:process";
      export default (bad) => bad ? new Promise(() => { ${source} }) : "fine"`);
    expect((await call(executor, true)).problem).toMatchObject({ status: 500, detail: expect.stringMatching(detail) });
    expect(await call(executor, false)).toEqual({ text: "fine" });
  });

  test("that spins is stopped at its limit", async () => {
    const path = `${scratch()}/beats`;
    const executor = await inWorker(
      `import { appendFileSync } from "node:fs";
      export default (path) => { for (let i = 0; path; i++) if (i % 1e6 === 0) appendFileSync(path, "."); return "fine" }`,
      { timeoutMs: 400 },
    );
    await vi.waitUntil(async () => (await call(executor, false)).text, { timeout: 20_000 });
    expect((await call(executor, JSON.stringify(path))).problem?.status).toBe(504);
    const isStill = async () => {
      const { length } = readFileSync(path);
      await sleep(150);
      return readFileSync(path).length === length;
    };
    await vi.waitUntil(isStill, { timeout: 20_000, interval: 1 });
    await vi.waitUntil(async () => (await call(executor, false)).text === "fine", { timeout: 20_000 });
  });

  test("is told when it is stopped", async () => {
    const folder = scratch();
    const executor = await inWorker(`import { writeFileSync } from "node:fs";
      export default ({ folder }, { signal }) => new Promise((resolve) => {
        signal.onabort = () => resolve(writeFileSync(folder + "/tidied", ""));
        writeFileSync(folder + "/begun", "");
      })`);
    const controller = new AbortController();
    const running = call(executor, { folder }, controller);
    await vi.waitUntil(() => existsSync(`${folder}/begun`), { timeout: 20_000, interval: 5 });
    controller.abort();
    expect((await running).problem?.status).toBe(499);
    await vi.waitUntil(() => existsSync(`${folder}/tidied`), { timeout: 20_000, interval: 5 });
  });

  test("ends with the engine", async () => {
    const executor = await inWorker("export default () => new Promise(() => {})");
    const running = call(executor);
    await sleep(20);
    await executor.close();
    expect((await running).problem).toBeDefined();
    expect((await call(executor)).problem?.status).toBe(499);
  });

  test.each([
    ["export const run = 1", /default export is not a function/],
    ['import "./absent.mjs"', /absent\.mjs/],
    ['throw new Error("no key")', /no key/],
  ])("whose module is `%s` says so, with no host path", async (source, detail) => {
    const { problem } = await call(await inWorker(source));
    expect(problem?.detail).toMatch(detail);
    expect(problem?.detail).not.toContain("fenceline-");
  });

  test("whose input cannot be copied to a thread fails that call", async () => {
    const input = v.pipe(
      v.boolean(),
      v.transform((bad) => (bad ? () => {} : "fine")),
    );
    const executor = await inWorker("export default (input) => input", { input });
    expect((await call(executor, true)).problem?.detail).toMatch(/clone/i);
    expect(await call(executor, false)).toEqual({ text: "fine" });
  });
});

const fine = { ...ANY, run() {} };

test.each<[unknown, RegExp]>([
  [[fine], /not an object/],
  [{ "two words": fine }, /name that cannot be used/],
  [{ "9lives": fine }, /name that cannot be used/],
  [{ READ: fine }, /name that the engine uses/],
  [{ Sh: fine }, /name that the engine uses/],
  [{ worker: fine }, /name that the engine uses/],
  [{ get_user: fine, "Get-User": fine }, /share the address get-user:/],
  [{ a: () => {} }, /"a" is not an object/],
  [{ a: { ...fine, description: undefined } }, /has no description/],
  [{ a: { ...fine, input: { type: "object" } } }, /input to be a Standard Schema/],
  [{ a: { ...fine, effect: "write" } }, /effect to be host, read or pure/],
  [{ a: { ...fine, timeoutMs: 0 } }, /timeoutMs to be a positive/],
  [{ a: { ...fine, execute() {} } }, /unknown field, execute/],
  [{ a: ANY }, /either run or worker/],
  [{ a: { ...fine, worker: workerUrl } }, /either run or worker/],
  [{ a: { ...ANY, worker: "./tool.mjs" } }, /relative worker/],
  [{ a: { ...ANY, worker: new URL("absent.mjs", workerUrl) } }, /does not exist/],
])("bad definition %# is refused by name", async (tools, detail) => {
  const problem = problemOf(await hostTools(tools as Record<string, Tool>, { workerUrl }));
  expect(problem).toMatchObject({ status: 400, detail: expect.stringMatching(detail), recovery: expect.any(String) });
});
