import { getEventListeners } from "node:events";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { pdf } from "../search/support.ts";
import { pageOf, site, web } from "./remote-support.ts";
import { outcome, problemOf } from "./support.ts";

const serving = (headers: Record<string, string>, body: string | Uint8Array, status = 200) =>
  site((_, response) => response.writeHead(status, headers).end(body));
const latin1 = (text: string) => Buffer.from(text, "latin1");

test("HTML is read as Markdown, with its source and its headers beside it", async () => {
  const html = "<h1>Tea</h1><script>track()</script><p>Steep <b>three</b> minutes.</p>";
  const { url, open } = await serving({ "content-type": "text/html", etag: '"7"' }, html);
  const { status, channels } = pageOf(await web().ask(`${url}/tea?cups=2`));
  expect(status).toBe(200);
  expect(Object.keys(channels)).toEqual(["body", "html", "header"]);
  expect(channels.body.mimetype).toBe("text/markdown");
  expect(channels.body.text.trim()).toBe("# Tea\n\nSteep **three** minutes.");
  expect(channels.html.text).toBe(html);
  expect(channels.header.text.split("\n")).toEqual(expect.arrayContaining([`200 ${url}/tea?cups=2`, 'etag: "7"']));
  await vi.waitFor(() => expect(open.size).toBe(0));
});

test.each([
  ["READ", "ignored", "GET", "", undefined],
  ["SEND", '{"a":"é"}', "POST", '{"a":"é"}', "application/json"],
  ["EDIT", "a=1 $& €", "PUT", "a=1 $& €", "text/plain; charset=utf-8"],
  ["EDIT", "", "PUT", "", "text/plain; charset=utf-8"],
  ["KILL", "ignored", "DELETE", "", undefined],
] as const)("%s with the body %j is a %s", async (op, body, method, sent, type) => {
  const { url, port, requests } = await site();
  pageOf(await web().ask(`${url}/a b?q=ü`, { op, body, options: { headers: { "X-Trace": "1" } } }));
  expect(requests).toMatchObject([
    { method, path: "/a%20b?q=%C3%BC", body: sent, headers: { "x-trace": "1", host: `site.test:${port}` } },
  ]);
  expect(requests[0].headers["content-type"]).toBe(type);
});

test("preparing says what will be sent and to whom, and sends nothing", async () => {
  const { url, port, seen } = await site();
  const options = { headers: { "Content-Type": "text/csv" } };
  const write = unwrap(web().http.prepare({ op: "EDIT", url: `${url}/x`, body: "a,b", options }));
  expect(write.description).toBe(`PUT ${url}/x\ncontent-type: text/csv\n\na,b`);
  const read = unwrap(web().http.prepare({ op: "READ", url: `HTTP://SITE.test:${port}`, body: "", options: {} }));
  expect(read.host).toBe(`site.test:${port}`);
  expect(seen.connections).toBe(0);
});

test.each([
  ["http://me:hunter2@site.test/", {}, "400 credentials-in-url"],
  ["ws://hunter2@site.test/", {}, "400 credentials-in-url"],
  ["http://me:hunter2@site.test:port/", {}, "400 invalid-url"],
  ["http://", {}, "400 invalid-url"],
  ["http://site.test/", { header: {} }, "400 invalid-option"],
  ["http://site.test/", { headers: "hunter2" }, "400 invalid-option"],
  ["http://site.test/", { headers: { a: 1 } }, "400 invalid-option"],
  ["http://site.test/", { headers: { a: "hunter2\r\nb: 1" } }, "400 invalid-option"],
  ["http://site.test/", { headers: { "a\nb": "1" } }, "400 invalid-option"],
  ["http://site.test/", { headers: { Host: "other.test" } }, "400 invalid-option"],
  ["http://site.test/", { headers: { "X-HTTP-Method-Override": "DELETE" } }, "400 invalid-option"],
])("%s with %j is refused before anything is sent", (url, options, expected) => {
  const result = web()[url.startsWith("ws") ? "socket" : "http"].prepare({ op: "READ", url, body: "", options });
  expect(outcome(result)).toBe(expected);
  expect(JSON.stringify(result)).not.toContain("hunter2");
});

test.each([
  ["UTF-8 with a mark", "text/plain", "", "\uFEFFnaïve €", "naïve €"],
  ["windows-1252", "text/plain; charset=ISO-8859-1", "", latin1("caf\xE9 \x80 \x93"), "café € “"],
  ["Shift JIS", 'text/plain; charset="shift_jis"', "", latin1("\x93\xFA"), "日"],
  ["UTF-16", "text/plain; charset=utf-16le", "", Buffer.from("né", "utf16le"), "né"],
  ["a charset in a meta tag", "text/html", "", latin1('<meta charset="latin1"><p>caf\xE9'), "café"],
  ["a header over a meta tag", "text/html; charset=utf-8", "", '<meta charset="latin1"><p>café', "café"],
  ["gzip", "text/plain", "gzip", gzipSync("zipped"), "zipped"],
  ["deflate", "text/plain", "deflate", deflateSync("zipped"), "zipped"],
  ["brotli", "text/plain", "br", brotliCompressSync("zipped"), "zipped"],
  ["a PDF", "application/pdf", "", pdf("First page"), "First page"],
])("%s is read as text", async (_, type, coding, body, expected) => {
  const { url } = await serving({ "content-type": type, ...(coding && { "content-encoding": coding }) }, body);
  expect(pageOf(await web().ask(url)).channels.body.text.trimEnd()).toBe(expected);
});

test.each([
  ["application/vnd.api+json; charset=utf-8", "/", "application/json"],
  ["application/atom+xml", "/", "application/xml"],
  ["image/svg+xml", "/", "image/svg+xml"],
  ["application/octet-stream", "/data.yaml", "application/yaml"],
])("%s at %s is matched as %s", async (type, path, expected) => {
  const { url } = await serving({ "content-type": type }, "1");
  expect(pageOf(await web().ask(url + path)).channels.body).toEqual({ mimetype: expected, text: "1" });
});

test.each([
  ["an image", { "content-type": "image/png" }, "PNG", "415 unreadable-type"],
  ["an archive", { "content-type": "application/zip" }, "PK\x03\x04\0\0", "415 unreadable-type"],
  ["binary with no type", {}, "\0\x01", "415 unreadable-type"],
  ["an unknown charset", { "content-type": "text/plain; charset=runes" }, "a", "415 unreadable-type"],
  ["a broken PDF", { "content-type": "application/pdf" }, "%PDF-1.4", "422 unparsable-source"],
  ["an unknown compression", { "content-encoding": "squash" }, "a", "502 transport-failed"],
  ["damaged gzip", { "content-encoding": "gzip" }, "not gzip at all", "502 transport-failed"],
  ["half a gzip", { "content-encoding": "gzip" }, gzipSync("abc".repeat(99)).subarray(0, 16), "502 transport-failed"],
  ["one byte too many", {}, "x".repeat(100_001), "413 remote-too-large"],
  ["a promise of too much", { "content-length": "900000000" }, "x", "413 remote-too-large"],
  ["gzip that grows too large", { "content-encoding": "gzip" }, gzipSync("x".repeat(2e7)), "413 remote-too-large"],
  ["exactly the limit", {}, "x".repeat(100_000), "ok"],
])("%s", async (_, headers, body, expected) => {
  expect(outcome(await web().ask((await serving(headers, body)).url))).toBe(expected);
});

test("an answer with no content is an empty page", async () => {
  const { url } = await serving({ "content-encoding": "gzip" }, "", 204);
  expect(pageOf(await web().ask(url, { op: "KILL" }))).toMatchObject({ status: 204, channels: { body: { text: "" } } });
});

test("an error keeps its status, the start of its words and its advice", async () => {
  const html = `<style>p{}</style><p>Slow\ndown.</p><p>${"x".repeat(200_000)}</p>`;
  const { url, port } = await serving({ "content-type": "text/html", "retry-after": "120" }, html, 429);
  const problem = problemOf(await web().ask(url));
  expect(problem).toMatchObject({ status: 429, recovery: expect.stringContaining("120") });
  expect(problem.detail).toMatch(new RegExp(`^site.test:${port} answered 429: Slow down. x{400,500}…$`));
});

test("a server that is gone, a name with no address and a cut body are each a 502 with the cause", async () => {
  const gone = await site();
  await new Promise((resolve) => gone.server.close(resolve));
  const cut = await site((_, response) =>
    response.writeHead(200, { "content-length": 9 }).write("a", () => cut.drop()),
  );
  const results = [
    await web().ask(gone.url),
    await web({ resolver: async () => [] }).ask(gone.url),
    await web().ask(cut.url),
  ];
  expect(results.map(problemOf)).toMatchObject([
    { status: 502, detail: expect.stringContaining("refused the connection") },
    { status: 502, detail: expect.stringContaining("has no address") },
    { status: 502, detail: expect.stringContaining("closed the connection early") },
  ]);
});

test("a write whose connection is reset is not sent again", async () => {
  const { url, requests, drop } = await site(({ method }, response) => (method === "GET" ? response.end() : drop()));
  const { ask } = web();
  await ask(url);
  expect(outcome(await ask(url, { op: "SEND", body: "once" }))).toBe("502 transport-failed");
  expect(requests.map(({ method }) => method)).toEqual(["GET", "POST"]);
});

test.each(["headers", "body", "trickle"])("a server that stalls (%s) is a 504 and is hung up on", async (stall) => {
  const { url, open } = await site((_, response) => {
    if (stall !== "headers") response.write("a");
    const drip = stall === "trickle" ? setInterval(() => response.write("a"), 5) : undefined;
    response.on("close", () => clearInterval(drip));
  });
  expect(outcome(await web({ silenceMs: 60 }).ask(url))).toBe("504 remote-timeout");
  await vi.waitFor(() => expect(open.size).toBe(0));
});

test("a lookup that hangs is a 504, and its late answer is not dialled", async () => {
  const { url, seen } = await site();
  let answer = (_: string[]) => {};
  const resolver = () => new Promise<string[]>((resolve) => (answer = resolve));
  expect(outcome(await web({ silenceMs: 20, resolver }).ask(url))).toBe("504 remote-timeout");
  answer(["127.0.0.1"]);
  await web().ask(url);
  expect(seen.connections).toBe(1);
});

test("cancelling hangs up, and a finished request leaves nothing on its signal", async () => {
  const stopper = new AbortController();
  const { url, open } = await site(({ path }, response) => (path === "/" ? response.end() : stopper.abort()));
  pageOf(await web().ask(url, { signal: stopper.signal }));
  expect(getEventListeners(stopper.signal, "abort")).toEqual([]);
  expect(outcome(await web().ask(`${url}/slow`, { signal: stopper.signal }))).toBe("499 cancelled");
  await vi.waitFor(() => expect(open.size).toBe(0));
});
