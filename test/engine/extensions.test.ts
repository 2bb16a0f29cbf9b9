import { gunzipSync, gzipSync } from "node:zlib";
import { defineFormat, defineScheme } from "fenceline";
import { expect, test } from "vitest";
import { AWKWARD } from "../adapters/mcp-support.ts";
import { answer, converse, foundPaths, op, project } from "../support/harness.ts";

test("a host's scheme is read, searched and written", async () => {
  const store = new Map([
    ["42", "a deadline"],
    ["b c", "another deadline"],
  ]);
  const notes = defineScheme({
    description: "Notes",
    read: (path) => store.get(path),
    list: () => [...store.keys()],
    write: (path, text) => store.set(path, text),
  });
  const { one } = await project({}, { schemes: { notes } });
  expect((await one("EDIT (notes:///new)", "text")).status).toBe(200);
  expect(store.get("new")).toBe("text");
  expect(foundPaths(await one("FIND (notes:///**) /deadline/"))).toEqual(["notes:///42", "notes:///b%20c"]);
  expect((await one("READ (notes:///42)")).body?.text).toBe("a deadline");
});

test("a host's format is read and searched beside other files, and not edited", async () => {
  const gzip = defineFormat({ extensions: [".gz"], text: (bytes) => gunzipSync(bytes).toString() });
  const upper = defineFormat({
    extensions: [".up"],
    mimetype: "application/json",
    text: (bytes) => JSON.stringify({ word: Buffer.from(bytes).toString().toUpperCase() }),
  });
  const tree = { "a.gz": gzipSync("hay\nneedle\n"), "b.txt": "needle", "c.gz": "needle, not gzip", "d.up": "needle" };
  const { one } = await project(tree, { formats: { gzip, upper } });
  expect((await one("READ (a.gz) <2>")).body?.text).toContain("needle");
  expect(foundPaths(await one("FIND (**) /needle/"))).toEqual(["a.gz", "b.txt"]);
  expect(foundPaths(await one("FIND (**) ~hay"))).toEqual(["a.gz"]);
  expect(foundPaths(await one("FIND (*.up) $.word"))).toEqual(["d.up"]);
  expect((await one("READ (c.gz)")).status).toBe(422);
  expect((await one("EDIT (d.up) <1>", "x")).status).toBe(415);
});

test("a tool that a server gains can be called", async () => {
  const script = [op("own (grow)"), op("own (about)"), op("own (grown)"), answer()];
  const { packets } = await converse({}, script, { settings: { mcpServers: { own: AWKWARD } } });
  expect(packets[3]).toContain("1:new");
});
