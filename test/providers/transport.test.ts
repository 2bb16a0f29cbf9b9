import { execFile } from "node:child_process";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "tsup";
import { expect, test, vi } from "vitest";
import type { Chunks } from "../../src/adapters/net/fetch.ts";
import { nodeFetch } from "../../src/adapters/net/node-fetch.ts";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { streamOf } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { ask, failureOf, listen, part, serve } from "./support.ts";

const HELLO = streamOf("openai", { text: "Hi." }).join("");
const at = (baseUrl: string) => unwrap(models({ env: {}, fetch: nodeFetch }).resolve("m", { baseUrl }));
const get = (url: string) =>
  nodeFetch(url, { method: "GET", headers: new Headers(), signal: new AbortController().signal, redirect: "manual" });

test("one connection serves a conversation, errors included", async () => {
  const { provider, requests } = await serve("m", ["One.", { status: 500, body: "No." }, "Two.", "Three."]);
  for (let turn = 0; turn < 4; turn++) await ask(provider);
  expect(requests.map(({ port }) => port)).toEqual(Array(4).fill(expect.any(Number)));
  expect(new Set(requests.map(({ port }) => port)).size).toBe(1);
});

test.each([10, 2_000_000])("a kept socket that the server has just closed costs nothing (%d bytes)", async (size) => {
  const { provider, requests, dropConnections } = await serve("m");
  const packet = { system: part("Be brief."), log: [part("x".repeat(size))], tail: "" };
  await Promise.all([ask(provider), ask(provider)]);
  for (let turn = 0; turn < 4; turn++) {
    dropConnections();
    expect((await ask(provider, { packet })).outcome.kind).toBe("reply");
  }
  expect(requests).toHaveLength(6);
});

test.each(["m", "anthropic/m"])("%s is handed the very same bytes for a part that it has sent before", async (spec) => {
  const spy = Object.assign(vi.fn(nodeFetch), { takesChunks: true } as const);
  const { provider } = await serve(spec, undefined, { fetch: spy });
  const [system, old, added] = ["Rules.", "An old row.", "A new row."].map(part);
  await ask(provider, { packet: { system, log: [old], tail: "Tail." } });
  await ask(provider, { packet: { system, log: [old, added], tail: "Tail." } });

  const [first, second] = spy.mock.calls.map(([, { body }]) => (body as Chunks).list);
  const reused = second.filter((chunk) => first.includes(chunk));
  expect(reused.map((chunk) => Buffer.from(chunk).toString())).toEqual(["Rules.", "An old row."]);
});

test("a new connection that is reset is not tried again", async () => {
  const reset = vi.fn((request: IncomingMessage) => request.socket.destroy());
  expect(failureOf(await ask(at((await listen(reset)).url))).kind).toBe("transient");
  expect(reset).toHaveBeenCalledOnce();
});

test("a request that the server held before closing is not sent twice", async () => {
  let count = 0;
  const { url } = await listen((request, response) => {
    request.resume();
    if (count++ === 0) return response.end(HELLO);
    const later = performance.now() + 60_000;
    vi.spyOn(performance, "now").mockReturnValue(later);
    request.socket.destroy();
  });
  await ask(at(url));
  const exchange = await ask(at(url)).finally(() => vi.restoreAllMocks());
  expect([failureOf(exchange).kind, count]).toEqual(["transient", 2]);
});

test("no socket has a timeout, new or reused, whatever the server hints", async () => {
  const { url } = await listen((_, response) => response.setHeader("keep-alive", "timeout=5").end("ok"));
  for (const _ of ["new", "reused"]) {
    const body = (await get(url)).body as IncomingMessage;
    expect(body.socket.timeout ?? 0).toBe(0);
    for await (const chunk of body) expect(String(chunk)).toBe("ok");
  }
});

test("a timeout closes the connection, so that the server can stop working", async () => {
  const closed = vi.fn();
  const { url } = await listen((request, response) => {
    request.resume().socket.on("close", closed);
    response.write(": working\n\n");
  });
  await ask(at(url), { timeoutMs: 300 });
  await vi.waitFor(() => expect(closed).toHaveBeenCalled(), { timeout: 10_000 });
});

test("a process ends by itself with a socket still kept, and a custom endpoint needs no price list", async () => {
  const source = (path: string) =>
    JSON.stringify(fileURLToPath(new URL(`../../src/adapters/${path}`, import.meta.url)));
  const { server, url } = await listen((request, response) => request.resume().on("end", () => response.end(HELLO)));
  server.keepAliveTimeout = 600_000;
  const root = scratch({
    "main.ts": `
      import { nodeFetch } from ${source("net/node-fetch.ts")};
      import { models } from ${source("providers/index.ts")};
      const provider = models({ env: {}, fetch: nodeFetch }).resolve("m", { baseUrl: "${url}" }).value;
      await provider.limits();
      const packet = { system: { text: "" }, log: [], tail: "Hello." };
      const { signal } = new AbortController();
      const request = { packet, cacheKey: "k", effort: "adaptive", timeoutMs: 600_000, signal, onDelta() {} };
      console.log((await provider.generate(request)).outcome.text);`,
  });
  // The price list is left out of the bundle, so importing it would fail.
  const noExternal = [/^(?!node:|@pydantic)/];
  const options = { format: "esm", target: "node20", removeNodeProtocol: false, silent: true, config: false } as const;
  await build({
    ...options,
    entry: [join(root, "main.ts")],
    outDir: join(root, "out"),
    noExternal,
    outExtension: () => ({ js: ".mjs" }),
  });

  const flags = process.versions.deno ? ["run", "-A", "--no-npm"] : process.versions.bun ? ["--no-install"] : [];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, "out/main.mjs"], {
    cwd: root,
    timeout: 30_000,
  });
  expect(stdout).toBe("Hi.\n");
});
