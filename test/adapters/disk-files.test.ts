import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { scratch } from "../support/scratch.ts";
import { bytes, isRoot, NOBODY, otherProcesses, outcome, problemOf } from "./support.ts";

const others = otherProcesses();

/** A root with links of every kind, and a folder beside it. */
function open() {
  const parent = scratch({ "root/run.sh": "old", "root/src/a": "", "sibling/s.txt": "s" });
  const root = join(parent, "root");
  const links = { go: "run.sh", lib: "src", out: "../sibling", dangling: "../sibling/nothing", loop: "loop" };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, join(root, name));
  fs.chmodSync(join(root, "run.sh"), 0o755);
  execFileSync("mkfifo", [join(root, "pipe")]);
  return { parent, root, files: unwrap(openDiskFiles(root)).files };
}

const edit = { path: "run.sh", expected: bytes("old"), content: bytes("new") };
const modeOf = (path: string) => fs.statSync(path).mode & 0o7777;

test("the root is resolved to its real absolute path", () => {
  const { root } = open();
  expect(unwrap(openDiskFiles(relative(".", join(root, "lib")))).root).toBe(join(root, "src"));
});

test.each([
  ["missing", "does not exist"],
  ["run.sh", "not a folder"],
])("%s cannot be a root", (name, reason) => {
  const path = join(open().root, name);
  expect(problemOf(openDiskFiles(path)).detail).toMatch(new RegExp(`${path}.*${reason}`));
});

test.each([
  ["go", { realPath: "run.sh", kind: "file", size: 3, mode: 0o755 }],
  ["lib/new/b", { realPath: "src/new/b", kind: "absent" }],
  ["out", { realPath: "../sibling", kind: "folder" }],
  ["out/s.txt", { realPath: "../sibling/s.txt", kind: "file" }],
  ["out/new.txt", { realPath: "../sibling/new.txt", kind: "absent" }],
  ["../root/run.sh", { realPath: "run.sh", kind: "file" }],
  ["dangling", { kind: "other" }],
  ["dangling/below", { kind: "other" }],
  ["loop", { kind: "other" }],
  ["pipe", { kind: "other" }],
])("%s leads to %o", async (path, place) => {
  expect(unwrap(await open().files.locate(path))).toMatchObject(place);
});

test("a walk lists links without entering them, and leaves out pipes", async () => {
  const { files } = open();
  expect(await files.walk("")).toEqual(ok(["dangling", "go", "lib", "loop", "out", "run.sh", "src/a"]));
  expect(await files.walk("out")).toEqual(ok([]));
});

test("nothing waits on a pipe", async () => {
  const { files } = open();
  expect(outcome(await files.read("pipe"))).toBe("404 file-not-found");
  expect(outcome(await files.write({ ...edit, path: "pipe" }))).toBe("409 edit-collision");
  expect(await files.sizes(["pipe"])).toEqual([undefined]);
});

test.each([0o755, 0o666, 0o600, 0o2750])("a file of mode %d keeps it, and links to it stay links", async (mode) => {
  const { root, files } = open();
  fs.chmodSync(join(root, "run.sh"), mode);
  const before = fs.readdirSync(root);
  unwrap(await files.write({ ...edit, mode: 0o644 }));
  expect(fs.readFileSync(join(root, "go"), "utf8")).toBe("new");
  expect([modeOf(join(root, "run.sh")), fs.readlinkSync(join(root, "go"))]).toEqual([mode, "run.sh"]);
  expect(fs.readdirSync(root).sort()).toEqual(before.sort());
});

test("a new file gets the mode asked for, or else the usual one", async () => {
  const { root, files } = open();
  await files.write({ path: "asked", expected: null, content: bytes(""), mode: 0o777 });
  await files.write({ path: "usual", expected: null, content: bytes("") });
  expect([modeOf(join(root, "asked")), modeOf(join(root, "usual"))]).toEqual([0o777, modeOf(join(root, "src/a"))]);
});

test.runIf(isRoot)("a file keeps its owner", async () => {
  const { root, files } = open();
  fs.chownSync(join(root, "run.sh"), NOBODY, NOBODY);
  unwrap(await files.write(edit));
  expect(fs.statSync(join(root, "run.sh"))).toMatchObject({ uid: NOBODY, gid: NOBODY });
});

test("a reader that has the file open never sees half of a write", async () => {
  const { root, files } = open();
  const reader = fs.openSync(join(root, "run.sh"), "r");
  unwrap(await files.write(edit));
  expect(fs.readFileSync(reader, "utf8")).toBe("old");
  fs.closeSync(reader);
});

test.each([
  ["out/new.txt", null],
  ["out/s.txt", bytes("s")],
  ["dangling", null],
  ["go", bytes("old")],
])("a write to %s does not follow the link", async (path, expected) => {
  const { parent, files } = open();
  expect(outcome(await files.write({ path, expected, content: bytes("new") }))).toBe("409 edit-collision");
  expect(fs.readdirSync(join(parent, "sibling"))).toEqual(["s.txt"]);
  expect(await files.sizes(["out/s.txt"])).toEqual([1]);
});

test("a real path above the root can be written", async () => {
  const { parent, files } = open();
  unwrap(await files.write({ path: "../sibling/s.txt", expected: bytes("s"), content: null }));
  expect(fs.readdirSync(parent)).toEqual(["root"]);
});

test("a read-only file is not replaced", async () => {
  const { root, files } = open();
  fs.chmodSync(join(root, "run.sh"), 0o444);
  expect(problemOf(await files.write(edit))).toMatchObject({
    status: 403,
    detail: expect.stringContaining("read-only"),
  });
  expect(await files.read("run.sh")).toEqual(ok(bytes("old")));
});

test.skipIf(isRoot)("a read-only checkout is refused", async () => {
  const { root, files } = open();
  fs.chmodSync(root, 0o555);
  const result = await files.write(edit);
  fs.chmodSync(root, 0o755);
  expect(outcome(result)).toBe("403 permission-denied");
});

test.each([
  ["a", "replace"],
  ["new/deep/b", ""],
])("a write to %s that runs out of room leaves nothing behind", async (path, replace) => {
  const root = scratch({ a: "old" });
  const result = await others.run(["write", root, path, "50000000", replace], {
    before: "trap '' XFSZ; ulimit -f 20000",
  });
  expect(outcome(result)).toBe("507 disk-full");
  expect([fs.readdirSync(root), fs.readFileSync(join(root, "a"), "utf8")]).toEqual([["a"], "old"]);
});

test.each([
  ["a NUL", "a\0b"],
  ["a name that is too long", "x".repeat(300)],
  ["too many folders", "x/".repeat(50_000)],
])("a path with %s is refused without naming the host's", async (_, path) => {
  const { root, files } = open();
  const results = [await files.locate(path), await files.read(path), await files.write({ ...edit, path })];
  expect(results.map(outcome)).toEqual(Array(3).fill("400 invalid-path"));
  expect(JSON.stringify(results)).not.toContain(root);
});
