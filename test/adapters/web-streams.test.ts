import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { site, start, web } from "./remote-support.ts";
import { outcome, problemOf } from "./support.ts";

describe("an event stream", () => {
  async function events() {
    let response: ServerResponse;
    const server = await site((_, given) => {
      response = given.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
      response.write(": open\n\n");
    });
    return { ...server, write: (piece: string | Buffer) => response.write(piece), end: () => response.end() };
  }

  test("gives its events as they come, however long it is quiet and whatever became of its request", async () => {
    const server = await events();
    const request = new AbortController();
    const { run, output } = await start(await web({ silenceMs: 250 }).ask(server.url, { signal: request.signal }));
    request.abort();
    for (const byte of Buffer.from("data: é\r\n\r\n")) server.write(Buffer.of(byte));
    await vi.waitFor(() => expect(output.body).toBe("é\n"));
    await sleep(300);
    server.write("event: tick\ndata: a\ndata: b\n\n");
    server.end();
    expect(await run.ended).toEqual({});
    expect(output).toEqual({ body: "é\ntick: a\nb\n", header: expect.stringContaining("text/event-stream") });
  });

  test.each(["stop", "signal", "never started"])("is hung up on (%s), with no DELETE", async (how) => {
    const { url, open, requests } = await events();
    const request = new AbortController();
    const launcher = await web().ask(url, { signal: request.signal });
    if (how === "never started") request.abort();
    else {
      const { run, stopper } = await start(launcher);
      await (how === "stop" ? run.stop() : stopper.abort());
      expect((await run.ended).problem.status).toBe(499);
    }
    await vi.waitFor(() => expect(open.size).toBe(0));
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["an event with no end", 413],
    ["a cut connection", 502],
  ])("ends at %s, and keeps what came before", async (_, status) => {
    const server = await events();
    const { run, output } = await start(await web({ maxBytes: 100 }).ask(server.url));
    server.write("data: 1\n\n".repeat(50));
    await vi.waitFor(() => expect(output.body).toBe("1\n".repeat(50)));
    if (status === 413) server.write(`data: ${"x".repeat(200)}`);
    else server.drop();
    expect((await run.ended).problem.status).toBe(status);
  });
});

describe("a socket", () => {
  /** A path such as `/401` is refused with that status, and `/302?x` redirects to x. */
  async function sockets(onOpen: (socket: WebSocket) => void = () => {}) {
    const { server, port, open } = await site();
    const upgrades = new WebSocketServer({ noServer: true });
    const seen = { headers: [], closes: [] };
    server.on("upgrade", (request, connection, head) => {
      seen.headers.push(request.headers);
      const [, status, location = ""] = /^\/(\d+)\??(.*)/.exec(request.url) ?? [];
      if (status)
        return connection.end(`HTTP/1.1 ${status} No\r\nlocation: ${location}\r\ncontent-length: 3\r\n\r\nNo.`);
      if (request.url === "/mute") return;
      upgrades.handleUpgrade(request, connection, head, (socket) => {
        socket.on("message", (data) => socket.send(`echo ${data}`));
        socket.on("close", (code) => seen.closes.push(code)).on("error", () => {});
        onOpen(socket);
      });
    });
    return { url: `ws://site.test:${port}`, port, open, ...seen };
  }

  test("carries frames both ways until its input ends", async () => {
    const { url, port, headers, closes } = await sockets((socket) => {
      socket.send("hello");
      socket.send(Buffer.of(0, 1, 2));
    });
    const options = { headers: { "X-Key": "k", "Sec-WebSocket-Protocol": "chat, other" } };
    const { run, output } = await start(await web().ask(url, { options }));
    expect(outcome(await run.send("é"))).toBe("ok");
    await vi.waitFor(() => expect(output.body).toBe("hello\n[binary frame of 3 bytes]\necho é\n"));
    await run.send(null);
    expect(await run.ended).toEqual({});
    expect(outcome(await run.send("late"))).toBe("410 socket-closed");
    expect(headers).toMatchObject([{ host: `site.test:${port}`, "x-key": "k" }]);
    await vi.waitFor(() => expect(closes).toEqual([1000]));
  });

  test("a write to one that is not open opens it first, and stopping says goodbye", async () => {
    const { url, closes } = await sockets();
    const { run, output } = await start(await web().ask(url, { op: "SEND", body: "first" }));
    await vi.waitFor(() => expect(output.body).toBe("echo first\n"));
    await run.stop();
    await vi.waitFor(() => expect(closes).toEqual([1000]));
    expect(outcome(await web().ask(url, { op: "KILL" }))).toBe("404 no-open-socket");
  });

  test.each([
    ["a clean close", (socket: WebSocket) => socket.close(1000), undefined],
    [
      "an error code",
      (socket: WebSocket) => socket.close(4001, "Not you."),
      { status: 502, detail: expect.stringContaining("4001: Not you.") },
    ],
    ["a cut connection", (socket: WebSocket) => setTimeout(() => socket.terminate(), 20), { status: 502 }],
    ["too large a frame", (socket: WebSocket) => socket.send("x".repeat(101)), { status: 413 }],
  ])("ends at %s", async (_, act, expected) => {
    const { url } = await sockets((socket) => {
      socket.send("last words");
      act(socket);
    });
    const { run, output } = await start(await web({ maxBytes: 100 }).ask(url));
    expect((await run.ended).problem).toEqual(expected && expect.objectContaining(expected));
    expect(output.body).toBe("last words\n");
  });

  test("a refused or unanswered handshake says why", async () => {
    const { url } = await sockets();
    const refused = problemOf((await start(await web().ask(`${url}/401`))).started);
    expect(refused).toMatchObject({ status: 401, detail: expect.stringContaining("No.") });
    expect(outcome((await start(await web().ask(`${url}/200`))).started)).toBe("502 remote-error");
    expect(outcome((await start(await web({ silenceMs: 50 }).ask(`${url}/mute`))).started)).toBe("504 remote-timeout");
  });

  test("follows a redirect only to a known host, and without the caller's headers", async () => {
    const { url, port, headers } = await sockets();
    const [address, options] = [`${url}/302?http://other.test:${port}/`, { headers: { "X-Key": "k" } }];
    const unknown = await start(await web().ask(address, { options }));
    expect(problemOf(unknown.started).location).toBe(`ws://other.test:${port}/`);
    const { run, output } = await start(await web().ask(address, { options, known: [`other.test:${port}`] }));
    await run.send("here");
    await vi.waitFor(() => expect(output.body).toBe("echo here\n"));
    expect(headers.map((each) => each["x-key"])).toEqual(["k", "k", undefined]);
  });
});
