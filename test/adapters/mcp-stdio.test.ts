// biome-ignore-all lint/suspicious/noTemplateCurlyInString: definitions name variables in this form
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { scratch } from "../support/scratch.ts";
import { isRunning } from "./executor-support.ts";
import { AWKWARD, attach, driven, fromHere, server } from "./mcp-support.ts";
import { bodyAt, prepare, problemOf, request } from "./tool-support.ts";

const reference = (name: string, ...args: string[]) => ({
  command: "node",
  args: [fromHere(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

function shared(definition: object) {
  const held = {} as ReturnType<typeof driven>;
  beforeAll(async () => void Object.assign(held, driven(unwrap(await attach(definition)))));
  afterAll(() => held.attachment.close?.());
  return held;
}

const about = async ({ call }: ReturnType<typeof driven>) => JSON.parse((await call("about")).text);

describe("the reference server for everything", () => {
  const everything = shared({ type: "stdio", ...reference("everything", "stdio"), read: ["echo"] });

  test("has its tools as targets, unreviewed only where the definition says so", async () => {
    const executor = everything.executor();
    expect(executor.name).toBe("My_Server");
    expect(await everything.call("get-sum", { a: 2, b: 3 })).toEqual({ text: "The sum of 2 and 3 is 5." });
    expect(unwrap(await prepare(executor, { a: 2, b: 3 }, { target: "get-sum" }))).toMatchObject({
      effect: "host",
      tool: "get-sum",
      command: 'My_Server (get-sum) {"a":2,"b":3}',
    });
    expect(unwrap(await prepare(executor, { message: "" }, { target: "echo" })).effect).toBe("read");
  });

  test.each([
    [undefined, {}, 400, /needs a tool/],
    ["absent", {}, 404, /no tool named absent/],
    ["get-sum", { a: 1 }, 400, /required property "b"/],
    ["get-sum", { a: 1, b: "2" }, 400, /b: .*Expected "number"/],
    ["get-sum", [1, 2], 400, /must be a JSON object/],
    ["get-sum", "a=1", 400, /as JSON/],
  ])("refuses (%s) %j before review", async (target, input, status, detail) => {
    const problem = problemOf(await prepare(everything.executor(), input, { target }));
    expect(problem).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  test("shows an image by its size", async () => {
    const { text } = await everything.call("get-tiny-image");
    expect(text).toMatch(/"data": "\(\d+ bytes, not shown\)",\n "mimeType": "image\/png"/);
    expect(text.length).toBeLessThan(300);
  });

  test("asks a person", async () => {
    const ask = vi.fn(async () => ok({ status: "resolved", payload: { name: "The tester" } } as const));
    expect((await everything.call("trigger-elicitation-request", {}, { ask })).text).toContain("The tester");
    expect(ask.mock.lastCall).toMatchObject([{ toolName: "My_Server", responseSchema: { required: ["name"] } }]);
  });

  test("lists and reads resources", async () => {
    const { connector } = everything;
    expect(connector.schemes).toEqual(["my-server"]);
    const listed = JSON.parse((await bodyAt(connector, "my-server:///resources")).text);
    expect(await bodyAt(connector, listed[0].address)).toEqual({
      mimetype: "text/markdown",
      text: expect.stringMatching(/^#/),
    });
    const templates = listed.flatMap(({ template }) => template?.replace("{resourceId}", "7") ?? []);
    expect(templates).toHaveLength(2);
    for (const address of templates) expect((await bodyAt(connector, address)).text).toMatch(/^Resource 7/);
  });

  test("lists and fills prompts", async () => {
    const listed = JSON.parse((await bodyAt(everything.connector, "my-server:///prompts")).text);
    expect(listed[0].template).toBe("my-server:///prompts/args-prompt?city={city}&state={state}");
    const { text } = await bodyAt(everything.connector, "my-server:///prompts/args-prompt?city=São%20Paulo");
    expect(text).toMatch(/^## user\n\n.*São Paulo/);
  });

  test.each([
    ["resources/demo://absent", "READ", 404],
    ["prompts/absent", "READ", 404],
    ["prompts/args-prompt", "READ", 400],
    ["tools", "READ", 400],
    ["resources", "EDIT", 501],
  ] as const)("answers %s for %s with %i", async (path, op, status) => {
    expect(problemOf(await request(everything.connector, `my-server:///${path}`, { op })).status).toBe(status);
  });
});

test("the reference server for files writes, reads, and keeps its own words when it refuses", async () => {
  const root = scratch({ "open/a.txt": "naïve\n", "shut.txt": "" });
  const files = await server(reference("filesystem", "./open"), { root });
  expect(await files.call("read_text_file", { path: `${root}/open/a.txt` })).toEqual({ text: "naïve\n" });
  await files.call("write_file", { path: `${root}/open/b.txt`, content: "new" });
  expect(readFileSync(`${root}/open/b.txt`, "utf8")).toBe("new");
  const refused = await files.call("read_text_file", { path: `${root}/shut.txt` });
  expect(refused.text).toContain("Access denied");
  expect(refused.problem).toMatchObject({ status: 500, detail: expect.stringContaining("Access denied") });
  expect(files.attachment.isAlive?.()).toBe(true);
});

describe("an awkward server", () => {
  const awkward = shared(AWKWARD);
  const NAMES = ["about", "ask", "broken_schema", "die", "flood", "grow", "returns", "slow", "slow_schema"];

  test.each([
    ["the last cursor repeats", { CURSORS: '["b","c","c"]' }],
    ["a cursor leads back", { CURSORS: '["b","c","b"]' }],
    ["the last cursor is empty, and all is in another order", { CURSORS: '["b","c",""]', REVERSED: 1 }],
  ])("has the same document when %s", async (_name, env) => {
    const executor = (await server({ ...AWKWARD, env })).executor();
    expect(executor.tools).toEqual(NAMES);
    expect(executor.document(() => true)).toBe(awkward.executor().document(() => true));
  });

  test("is documented without what is denied", () => {
    const { document, summary } = awkward.executor();
    expect(document(() => true)).toMatch(/## slow\nDoes slow\.\nInput: \{"properties":.*Try about first/s);
    expect(document((tool) => tool !== "about") + summary).not.toContain("about");
  });

  test("offers only the listed tools", async () => {
    const executor = (await server({ ...AWKWARD, tools: ["slow"], autoApprove: ["slow"] })).executor();
    expect(executor.tools).toEqual(["slow"]);
    expect(problemOf(await prepare(executor, {}, { target: "about" })).status).toBe(404);
    expect(unwrap(await prepare(executor, {}, { target: "slow" })).effect).toBe("host");
  });

  const said = (text: string) => [{ type: "text", text }];
  const megabyte = "QUJD".repeat(2 ** 18);
  test.each<[string, object, unknown]>([
    ["nothing", { content: [] }, ""],
    ["data alone", { content: [], structuredContent: { a: 1 } }, '{\n "a": 1\n}'],
    ["data twice", { content: said('{"a":1}'), structuredContent: { a: 1 } }, '{"a":1}'],
    ["a caption and data", { content: said("One"), structuredContent: { a: "word ".repeat(9) } }, /^One\n\{.*word/s],
    ["a blob", { content: [{ type: "resource", resource: { uri: "a:b", blob: megabyte } }] }, /^.{0,200}$/s],
    ["bytes in data", { content: [], structuredContent: { a: megabyte } }, '{\n "a": "(786432 bytes, not shown)"\n}'],
  ])("can return %s", async (_name, result, text) => {
    const expected = text instanceof RegExp ? expect.stringMatching(text) : text;
    expect(await awkward.call("returns", { result })).toEqual({ text: expected });
  });

  test("fails one call with a result that is not one", async () => {
    expect((await awkward.call("returns", { result: { content: 7 } })).problem?.status).toBe(502);
    expect(awkward.attachment.isAlive?.()).toBe(true);
  });

  test.each(["broken_schema", "slow_schema"])("is left to judge the input of %s", async (tool) => {
    expect(await awkward.call(tool, { a: `${"a".repeat(40)}!` })).toEqual({ text: "reached" });
  });

  test("has every resource read by the address that is listed", async () => {
    const listed = JSON.parse((await bodyAt(awkward.connector, "my-server:///resources")).text);
    expect(listed).toHaveLength(3);
    for (const { address, name } of listed) {
      expect(address).not.toMatch(/[#()]/);
      expect((await bodyAt(awkward.connector, address)).text).toBe(name);
    }
    expect((await bodyAt(awkward.connector, "my-server:///prompts")).text).toBe("[]");
  });

  test("is told when a question is dismissed or cannot be put", async () => {
    const ask = async () => ok({ status: "cancelled" } as const);
    expect(await awkward.call("ask", {}, { ask })).toEqual({ text: '{"action":"cancel"}' });
    expect((await awkward.call("ask")).text).toMatch(/nobody could be asked: Who\?\]\n\{"action":"cancel"\}/);
  });

  test("can gain a tool", async () => {
    const growing = await server(AWKWARD);
    await growing.call("grow");
    await vi.waitUntil(() => growing.executor().tools?.includes("grown"), { timeout: 20_000, interval: 5 });
    expect(await growing.call("grown")).toEqual({ text: "new" });
  });
});

describe("time", () => {
  test("progress and a person's slowness keep a call alive, through a megabyte of stderr", async () => {
    const slow = await server({ ...AWKWARD, timeoutMs: 600 });
    expect(await slow.call("slow", { steps: 16, stepMs: 50 })).toEqual({ text: "finished" });
    const ask = () => sleep(700, ok({ status: "resolved", payload: { name: "x" } } as const));
    expect(await slow.call("ask", {}, { ask })).toEqual({ text: '{"action":"accept","content":{"name":"x"}}' });
  });

  test.each([
    ["silence", { timeoutMs: 50 }, () => undefined, 504],
    ["a stop", {}, () => AbortSignal.timeout(300), 499],
  ])("%s ends a call, which is withdrawn and never sent again", async (_name, limit, signal, status) => {
    const RECORD = `${scratch()}/methods`;
    const slow = await server({ ...AWKWARD, ...limit, env: { RECORD } });
    const { problem } = await slow.call("slow", { steps: 1, stepMs: 60_000, quiet: true }, { signal: signal() });
    expect(problem?.status).toBe(status);
    await vi.waitUntil(() => readFileSync(RECORD).includes("notifications/cancelled"), { timeout: 20_000 });
    expect(readFileSync(RECORD, "utf8").match(/tools\/call/g)).toHaveLength(1);
    expect(slow.attachment.isAlive?.()).toBe(true);
  });

  test.each([
    ["its limit", { startTimeoutMs: 200 }, () => undefined, 504],
    ["a stop", {}, () => AbortSignal.timeout(200), 499],
  ])("a command that never answers is ended by %s", async (_name, limit, signal, status) => {
    const root = scratch();
    const mute = { command: "sh", args: ["-c", "echo $$ > pid; exec sleep 60"], cwd: ".", ...limit };
    expect(problemOf(await attach(mute, { root, signal: signal() })).status).toBe(status);
    expect(isRunning(Number(readFileSync(`${root}/pid`, "utf8")))).toBe(false);
  });
});

describe("the process", () => {
  const WRAPPED = { command: "sh", args: ["-c", 'node "$0"; sleep 60', ...AWKWARD.args], env: { STUBBORN: "1" } };

  test("is gone with its wrapper on close, though it ignores its input and SIGTERM", async () => {
    const wrapped = await server(WRAPPED);
    const { pid, parent } = await about(wrapped);
    expect(parent).not.toBe(process.pid);
    await wrapped.attachment.close?.();
    expect([pid, parent].map(isRunning)).toEqual([false, false]);
    expect(wrapped.attachment.isAlive?.()).toBe(false);
  });

  test("that dies fails its calls with its last words, and no secret", async () => {
    const env = { TOKEN: "${KEY}", WRITTEN: "written-out" };
    const dying = await server({ ...AWKWARD, env }, { env: { KEY: "from-the-host" } });
    const waiting = dying.call("ask", {}, { ask: () => new Promise(() => {}) });
    const { problem } = await dying.call("die", { words: "from-the-host written-out refused" });
    const detail = "My_Server exited with 7. Its stderr ends: Error: ${KEY} ${WRITTEN} refused";
    expect(problem).toMatchObject({ status: 502, detail });
    expect((await waiting).problem).toEqual(problem);
    expect(dying.attachment.isAlive?.()).toBe(false);
    expect((await dying.call("about")).problem).toEqual(problem);
  });

  test("that sends too much is stopped", async () => {
    const flooding = await server(AWKWARD);
    expect((await flooding.call("flood")).problem?.detail).toMatch(/more than 64 MiB/);
    expect(flooding.attachment.isAlive?.()).toBe(false);
  });

  test.each([
    [{ command: "absent-program --flag" }, 502, /absent-program --flag, was not found/],
    [{ command: "sh", args: ["-c", "echo no key >&2; exit 2"] }, 502, /exited with 2\. Its stderr ends: no key$/],
    [{ ...AWKWARD, cwd: "absent" }, 400, /cwd/],
    [{ ...AWKWARD, env: { A: "${UNSET}" } }, 400, /UNSET/],
    [{ ...AWKWARD, env: { A: "${input:key}" } }, 400, /only an editor/],
  ])("that cannot start says why (%#)", async (definition, status, detail) => {
    const problem = problemOf(await attach(definition, { root: scratch() }));
    expect(problem).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  test("gets the allowed variables and its own, and starts outside the checkout unless it is sent there", async () => {
    const [root, HOME] = [scratch({ "sub/a": "" }), scratch()];
    const env = { HOME, LC_ALL: "C", LC_KEY: "key", OTHER: "other" };
    const options = { root, env, envAllow: ["PATH", "LC_*"], secrets: ["LC_KEY"] };
    const seen = await about(await server({ ...AWKWARD, env: { PORT: 80, COPY: "${OTHER}" } }, options));
    expect(seen).toMatchObject({ cwd: HOME, env: { LC_ALL: "C", PORT: "80", COPY: "other" } });
    expect(Object.keys(seen.env).filter((name) => name in env)).toEqual(["LC_ALL"]);
    expect((await about(await server({ ...AWKWARD, cwd: "sub" }, options))).cwd).toBe(`${root}/sub`);
  });

  test("that a model defined is wrapped, and can neither skip review nor read variables", async () => {
    const release = vi.fn();
    const wrapCommand = async (line) => ok({ ...line, env: { ...line.env, WRAPPED: "yes" }, release });
    const untrusted = { trusted: false, wrapCommand, env: { KEY: "from-the-host" } };
    const confined = await server({ ...AWKWARD, read: ["about"] }, untrusted);
    expect((await about(confined)).env.WRAPPED).toBe("yes");
    expect(unwrap(await prepare(confined.executor(), {}, { target: "about" })).effect).toBe("host");
    await confined.attachment.close?.();
    expect(release).toHaveBeenCalledOnce();
    expect(problemOf(await attach({ ...AWKWARD, env: { A: "${KEY}" } }, untrusted)).status).toBe(403);
    expect(problemOf(await attach(AWKWARD, { trusted: false })).status).toBe(403);
    expect((await about(await server(AWKWARD, { wrapCommand }))).env.WRAPPED).toBeUndefined();
  });
});
