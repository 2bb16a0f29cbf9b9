import { readFileSync } from "node:fs";
import { createServer } from "fenceline/server";
import { memoryStorage } from "fenceline/testing";
import { Hono } from "hono";
import { expect, test, vi } from "vitest";
import { answer, testEngine } from "../support/harness.ts";
import { eventually, gate, hosted, problem, saying, TOKEN } from "./support.ts";

const nested = (depth: number) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
const image = { type: "image", source: { type: "data", value: "", mimeType: "image/png" } };
const props = (plurnk) => saying("Go.", plurnk);

test("a request that may not be served is refused before its body is read", async () => {
  const { post } = await hosted([], { settings: { maxRequestBytes: 1000 } });
  for (const [headers, status, kind] of [
    [{ authorization: "" }, 401, "unauthenticated"],
    [{ authorization: `Bearer ${TOKEN}x` }, 401, "unauthenticated"],
    [{ authorization: TOKEN }, 401, "unauthenticated"],
    [{ authorization: "", "fenceline-caller": "%22operator%22" }, 401, "unauthenticated"],
    [{ "fenceline-caller": "%7B" }, 400, "bad-request"],
    [{ origin: "http://other.test", "content-type": "text/plain" }, 403, "foreign-origin"],
    [{ origin: "null" }, 403, "foreign-origin"],
    [{ origin: "http://localhost:81" }, 403, "foreign-origin"],
    [{ host: "other.test" }, 403, "unknown-host"],
    [{ host: "localhost.other.test" }, 403, "unknown-host"],
    [{ host: "other.test", origin: "http://other.test" }, 403, "unknown-host"],
    [{ "content-type": "text/plain" }, 415, "not-json"],
    [{ "content-length": "1001" }, 413, "body-too-large"],
  ]) {
    const pull = vi.fn();
    const body = new ReadableStream({ pull }, { highWaterMark: 0 });
    const response = await post({}, { body, duplex: "half", headers });
    expect([response.status, await response.json(), pull.mock.calls]).toEqual([status, problem(status, kind), []]);
    expect(response.headers.get("content-type")).toBe("application/problem+json");
    expect(response.headers.has("access-control-allow-origin")).toBe(false);
  }
});

test("malformed input is refused, naming the fault, and nothing is stored", async () => {
  const { post, raw, engine, model } = await hosted([], { settings: { maxRequestBytes: 5000 } });
  for (const [input, status, kind, named] of [
    [{ threadId: undefined }, 400, "bad-request", "threadId is missing"],
    [{ threadId: "x".repeat(300) }, 400, "bad-request", "threadId"],
    [{ messages: [{ id: "1", role: "king" }] }, 400, "bad-request", "messages.0.role"],
    [saying([image]), 400, "bad-request", "messages.0.content"],
    [{ resume: [{ interruptId: "prop:1", status: "done" }] }, 400, "bad-request", "resume.0.status"],
    [{ state: nested(100) }, 400, "bad-request", "nested"],
    [props({ maxTurn: 3 }), 400, "bad-request", "maxTurn is not a known field"],
    [props({ maxTurns: 0 }), 400, "bad-request", "maxTurns"],
    [props({ selector: { name: "m" } }), 400, "bad-request", "selector"],
    [props({ policy: { capabilities: { only: Array(17).fill({ tool: "t" }) } } }), 400, "bad-request", "At most 16"],
    [props({ mode: "sync", action: { kind: "ping" } }), 400, "bad-request", "at most one"],
    [props({ action: { kind: "constructor" } }), 400, "unknown-action", "constructor"],
    [props({ action: { kind: "log.read", limit: 0 } }), 400, "bad-request", "action.limit"],
    [props({ workspace: "a/b" }), 400, "bad-name", "a/b"],
    [props({ workspace: "default-1" }), 400, "bad-name", "default-"],
    [props({ workspace: "absent", mode: "sync" }), 404, "no-such-workspace", "absent"],
    [saying("x".repeat(5000)), 413, "body-too-large", "5000"],
  ]) {
    const refusal = await raw(input);
    expect(refusal).toEqual(problem(status, kind));
    expect(refusal).toMatchObject({ detail: expect.stringContaining(named), recovery: expect.any(String) });
  }
  for (const body of ["", "{", "[]", "null"])
    expect(await (await post({}, { body })).json()).toEqual(problem(400, "bad-request"));
  expect([await engine.workspaces(), model.packets]).toEqual([[], []]);
});

test("what the engine refuses is a Problem too, and opens no stream", async () => {
  const { raw } = await hosted([], { model: undefined });
  expect(await raw({})).toEqual(problem(400, "nothing-to-run"));
  expect(await raw(saying(" "))).toEqual(problem(400, "empty-prompt"));
  expect(await raw(saying("Go."))).toEqual(problem(400, "no-model"));
});

test("health and the front page need no token, and other addresses are Problems", async () => {
  const { app } = await hosted();
  const statuses = await Promise.all(["/", "/health", "/ready", "/agui", "/nothing"].map((path) => app.request(path)));
  expect(statuses.map(({ status }) => status)).toEqual([200, 200, 200, 405, 404]);
  expect(await statuses[0].text()).toContain("AG-UI");
  expect((await app.request("/health", { headers: { host: "other.test" } })).status).toBe(403);
});

test("a server whose database does not answer is alive, but not ready", async () => {
  const away = {
    ok: false,
    problem: { type: "urn:fenceline:storage-unreachable", title: "", status: 503, detail: "Away." },
  };
  const { app, raw, model } = await hosted([], { storage: { ...memoryStorage(), read: async () => away } });
  expect([(await app.request("/health")).status, (await app.request("/ready")).status]).toEqual([200, 503]);
  expect([await raw(saying("Go.")), model.packets]).toEqual([problem(503, "storage-unreachable"), []]);
});

test("the built server imports nothing of Node's", () => {
  const files = new Set([new URL("../../dist/server.js", import.meta.url).href]);
  const packages = new Set();
  for (const file of files) {
    for (const [, name] of readFileSync(new URL(file), "utf8").matchAll(
      /(?:^import |\bfrom |import\()["']([^"'\s]+)["']/gm,
    ))
      name.startsWith(".") ? files.add(new URL(name, file).href) : packages.add(name);
  }
  expect([...files].some((file) => readFileSync(new URL(file), "utf8").includes("/agui"))).toBe(true);
  expect([...packages].filter((name) => name.startsWith("node:") || name.includes("node-server"))).toEqual([]);
});

test("the operator can name more hosts and origins", async () => {
  const origin = "https://app.test";
  const { post, app } = await hosted([], { settings: { allowHosts: ["Agent.test"], allowOrigin: [origin] } });
  const ping = (headers) => post(props({ action: { kind: "ping" } }), { headers });
  for (const headers of [
    { host: "agent.test:8" },
    { host: "[::1]:8" },
    { host: "agent.test", origin: "https://agent.test" },
  ])
    expect((await ping(headers)).status).toBe(200);

  const asking = { origin, "access-control-request-method": "POST", "access-control-request-headers": "authorization" };
  const answers = [
    await app.request("/agui", { method: "OPTIONS", headers: asking }),
    await ping({ origin }),
    await ping({ origin, authorization: "" }),
  ];
  expect(answers.map(({ status, headers }) => [status, headers.get("access-control-allow-origin")])).toEqual([
    [204, origin],
    [200, origin],
    [401, origin],
  ]);
  await expect(testEngine({ settings: { allowOrigin: ["*"] } })).rejects.toThrow("allowOrigin");
});

test("a server cannot be made with no way to know its callers, and leaves its host's routes alone", async () => {
  const engine = await testEngine();
  expect(() => createServer(engine)).toThrow("Set `token`, or pass `authenticate`.");
  const host = new Hono()
    .route("/", createServer(engine, { authenticate: () => undefined }).app)
    .get("/mine", (c) => c.text("mine"));
  const headers = { host: "other.test" };
  expect(await (await host.request("/mine", { headers })).text()).toBe("mine");
  expect(await (await host.request("/agui", { method: "POST", headers })).json()).toEqual(problem(403, "unknown-host"));
});

test("runs and requests are limited, and a client that leaves gives up its place", async () => {
  const held = gate();
  const { raw, act, post, logs } = await hosted(() => held.opened.then(() => answer()), {
    settings: { maxRuns: 1, maxRequests: 2 },
  });
  await act("loop.inject", { prompt: "One." });
  expect(await raw({ ...saying("Two."), threadId: "other" })).toEqual(problem(503, "overloaded"));

  const watchers = [await post(), await post()];
  const refused = await post();
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  await watchers[0].body.cancel();
  await eventually(() => expect(logs).toContainEqual(expect.objectContaining({ ended: "hung up" })));
  held.open();
  await watchers[1].text();
  expect((await raw({ ...saying("Two."), threadId: "other" })).at(-1).result).toBe("done");
});

test("a fault's message reaches neither the client nor the log", async () => {
  const authenticate = ({ req }) => {
    throw new Error(`no such user: ${req.header("authorization")}`);
  };
  const { as, logs } = await hosted([], { server: { authenticate } });
  const refusal = await as({ authorization: "hunter2" }).raw({});
  expect(refusal).toEqual(problem(500, "server-fault"));
  expect(logs[0]).toMatchObject({
    event: "fault",
    stack: expect.arrayContaining([expect.stringContaining("guards.test")]),
  });
  expect(JSON.stringify([refusal, logs])).not.toContain("hunter2");
});
