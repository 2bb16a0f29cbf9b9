// biome-ignore-all lint/suspicious/noTemplateCurlyInString: definitions name variables in this form
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import {
  createMcpHandler,
  fromJsonSchema,
  inputRequired,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { guardedFetch } from "../../src/adapters/web/index.ts";
import { ok } from "../../src/core/contracts/result.ts";
import { attach, fromHere, server } from "./mcp-support.ts";
import { bodyAt, problemOf } from "./tool-support.ts";

const said = (text: string) => ({ content: [{ type: "text" as const, text }] });
const ANY = { inputSchema: fromJsonSchema({ type: "object" }) };

function shop(cut: () => void) {
  const mcp = new McpServer({ name: "shop", version: "1" });
  mcp.registerTool("echo", ANY, (input) => said(JSON.stringify(input)));
  mcp.registerTool("ask", ANY, (_input, { mcpReq }) => {
    if (mcpReq.inputResponses) return said(JSON.stringify(mcpReq.inputResponses.size));
    const requestedSchema = { type: "object", properties: { size: { type: "number" } } } as const;
    return inputRequired({ inputRequests: { size: inputRequired.elicit({ message: "Size?", requestedSchema }) } });
  });
  mcp.registerTool("cut", ANY, async (_input, { mcpReq }) => {
    const { progressToken } = mcpReq._meta;
    await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 1 } });
    await sleep(30);
    cut();
    return new Promise(() => {});
  });
  mcp.registerResource("stock", "shop://stock", { mimeType: "text/csv" }, ({ href }) => ({
    contents: [{ uri: href, mimeType: "text/csv; charset=utf-8", text: "pens,3" }],
  }));
  return mcp;
}

type Era = "sessions" | "stateless";
type Intercept = (body: string, response: ServerResponse) => unknown;

async function handlerFor(era: Era, cut: () => void) {
  if (era === "stateless") return createMcpHandler(() => shop(cut), { legacy: "reject" }).fetch;
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
  await shop(cut).connect(transport);
  return (request: Request) => transport.handleRequest(request);
}

/** A server on loopback. A request for which `intercept` gives anything true goes no further. */
async function listen(era: Era, intercept: Intercept = () => false) {
  const seen: { method?: string; authorization?: string; body: string }[] = [];
  const open = new Set<ServerResponse>();
  const cut = () => {
    for (const response of open) response.socket?.destroy();
  };
  const handle = await handlerFor(era, cut);
  const http = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const body = await text(incoming);
    seen.push({ method, authorization: headers.authorization, body });
    open.add(response);
    if (intercept(body, response)) return;
    const answer = await handle(new Request(url, { method, headers: headers as never, body: body || undefined }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    cut();
    http.close();
  });
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
  return { url, seen, calls: () => seen.filter(({ body }) => body.includes('"tools/call"')).length };
}

const onCall =
  (act: (response: ServerResponse) => unknown): Intercept =>
  (body, response) =>
    body.includes('"bad":true') && [act(response)];

describe.each(["sessions", "stateless"] as const)("a server with %s", (era) => {
  test("takes calls, reads and questions, each with the definition's headers", async () => {
    const { url, seen } = await listen(era);
    const headers = { Authorization: "Bearer ${KEY}" };
    const remote = await server({ type: "http", url, headers }, { env: { KEY: "from-the-host" } });
    expect(await remote.call("echo", { a: "naïve" })).toEqual({ text: '{"a":"naïve"}' });
    const stock = await bodyAt(remote.connector, "my-server:///resources/shop://stock");
    expect(stock).toEqual({ mimetype: "text/csv", text: "pens,3" });
    const ask = async () => ok({ status: "resolved", payload: { size: 9 } } as const);
    expect(await remote.call("ask", {}, { ask })).toEqual({ text: '{"action":"accept","content":{"size":9}}' });
    expect(remote.attachment.isAlive?.()).toBe(true);

    await remote.attachment.close?.();
    expect(seen.some(({ method }) => method === "DELETE")).toBe(era === "sessions");
    expect(new Set(seen.map(({ authorization }) => authorization))).toEqual(new Set(["Bearer from-the-host"]));
  });

  test("that breaks off its answer fails that call at once", async () => {
    const { url, calls } = await listen(era);
    const remote = await server({ url });
    const detail = "My_Server closed the connection before it answered.";
    expect((await remote.call("cut")).problem).toMatchObject({ status: 502, detail });
    expect([remote.attachment.isAlive?.(), calls()]).toEqual([false, 1]);
  });
});

test.each<[string, (response: ServerResponse) => unknown, number, boolean]>([
  ["drops the connection", (response) => response.socket?.destroy(), 502, false],
  ["has forgotten the session", (response) => response.writeHead(404).end(), 502, false],
  ["no longer takes the token", (response) => response.writeHead(401).end(), 401, false],
  ["is busy", (response) => response.writeHead(429).end(), 502, true],
  ["answers with a page", (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"), 502, true],
])("a call to a server that %s is sent once", async (_name, act, status, isAlive) => {
  const { url, calls } = await listen("sessions", onCall(act));
  const remote = await server({ url });
  expect((await remote.call("echo", { bad: true })).problem?.status).toBe(status);
  expect([remote.attachment.isAlive?.(), calls()]).toEqual([isAlive, 1]);
});

test("a server that chokes on the newer greeting gets the older", async () => {
  const choke: Intercept = (body, response) => body.includes("server/discover") && response.writeHead(500).end();
  const remote = await server({ serverUrl: (await listen("sessions", choke)).url });
  expect(await remote.call("echo")).toEqual({ text: "{}" });
});

test("a command that takes only the newer greeting gets it", async () => {
  const source = `import { McpServer } from "@modelcontextprotocol/server";
    import { serveStdio } from "@modelcontextprotocol/server/stdio";
    serveStdio(() => {
      const mcp = new McpServer({ name: "new", version: "1" });
      mcp.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "hello" }] }));
      return mcp;
    }, { legacy: "reject" });`;
  const modern = await server({ command: "node", args: ["--input-type=module", "-e", source], cwd: fromHere(".") });
  expect(await modern.call("hello")).toEqual({ text: "hello" });
});

test.each([
  [401, 401, /token in the headers/],
  [404, 502, /streamable HTTP/],
])("a %i on connecting says what to do, and repeats no secret", async (given, status, recovery) => {
  const { url } = await listen("sessions", (_body, response) =>
    response.writeHead(given).end("no from-the-host, written-out or in-the-query"),
  );
  const headers = { "X-Key": "${KEY}", Authorization: "Bearer written-out" };
  const problem = problemOf(await attach({ url: `${url}?k=in-the-query`, headers }, { env: { KEY: "from-the-host" } }));
  expect(problem).toMatchObject({ status, recovery: expect.stringMatching(recovery) });
  expect(problem.detail).toBe(
    `My_Server answered ${given}: no \${KEY}, \${MY_SERVER_AUTHORIZATION} or \${MY_SERVER_K}`,
  );
});

test("a redirect to another origin is not followed", async () => {
  const other = await listen("sessions");
  const { url } = await listen("sessions", (_body, response) => response.writeHead(307, { location: other.url }).end());
  expect(problemOf(await attach({ url })).status).toBe(502);
  expect(other.seen).toEqual([]);
});

test("a definition that cannot be sent is refused unsent", async () => {
  const { url, seen } = await listen("sessions");
  for (const bad of [{ url: "not a URL" }, { url, headers: { A: "b\r\nC: d" } }, { url, headers: { Host: "a" } }])
    expect(problemOf(await attach(bad)).status).toBe(400);
  expect(seen).toEqual([]);
});

test("a URL that a model wrote is held to the guard", async () => {
  const { url, seen } = await listen("sessions");
  const fetch = vi.fn();
  const under = (allowPrivateNetwork: boolean) => ({
    trusted: false,
    fetch,
    guardedFetch: guardedFetch({ allowPrivateNetwork }),
  });
  expect(problemOf(await attach({ url }, under(false)))).toMatchObject({ status: 403, title: "Private network" });
  expect(problemOf(await attach({ url }, { trusted: false, fetch })).status).toBe(403);
  expect(seen).toEqual([]);
  expect(await (await server({ url }, under(true))).call("echo")).toEqual({ text: "{}" });
  expect(fetch).not.toHaveBeenCalled();
});
