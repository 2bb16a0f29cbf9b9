import { createStorage, type Driver } from "unstorage";
import fsLite from "unstorage/drivers/fs-lite";
import memory from "unstorage/drivers/memory";
import { describe, expect, test } from "vitest";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { unstorageFiles } from "../../src/adapters/files/unstorage.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import type { Files } from "../../src/core/ports/files.ts";
import { scratch } from "../support/scratch.ts";
import { bytes, outcome, problemOf } from "./support.ts";

const onDriver = (driver: Driver) => unstorageFiles(createStorage({ driver }));

const adapters: [string, () => Files][] = [
  ["disk", () => unwrap(openDiskFiles(scratch())).files],
  ["unstorage in memory", () => onDriver(memory())],
  [
    "unstorage on a driver that holds only text",
    () => onDriver({ ...memory(), getItemRaw: undefined, setItemRaw: undefined }),
  ],
  ["unstorage on a folder", () => onDriver(fsLite({ base: scratch() }))],
];

const change = (files: Files, path: string, expected: string | null, content: string | null) =>
  files.write({
    path,
    expected: expected === null ? null : bytes(expected),
    content: content === null ? null : bytes(content),
  });

describe.each(adapters)("%s", (_, create) => {
  async function open(tree: Record<string, string> = {}) {
    const files = create();
    for (const [path, content] of Object.entries(tree)) unwrap(await change(files, path, null, content));
    return files;
  }

  test.each([
    ["nothing", bytes("")],
    ["a number", bytes("123")],
    ["the word null", bytes("null")],
    ["spaced JSON", bytes('{ "a": 1 }')],
    ["what looks like an encoding", bytes("base64:AAAA")],
    ["a BOM, a CR and bytes that are not UTF-8", new Uint8Array([0xef, 0xbb, 0xbf, 13, 10, 0, 0xe9])],
  ])("keeps a file that holds %s", async (_, content) => {
    const files = await open();
    expect(outcome(await files.write({ path: "new/deep/a", expected: null, content }))).toBe("ok");
    expect(await files.read("new/deep/a")).toStrictEqual(ok(content));
  });

  test("reads a large file whole", async () => {
    const text = "0123456789".repeat(100_000);
    const read = unwrap(await (await open({ big: text })).read("big"));
    expect(new TextDecoder().decode(read) === text).toBe(true);
  });

  test("each name means one file", async () => {
    const names = ["app/[id]/(x) y.ts", "app/i/(x) y.ts", "größe.txt", "a/b", "a:b", "a\\b", "q?x", "q?y", "a%3ab"];
    names.push("cost$", ":lead", "end..", "dots../in", "line\nbreak", "\\/x", " ", "x".repeat(255));
    const files = await open(Object.fromEntries(names.map((name) => [name, name])));
    const paths = unwrap(await files.walk(""));
    expect(paths).toEqual(names.sort());
    for (const path of paths) {
      expect(await files.read(path)).toEqual(ok(bytes(path)));
      expect(unwrap(await files.locate(path))).toMatchObject({ realPath: path, kind: "file" });
    }
  });

  test.each([
    ["src/a.ts", "file", 3],
    ["src", "folder", 0],
    ["", "folder", 0],
    ["sr", "absent", 0],
    ["new/deep/b.ts", "absent", 0],
    ["src/a.ts/below/x", "other", 0],
  ])("%j is located as %s", async (path, kind, size) => {
    const files = await open({ "src/a.ts": "é\n" });
    expect(unwrap(await files.locate(path))).toMatchObject({ realPath: path, kind, size });
    expect(await files.sizes([path, "src/a.ts"])).toEqual([kind === "file" ? size : undefined, 3]);
    expect(outcome(await files.read(path))).toBe(kind === "file" ? "ok" : "404 file-not-found");
  });

  test.each([
    ["", [".gitignore", "src/a", "src/deep/b", "src2/c"]],
    ["src", ["src/a", "src/deep/b"]],
    ["src/a", []],
    ["absent", []],
    [".git", []],
  ])("walks %j, passing over .git", async (folder, expected) => {
    const names = ["src/a", "src/deep/b", "src/.git", "src2/c", ".git/HEAD", ".gitignore"];
    const files = await open(Object.fromEntries(names.map((name) => [name, ""])));
    expect(await files.walk(folder)).toEqual(ok(expected));
  });

  test.each<[string, string, string | null, string | null]>([
    ["creating over a file", "d/a", null, "new"],
    ["creating over a folder", "d", null, "new"],
    ["creating below a file", "d/a/b", null, "new"],
    ["replacing other content of the same size", "d/a", "odd", "new"],
    ["replacing a longer file", "d/a", "ol", "new"],
    ["replacing a missing file that should be empty", "e/b", "", "new"],
    ["deleting other content", "d/a", "odd", null],
    ["deleting a missing file", "d/b", "old", null],
  ])("%s is a collision and changes nothing", async (_, path, expected, content) => {
    const files = await open({ "d/a": "old" });
    expect(outcome(await change(files, path, expected, content))).toBe("409 edit-collision");
    expect(await files.walk("")).toEqual(ok(["d/a"]));
    expect(await files.read("d/a")).toEqual(ok(bytes("old")));
  });

  test.each([null, "old"])("of the writers that expect %j at once, one wins", async (expected) => {
    const files = await open(expected ? { a: expected } : {});
    const results = await Promise.all(["0", "1", "2"].map((content) => change(files, "a", expected, content)));
    expect(results.filter((result) => result.ok)).toHaveLength(1);
    expect(await files.read("a")).toEqual(ok(bytes(`${results.findIndex((result) => result.ok)}`)));
  });

  test("a deletion takes the folders that it empties, but never the root", async () => {
    const files = await open({ "a/b/c/d": "1", "a/kept": "2" });
    const kinds = () => Promise.all(["", "a", "a/b"].map(async (path) => unwrap(await files.locate(path)).kind));
    await change(files, "a/b/c/d", "1", null);
    expect(await kinds()).toEqual(["folder", "folder", "absent"]);
    await change(files, "a/kept", "2", null);
    expect(await kinds()).toEqual(["folder", "absent", "absent"]);
  });
});

describe("unstorage", () => {
  test("items that the host stored as text are files", async () => {
    const storage = createStorage();
    await storage.setItem("src/größe 1.json", "123");
    const files = unstorageFiles(storage);
    expect(await files.walk("")).toEqual(ok(["src/größe 1.json"]));
    expect(await files.read("src/größe 1.json")).toEqual(ok(bytes("123")));
  });

  test("a write that a read-only driver ignores is a failure", async () => {
    const files = onDriver(fsLite({ base: scratch(), readOnly: true }));
    expect(outcome(await change(files, "a", null, "new"))).toBe("403 permission-denied");
  });

  test("a driver's error is a Problem that names no host path", async () => {
    const base = scratch();
    const result = await onDriver(fsLite({ base })).read("x".repeat(300));
    expect(problemOf(result)).toMatchObject({ status: 502, detail: expect.stringContaining("ENAMETOOLONG") });
    expect(JSON.stringify(result)).not.toContain(base);
  });
});
