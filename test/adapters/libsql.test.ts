import * as fs from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { createClient } from "@libsql/client/sqlite3";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type ConnectionOptions, openConnection } from "../../src/adapters/storage/connection.ts";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { JOURNAL } from "../../src/adapters/storage/schema.ts";
import { system } from "../../src/adapters/system/index.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { FORMAT_VERSION, type Storage } from "../../src/core/ports/storage.ts";
import { scratch } from "../support/scratch.ts";
import { otherProcesses, outcome, problemOf } from "./support.ts";

// A test cannot mount a share, so a folder with this name is reported as NFS.
vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  return { ...real, statfsSync: (path: string) => (path.includes("/nfs/") ? { type: 0x6969 } : real.statfsSync(path)) };
});

const others = otherProcesses();
const newPath = (name = "journal.db") => join(scratch(), name);

async function open(location: string, options?: ConnectionOptions) {
  const storage = unwrap(await openLibsql(location, options));
  onTestFinished(() => storage.close());
  return storage;
}

const add = (storage: Storage, position: number, { stream = "s", record = `${position}`, sync = false } = {}) =>
  storage.append({ id: `${stream}${position}`, appends: [{ stream, position, record }], sync });

function rawClient(path: string) {
  const client = createClient({ url: `file:${path}`, concurrency: 1 });
  onTestFinished(() => client.close());
  return client;
}

async function filledJournal(path: string) {
  const storage = await open(path);
  for (let i = 0; i < 20; i++) await add(storage, i, { record: `"${system.randomId(900)}"` });
  await storage.close();
}

describe("locations", () => {
  test.each<[string, (path: string) => string]>([
    ["an absolute path", (path) => path],
    ["a relative path", (path) => relative(".", path)],
    ["a file URL", (path) => pathToFileURL(path).href],
    ["a relative file URL", (path) => `file:${encodeURIComponent(relative(".", path))}`],
  ])("%s names exactly that file, for its owner alone", async (_, spell) => {
    const root = scratch();
    const path = join(root, "a #1/50%41 größe?mode=ro.db");
    await add(await open(spell(path)), 0);
    expect(await (await open(path)).read("s", 0)).toEqual(ok(["0"]));
    const modes = [join(root, "a #1"), path, `${path}-wal`, `${path}-shm`].map(
      (file) => fs.statSync(file).mode & 0o777,
    );
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  test.each([
    ["", "400 invalid-database"],
    ["file:", "400 invalid-database"],
    ["file:100%.db", "400 invalid-database"],
    ["file:a.db?authToken=canary", "400 invalid-database"],
    ["a\0.db", "400 invalid-database"],
  ])("%j is refused", async (location, expected) => {
    const result = await openLibsql(location);
    expect(outcome(result)).toBe(expected);
    expect(JSON.stringify(result)).not.toContain("canary");
  });

  test.each(["file/journal.db", "file/below/journal.db", "folder"])("%s cannot be written", async (name) => {
    const path = join(scratch({ file: "", "folder/x": "" }), name);
    const result = await openLibsql(path);
    expect(outcome(result)).toBe("403 database-unwritable");
    expect(problemOf(result).detail).toContain(path);
  });

  test("a read-only database is refused when it is opened", async () => {
    const path = newPath();
    await filledJournal(path);
    fs.chmodSync(path, 0o400);
    expect(outcome(await openLibsql(path))).toBe("403 database-unwritable");
  });

  test("a network mount gets no WAL", async () => {
    const root = scratch();
    expect(outcome(await add(await open(join(root, "nfs/journal.db")), 0))).toBe("ok");
    expect(fs.readdirSync(join(root, "nfs"))).toEqual(["journal.db"]);
  });
});

describe("a file that cannot be used is named and left as it was", () => {
  const cutTo = (keep: (size: number) => number) => async (path: string) => {
    const whole = newPath();
    await filledJournal(whole);
    const content = fs.readFileSync(whole);
    fs.writeFileSync(path, content.subarray(0, keep(content.length)));
  };

  test.each<[string, (path: string) => unknown, string]>([
    ["text", (path) => fs.writeFileSync(path, "Notes\n".repeat(500)), "422 foreign-database"],
    ["one byte", (path) => fs.writeFileSync(path, "\n"), "422 database-damaged"],
    ["another program's", (path) => rawClient(path).execute("CREATE TABLE records (a)"), "422 foreign-database"],
    [
      "another program's, with commits still in its WAL",
      async (path) => (await others.start("sqlAndWait", path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)")).kill(),
      "422 foreign-database",
    ],
    ["cut in half", cutTo((size) => size / 2), "422 database-damaged"],
    ["a page short", cutTo((size) => size - JOURNAL.pageSize), "422 database-damaged"],
    ["a byte short", cutTo((size) => size - 1), "422 database-damaged"],
    [
      "in a newer format",
      async (path) => unwrap(await openConnection(path, { ...JOURNAL, version: FORMAT_VERSION + 1 })).close(),
      "422 database-format",
    ],
  ])("%s", async (_, make, expected) => {
    const path = newPath();
    await make(path);
    const before = fs.readFileSync(path);
    const result = await openLibsql(path);
    expect(outcome(result)).toBe(expected);
    expect(problemOf(result)).toMatchObject({ detail: expect.stringContaining(path), recovery: expect.any(String) });
    // A file is really closed only when its process ends.
    expect(await others.run(["open", path])).toEqual(result);
    expect(fs.readFileSync(path).equals(before)).toBe(true);
  });

  test("a damaged record is reported, not returned", async () => {
    const path = newPath();
    await filledJournal(path);
    await rawClient(path).execute("UPDATE records SET body = substr(body, 1, length(body) - 1) WHERE batch = 's7'");
    expect(outcome(await (await open(path)).read("s", 0))).toBe("422 database-damaged");
  });
});

describe("sharing a file", () => {
  test("another process's lock is waited out while the event loop runs", async () => {
    const path = newPath();
    const storage = await open(path);
    await add(storage, 0);
    await others.start("lock", path, "2000");
    const waiting = add(storage, 1).then(outcome);
    expect(await Promise.race([waiting, new Promise((resolve) => setTimeout(resolve, 50, "timer"))])).toBe("timer");
    expect(await waiting).toBe("ok");
  });

  test.each([
    ["a writer", "journal.db", "ROLLBACK; BEGIN IMMEDIATE"],
    ["a writer that shuts readers out", "nfs/journal.db", "ROLLBACK; BEGIN EXCLUSIVE"],
    ["a reader that holds up the commit", "nfs/journal.db", "PRAGMA schema_version"],
  ])("after giving up on %s, later writes are really committed", async (_, name, lock) => {
    const path = newPath(name);
    const storage = await open(path, { busyTimeoutMs: 30 });
    const witness = await open(path);
    await add(storage, 0);

    const blocker = await rawClient(path).transaction("deferred");
    await blocker.executeMultiple(lock);
    const refused = await add(storage, 1);
    expect(problemOf(refused)).toMatchObject({ status: 503, retryable: true, detail: expect.stringContaining(path) });
    await storage.read("s", 0);
    await blocker.rollback();

    expect(outcome(await add(storage, 1))).toBe("ok");
    expect(outcome(await add(witness, 2))).toBe("ok");
    expect(outcome(await add(storage, 3))).toBe("ok");
    expect(await witness.read("s", 0)).toEqual(ok(["0", "1", "2", "3"]));
  });

  test("processes that create and fill one database at once lose nothing", async () => {
    const path = newPath("new/journal.db");
    const startAt = `${Date.now() + 500}`;
    await Promise.all([..."abcd"].map((name) => others.run(["compete", path, name, startAt])));
    const records = unwrap(await (await open(path)).read("s", 0));
    expect([records.length, new Set(records).size]).toEqual([40, 40]);
  });

  test("a commit survives a killed process", async () => {
    const path = newPath();
    await (await others.start("appendAndWait", path)).kill();
    expect(await (await open(path)).read("s", 0)).toEqual(ok(['"kept"']));
  });
});

describe("the disk", () => {
  test("only a synced write runs at synchronous FULL, whether or not it succeeds", async () => {
    const connection = unwrap(await openConnection(newPath(), JOURNAL));
    onTestFinished(connection.close);
    const level = async (sync: boolean) => unwrap(await connection.write(["PRAGMA synchronous"], sync))[0].rows[0][0];
    expect([await level(false), await level(true), await level(false)]).toEqual([1, 2, 1]);
    expect(outcome(await connection.write(["INSERT INTO streams VALUES (1, NULL)"], true))).toBe(
      "409 constraint-failed",
    );
    expect(await level(false)).toBe(1);
  });

  test("concurrent batches are written as one transaction", async () => {
    const path = newPath();
    const storage = await open(path);
    const before = fs.statSync(`${path}-wal`).size;
    await Promise.all(Array.from({ length: 30 }, (_, i) => add(storage, 0, { stream: `s${i}` })));
    // Each transaction adds at least one page.
    expect(fs.statSync(`${path}-wal`).size - before).toBeLessThan(10 * JOURNAL.pageSize);
    expect(unwrap(await storage.list(""))).toHaveLength(30);
  });

  test("records are compressed, and closing empties the WAL", async () => {
    const path = newPath();
    const storage = await open(path);
    await add(storage, 0, { record: JSON.stringify("the same line\n".repeat(100_000)) });
    await storage.close();
    expect(fs.statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0).toBe(0);
    expect(fs.statSync(path).size).toBeLessThan(50_000);
  });

  test("awaited calls let the event loop turn, which frees the driver's memory", async () => {
    const storage = await open(":memory:");
    const turned = vi.fn();
    setImmediate(turned);
    for (let i = 0; i < 100; i++) await storage.lease("w");
    expect(turned).toHaveBeenCalled();
  });
});
