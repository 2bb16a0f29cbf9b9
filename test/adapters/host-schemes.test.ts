import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { formats } from "../../src/adapters/formats/index.ts";
import { defineFormat, defineScheme, hostSchemes, withHostFormats } from "../../src/adapters/tools/index.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import type { Connector } from "../../src/core/ports/connector.ts";
import { bodyAt, problemOf, request } from "./tool-support.ts";

const connectorOf = (scheme: object) =>
  unwrap(hostSchemes({ Team_Notes: { description: "Notes.", read: () => "", ...scheme } }))[0] as Connector;

describe("a scheme", () => {
  function notes(entries: Record<string, unknown>) {
    const store = new Map(Object.entries(entries));
    const scheme = defineScheme({
      description: "The team's notes",
      read: (path) => store.get(path),
      list: () => [...store.keys()],
      write: (path, text) => store.set(path, text),
      remove: (path) => store.delete(path),
    });
    return { store, connector: connectorOf(scheme) };
  }

  test("gives text by its extension, data as JSON, and nothing as 404", async () => {
    const { connector } = notes({ "a.csv": "x,y", b: [1], empty: "" });
    expect(connector.example?.(() => true)).toBe("team-notes:///path: The team's notes (READ, FIND, EDIT, KILL)");
    expect(await bodyAt(connector, "team-notes:///a.csv")).toEqual({ mimetype: "text/csv", text: "x,y" });
    expect(await bodyAt(connector, "team-notes:///b")).toEqual({ mimetype: "application/json", text: "[\n 1\n]" });
    expect((await bodyAt(connector, "team-notes:///empty")).text).toBe("");
    expect(problemOf(await request(connector, "team-notes:///c")).status).toBe(404);
  });

  test("can read whatever it lists", async () => {
    const names = ["a b/c#d", "100%", "%41", "f(x)*?", "naïve"];
    const { connector } = notes(Object.fromEntries(names.map((name) => [name, name])));
    const paths = unwrap(await connector.list?.(new AbortController().signal));
    expect(paths.join()).not.toMatch(/[#()*? ]/);
    const read = paths.map(async (path) => (await bodyAt(connector, `team-notes:///${path}`)).text);
    expect(await Promise.all(read)).toEqual(names);
  });

  test("writes and removes only when the request is performed", async () => {
    const { connector, store } = notes({ old: "x" });
    const edit = { op: "EDIT", url: "team-notes:///new", body: "text", options: {} } as const;
    expect(unwrap(connector.prepare(edit)).description).toBe("EDIT team-notes:///new\n\ntext");
    expect(store.has("new")).toBe(false);
    unwrap(await request(connector, edit.url, edit));
    unwrap(await request(connector, "team-notes:///old", { op: "KILL" }));
    expect([...store]).toEqual([["new", "text"]]);
  });

  test.each([
    ["team-notes://a", {}, 400],
    ["team-notes:///a/../../b", {}, 400],
    ["team-notes:///%2E%2E%2Fb", {}, 400],
    ["team-notes:////etc", {}, 400],
    ["team-notes:///a", { options: { headers: {} } }, 400],
    ["team-notes:///a", { op: "EDIT" }, 501],
    ["team-notes:///a", { op: "SEND" }, 501],
  ] as const)("refuses %s %j", async (url, rest, status) => {
    const read = vi.fn();
    expect(problemOf(await request(connectorOf({ read }), url, rest)).status).toBe(status);
    expect(read).not.toHaveBeenCalled();
  });

  test.each([
    ["throws", () => Promise.reject(new Error("offline")), 500],
    ["hangs", () => new Promise(() => {}), 504],
    ["returns garbage", () => [1n], 500],
  ])("that %s fails that request", async (_name, answer, status) => {
    const connector = connectorOf({ read: answer, list: answer, timeoutMs: 20 });
    expect(problemOf(await request(connector, "team-notes:///a")).status).toBe(status);
    expect(problemOf(await connector.list?.(new AbortController().signal)).status).toBe(status);
  });

  test("is checked when it is given", () => {
    expect(problemOf(hostSchemes({ https: { description: "x", read() {} } })).detail).toMatch(/the engine uses/);
    expect(problemOf(hostSchemes({ notes: { description: "x" } })).detail).toBe('The scheme "notes" has no read.');
  });
});

describe("a format", () => {
  const gzip = defineFormat({ extensions: [".GZ"], text: (bytes) => gunzipSync(bytes).toString() });

  test("claims its extensions in any case, the longest first", async () => {
    const json = { ...gzip, extensions: [".json.gz"], mimetype: "application/json" };
    const { hosted } = unwrap(withHostFormats(formats, { gzip, json }));
    const types = ["a.gz", "b/A.JSON.gz", "a.gz/b.txt", "agz"].map((path) => hosted?.(path)?.mimetype);
    expect(types).toEqual(["text/plain", "application/json", undefined, undefined]);
    expect(await hosted?.("a.gz")?.project(gzipSync("naïve"))).toEqual(ok("naïve"));
  });

  test("converts the same bytes once, and cannot spoil them", async () => {
    const text = vi.fn((bytes: Uint8Array) => `${bytes.reverse()}`);
    const projection = unwrap(withHostFormats(formats, { gzip: { ...gzip, text } })).hosted?.("a.gz");
    const bytes = Buffer.from([1, 2]);
    const texts = [];
    for (const each of [bytes, bytes, Buffer.from([3])]) texts.push(unwrap(await projection?.project(each)));
    expect(texts).toEqual(["2,1", "2,1", "3"]);
    expect(text).toHaveBeenCalledTimes(2);
  });

  test.each([
    [gzip.text, /The gzip format failed: /],
    [() => new Promise(() => {}), /did not finish/],
    [() => 7, /did not return a string/],
  ])("names why a file cannot be read (%#)", async (text, detail) => {
    const { hosted } = unwrap(withHostFormats(formats, { gzip: { ...gzip, text, timeoutMs: 20 } }));
    expect(problemOf(await hosted?.("a.gz")?.project(Buffer.from("not gzip"))).detail).toMatch(detail);
  });

  test.each([
    [{ a: { ...gzip, extensions: ["gz"] } }, /extensions to be a list such as/],
    [{ a: gzip, b: gzip }, /"b" shares \.gz/],
  ])("is checked when it is given (%#)", (own, detail) => {
    expect(problemOf(withHostFormats(formats, own)).detail).toMatch(detail);
  });
});
