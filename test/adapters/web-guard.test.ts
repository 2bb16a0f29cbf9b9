import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { isPublicAddress } from "../../src/adapters/web/addresses.ts";
import { dial } from "../../src/adapters/web/guard.ts";
import { guardedFetch } from "../../src/adapters/web/index.ts";
import { pageOf, resolver, site, start, web } from "./remote-support.ts";
import { outcome, problemOf } from "./support.ts";

// These addresses are only ever judged. Everything that is requested below leads to a server of the test's own.
test.each(
  `0.0.0.0 0.1.2.3 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254 169.254.0.1 172.16.0.0
  172.31.255.255 192.0.0.1 192.0.2.1 192.168.0.1 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
  :: ::1 0:0:0:0:0:0:0:1 ::7f00:1 ::127.0.0.1 ::ffff:10.0.0.1 ::FFFF:7F00:1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1
  100::1 2001::1 2001:db8::1 2002:7f00:1:: 4000::1 fc00::1 fdff::1 fe80::1 fe80::1%lo fec0::1 ff02::1
  0x7f.1 2130706433 011.0.0.1 name.test`.split(/\s+/),
)("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

test.each("9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 2c00:: 64:ff9b::b00:0".split(" "))(
  "%s, just outside those ranges, is public",
  (address) => expect(isPublicAddress(address)).toBe(true),
);

test.each([
  "site.test",
  "site.test.",
  "127.0.0.1",
  "127.1",
  "0x7f.1",
  "0177.0.0.1",
  "2130706433",
  "①②⑦.0.0.1",
  "[::ffff:127.0.0.1]",
])("loopback spelled %s is refused for a read, a write, a socket and a fetch", async (host) => {
  const { port, seen } = await site();
  const { ask } = web({ allowPrivateNetwork: false });
  expect(outcome(await ask(`http://${host}:${port}`))).toBe("403 private-network");
  expect(outcome(await ask(`https://${host}:${port}`, { op: "SEND" }))).toBe("403 private-network");
  expect(outcome((await start(await ask(`ws://${host}:${port}`))).started)).toBe("403 private-network");
  const fetched = guardedFetch({ allowPrivateNetwork: false, resolver })(`http://${host}:${port}`);
  await expect(fetched).rejects.toMatchObject({ problem: { status: 403 } });
  expect(seen.connections).toBe(0);
});

/** Two spellings of loopback, of which the guard is told to let only the first through. */
const [ALLOWED, FORBIDDEN] = ["127.0.0.1", "::ffff:127.0.0.1"];
const allowPrivateNetwork = (address: string) => address === ALLOWED;

test("the address that passed is the one dialled, after a single lookup", async () => {
  const { url } = await site();
  const resolver = vi.fn(async () => [FORBIDDEN]).mockResolvedValueOnce([FORBIDDEN, ALLOWED]);
  const { ask } = web({ allowPrivateNetwork, resolver });
  // No other resolver knows this name, so the page can only have come from the answer above.
  expect(pageOf(await ask(url)).channels.body.text).toBe("hi");
  expect(resolver.mock.calls).toEqual([["site.test"]]);
  expect(outcome(await ask(url))).toBe("403 private-network");
});

test("a name given as an address is not looked up by anyone else", async () => {
  const { url, seen } = await site();
  expect(outcome(await web({ resolver: async () => ["localhost"] }).ask(url))).toBe("502 transport-failed");
  expect(seen.connections).toBe(0);
});

test.each([
  ["ECONNREFUSED", ["http://127.0.0.1:81/a?b", "http://[::1]:81/a?b"]],
  ["ECONNRESET", ["http://127.0.0.1:81/a?b"]],
])("after %s, a host's next address is tried only if nothing can have been sent", async (code, tried) => {
  const connectNowhere = vi.fn((_: string) => Promise.reject(Object.assign(new Error(), { code })));
  const network = { allowPrivateNetwork: true, resolver: async () => ["::1", "127.0.0.1"] };
  await expect(dial(new URL("http://site.test:81/a?b"), network, connectNowhere)).rejects.toMatchObject({ code });
  expect(connectNowhere.mock.calls.flat()).toEqual(tried);
});

describe("redirects", () => {
  const redirector = () =>
    site(({ path }, response) => {
      const [, status, to] = /^\/(\d+)\?(.*)/.exec(path) ?? [];
      if (status) response.writeHead(Number(status), { location: decodeURIComponent(to) });
      response.end("there");
    });
  const options = { headers: { Authorization: "Bearer k", "X-Key": "k" } };

  test("each is judged afresh, even to the same name", async () => {
    const { url, requests } = await redirector();
    const resolver = vi.fn(async () => [FORBIDDEN]).mockResolvedValueOnce([ALLOWED]);
    expect(outcome(await web({ allowPrivateNetwork, resolver }).ask(`${url}/302?/inside`))).toBe("403 private-network");
    expect(requests).toHaveLength(1);
  });

  test("a known host is still held to the guard", async () => {
    const { url, port, requests } = await redirector();
    const host = `[::ffff:7f00:1]:${port}`;
    const result = await web({ allowPrivateNetwork }).ask(`${url}/302?http://${host}/`, { known: [host] });
    expect(outcome(result)).toBe("403 private-network");
    expect(requests).toHaveLength(1);
  });

  test("one to an unknown host is not followed, and names the address to READ", async () => {
    const [from, to] = [await redirector(), await site()];
    const problem = problemOf(await web().ask(`${from.url}/301?${to.url}/new`));
    expect(problem).toMatchObject({ status: 403, location: `${to.url}/new`, recovery: `READ ${to.url}/new to go on.` });
    expect(to.seen.connections).toBe(0);
  });

  test("the caller's headers stop at the first other origin, and do not come back", async () => {
    const { url, port, requests } = await redirector();
    const known = [`other.test:${port}`, `site.test:${port}`];
    const page = pageOf(
      await web().ask(`${url}/302?/307?http://other.test:${port}/308?${url}/end`, { options, known }),
    );
    expect(page.channels.header.text).toContain(`200 ${url}/end\n`);
    expect(requests.map(({ headers }) => [headers.authorization, headers["x-key"]].join())).toEqual([
      "Bearer k,k",
      "Bearer k,k",
      ",",
      ",",
    ]);
  });

  test.each([
    ["SEND", 303, "GET", ""],
    ["SEND", 302, "GET", ""],
    ["SEND", 301, "POST", "data"],
    ["SEND", 307, "POST", "data"],
    ["EDIT", 302, "PUT", "data"],
  ] as const)("%s answered by %d goes on as %s", async (op, status, method, body) => {
    const { url, requests } = await redirector();
    pageOf(await web().ask(`${url}/${status}?/next`, { op, body: "data" }));
    expect(requests[1]).toMatchObject({ method, path: "/next", body });
  });

  test("a write is never repeated at another origin, known or not", async () => {
    const [from, to] = [await redirector(), await site()];
    const result = await web().ask(`${from.url}/307?${to.url}`, { op: "SEND", known: [`site.test:${to.port}`] });
    expect(outcome(result)).toBe("403 redirect-not-followed");
    expect(to.seen.connections).toBe(0);
  });

  test.each(["file:///nothing", "http://me:pw@site.test:PORT/", "ws://site.test:PORT/", `${"/302?".repeat(10)}/`])(
    "one to %s is a 502",
    async (to) => {
      const { url, port } = await redirector();
      expect(outcome(await web().ask(`${url}/302?${to.replace("PORT", `${port}`)}`))).toBe("502 bad-redirect");
    },
  );

  test("a loop of them, with bodies that never end, warns of nothing and leaves nothing open", async () => {
    const { url, open } = await site((_, response) => response.writeHead(302, { location: "/" }).write("x"));
    const warned = vi.fn();
    process.once("warning", warned);
    expect(outcome(await web().ask(url))).toBe("502 bad-redirect");
    await vi.waitFor(() => expect(open.size).toBe(0));
    process.off("warning", warned);
    expect(warned).not.toHaveBeenCalled();
  });

  test("a fetch follows within its host, and otherwise does as it is told", async () => {
    const [from, to] = [await redirector(), await site()];
    const fetch = guardedFetch({ allowPrivateNetwork, resolver });
    expect(await fetch(`${from.url}/302?/end`)).toMatchObject({
      status: 200,
      redirected: true,
      url: `${from.url}/end`,
    });
    expect((await fetch(`${from.url}/302?/end`, { redirect: "manual" })).headers.get("location")).toBe("/end");
    await expect(fetch(`${from.url}/302?/end`, { redirect: "error" })).rejects.toThrow("redirect");
    await expect(fetch(`${from.url}/302?${to.url}`, options)).rejects.toMatchObject({ problem: { status: 403 } });
    expect(to.seen.connections).toBe(0);
  });
});

describe("the guarded fetch", () => {
  const fetch = guardedFetch({ allowPrivateNetwork, resolver });

  test("takes and gives what the standard one does", async () => {
    const { url, requests } = await site(({ method }, response) => {
      if (method === "DELETE") return response.writeHead(204).end();
      response.writeHead(404, { "content-encoding": "gzip", "set-cookie": ["a=1", "b=2"] }).end(gzipSync('{"n":1}'));
    });
    const response = await fetch(new URL(url), { method: "POST", body: new URLSearchParams({ q: "é" }) });
    expect([response.status, response.headers.getSetCookie(), await response.json()]).toEqual([
      404,
      ["a=1", "b=2"],
      { n: 1 },
    ]);
    expect((await fetch(new Request(url, { method: "DELETE", headers: [["x-id", "7"]] }))).body).toBeNull();
    expect(requests).toMatchObject([
      { body: "q=%C3%A9", headers: { "content-type": expect.stringContaining("x-www-form-urlencoded") } },
      { method: "DELETE", headers: { "x-id": "7" } },
    ]);
  });

  test.each(["abort", "cancel"])("streams a body, and hangs up on %s", async (how) => {
    const { url, open } = await site((_, response) => response.write("first"));
    const stopper = new AbortController();
    const reader = (await fetch(url, { signal: stopper.signal })).body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toBe("first");
    if (how === "cancel") await reader.cancel();
    else {
      stopper.abort();
      await expect(reader.read()).rejects.toBe(stopper.signal.reason);
    }
    await vi.waitFor(() => expect(open.size).toBe(0));
  });
});
