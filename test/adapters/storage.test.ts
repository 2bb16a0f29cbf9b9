import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { memoryStorage } from "../../src/adapters/storage/memory.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import type { Batch, Storage } from "../../src/core/ports/storage.ts";
import { emptiedRealServer, hranaServer, noise } from "../remote/support.ts";
import { scratch } from "../support/scratch.ts";
import { bytes, outcome } from "./support.ts";

const adapters: [string, () => Promise<Storage>][] = [
  ["memory", async () => memoryStorage()],
  ["libSQL in a file", async () => unwrap(await openLibsql(join(scratch(), "journal.db")))],
  ["libSQL in memory", async () => unwrap(await openLibsql(":memory:"))],
  ["libSQL over HTTP", async () => unwrap(await openLibsql((await hranaServer()).storage))],
  ["libSQL over a WebSocket", async () => unwrap(await openLibsql((await hranaServer({ scheme: "ws" })).storage))],
];
if (process.env.FENCELINE_TEST_DB_URL) adapters.push(["libSQL on a real server", emptiedRealServer]);

/** A batch whose records are all its own id. */
const batch = (id: string, positions: Record<string, number>, extra: Partial<Batch> = {}): Batch => ({
  id,
  appends: Object.entries(positions).map(([stream, position]) => ({ stream, position, record: `"${id}"` })),
  ...extra,
});

const heldBy = (holder: string) => ({ lease: { name: "w", holder } });
const lease = (holder: string, expiresAt: number) => ({ name: "w", holder, expiresAt });

describe.each(adapters)("%s", (_, create) => {
  async function open() {
    const storage = await create();
    onTestFinished(() => storage.close());
    return storage;
  }

  test("reads a stream from any position", async () => {
    const storage = await open();
    await storage.append(batch("a", { s: 0, t: 0 }));
    await storage.append(batch("b", { s: 1 }, { sync: true }));
    expect(await storage.read("s", 0)).toEqual(ok(['"a"', '"b"']));
    expect(await storage.read("s", 1)).toEqual(ok(['"b"']));
    expect(await storage.read("s", 0, 1)).toEqual(ok(['"a"']));
    expect(await storage.read("s", 1, 1)).toEqual(ok(['"b"']));
    expect(await storage.read("s", 2, 1)).toEqual(ok([]));
    await storage.append(batch("c", { "it's": 0, "a\0b": 0 }));
    for (const name of ["it's", "a\0b"]) expect(await storage.read(name, 0, 1)).toEqual(ok(['"c"']));
    expect(await storage.read("s", 9)).toEqual(ok([]));
    expect(await storage.read("t", 0)).toEqual(ok(['"a"']));
    expect(await storage.read("unknown", 0)).toEqual(ok([]));
  });

  test.each([
    ["control characters", "a\0b\u2028\r\n"],
    ["half of a surrogate pair", "😀\ud83d"],
    ["megabytes", "größe ".repeat(500_000)],
  ])("keeps a record with %s", async (_, text) => {
    const storage = await open();
    const record = JSON.stringify(text);
    await storage.append({ id: "a", appends: [{ stream: "s", position: 0, record }] });
    expect(unwrap(await storage.read("s", 0))[0] === record).toBe(true);
  });

  test.each([
    ["is taken", { s: 0 }],
    ["leaves a gap", { s: 2 }],
    ["is inside a stream that does not exist", { other: 1 }],
  ])("stores none of a batch when one position %s", async (_, positions) => {
    const storage = await open();
    await storage.append(batch("a", { s: 0 }));
    expect(outcome(await storage.append(batch("b", { fresh: 0, ...positions })))).toBe("409 position-moved");
    expect(await storage.list("")).toEqual(ok(["s"]));
    expect(await storage.read("s", 0)).toEqual(ok(['"a"']));
  });

  test("a batch sent again succeeds and adds nothing, even after its lease is gone", async () => {
    const storage = await open();
    await storage.acquire(lease("me", 10), 0);
    const first = batch("a", { s: 0, t: 0 }, heldBy("me"));
    const twice = await Promise.all([storage.append(first), storage.append(first)]);
    await storage.append(batch("b", { s: 1 }));
    await storage.release("w", "me");
    expect([...twice, await storage.append(first)].map(outcome)).toEqual(["ok", "ok", "ok"]);
    expect(await storage.read("s", 0)).toEqual(ok(['"a"', '"b"']));
  });

  test.each([[{ s: 0 }], [{}]])("a batch for %o needs the lease that it names", async (positions) => {
    const storage = await open();
    const attempt = async (holder: string) => outcome(await storage.append(batch(holder, positions, heldBy(holder))));
    expect(await attempt("me")).toBe("409 lease-lost");
    await storage.acquire(lease("me", 10), 0);
    await storage.acquire(lease("you", 30), 20);
    expect(await attempt("me")).toBe("409 lease-lost");
    expect(await storage.list("")).toEqual(ok([]));
    expect(await attempt("you")).toBe("ok");
    expect(await attempt("me")).toBe("409 lease-lost");
  });

  test("a batch is stored only while the stream that it names as unmoved has not grown", async () => {
    const storage = await open();
    const fenced = (id: string, positions: Record<string, number>, position: number) =>
      storage.append(batch(id, positions, { unmoved: { stream: "fence", position } })).then(outcome);
    expect(await fenced("a", { s: 0 }, 0)).toBe("ok");
    await storage.append(batch("moves", { fence: 0 }));
    expect(await fenced("a", { s: 0 }, 0)).toBe("ok");
    expect(await fenced("nothing", {}, 0)).toBe("ok");
    expect(await Promise.all([fenced("b", { s: 1, t: 0 }, 0), fenced("c", { s: 1 }, 1)])).toEqual([
      "409 position-moved",
      "ok",
    ]);
    const together = [storage.append(batch("again", { fence: 1 })).then(outcome), fenced("d", { s: 2 }, 1)];
    expect(await Promise.all(together)).toEqual(["ok", "409 position-moved"]);
    expect(await storage.read("s", 0)).toEqual(ok(['"a"', '"c"']));
    expect(await storage.list("")).toEqual(ok(["fence", "s"]));
  });

  test("concurrent batches succeed or fail alone, in the order they were sent", async () => {
    const storage = await open();
    const results = await Promise.all(
      [
        batch("a", { s: 0 }),
        batch("b", { s: 0, t: 0 }),
        batch("c", { s: 1 }),
        batch("d", { t: 0 }, heldBy("nobody")),
        batch("e", { t: 0 }),
      ].map(storage.append),
    );
    expect(results.map(outcome)).toEqual(["ok", "409 position-moved", "ok", "409 lease-lost", "ok"]);
    expect(await storage.read("s", 0)).toEqual(ok(['"a"', '"c"']));
    expect(await storage.read("t", 0)).toEqual(ok(['"e"']));
  });

  test("one batch can span thousands of streams", async () => {
    const storage = await open();
    const positions = Object.fromEntries(Array.from({ length: 6000 }, (_, i) => [`s${i}`, 0]));
    expect(outcome(await storage.append(batch("a", positions)))).toBe("ok");
    expect(unwrap(await storage.list("s"))).toHaveLength(6000);
  });

  test.each([
    ["a/", ["a/1", "a/10", "a/2", "a/😀", "a/\uffff"]],
    ["a%", ["a%"]],
    ["a_", []],
    ["A", ["A/1"]],
    ["n\0", ["n\0'ul"]],
  ])("lists the names that start with %j, taken literally", async (prefix, expected) => {
    const storage = await open();
    const names = ["a/2", "a/\uffff", "a/😀", "a/10", "a/1", "a0", "A/1", "a%", "n", "n\0'ul"];
    await storage.append(batch("a", Object.fromEntries(names.map((name) => [name, 0]))));
    expect(await storage.list(prefix)).toEqual(ok(expected));
  });

  test("a deleted stream starts again from nothing, and its neighbours stay", async () => {
    const storage = await open();
    await storage.append(batch("a", { r: 0, s: 0, t: 0 }));
    await storage.append(batch("b", { s: 1, t: 1 }));
    for (const name of ["s", "t", "unknown"]) expect(outcome(await storage.delete(name))).toBe("ok");
    expect(await storage.list("")).toEqual(ok(["r"]));
    await storage.append(batch("c", { t: 0 }));
    expect(await storage.read("t", 0)).toEqual(ok(['"c"']));
    expect(await storage.read("r", 0)).toEqual(ok(['"a"']));
  });

  test("keeps its own copy of the last blob put under a key", async () => {
    const storage = await open();
    expect(outcome(await storage.getBlob("k"))).toBe("404 blob-missing");
    await storage.putBlob("k", bytes(""));
    expect(await storage.getBlob("k")).toEqual(ok(bytes("")));

    const whole = new Uint8Array([9, 0, 255, 9]);
    await storage.putBlob("k", whole.subarray(1, 3));
    whole.fill(1);
    unwrap(await storage.getBlob("k")).fill(2);
    expect(await storage.getBlob("k")).toEqual(ok(new Uint8Array([0, 255])));
  });

  test("a deleted blob is gone, its neighbours stay, and deleting it again is harmless", async () => {
    const storage = await open();
    for (const key of ["k", "k2"]) await storage.putBlob(key, bytes(key));
    for (const key of ["k", "k", "unknown"]) expect(outcome(await storage.deleteBlob(key))).toBe("ok");
    expect(outcome(await storage.getBlob("k"))).toBe("404 blob-missing");
    expect(await storage.getBlob("k2")).toEqual(ok(bytes("k2")));
  });

  test("a record and a blob that need several rows come back whole, even if closed meanwhile", async () => {
    const storage = await open();
    const content = noise(1_200_000);
    const record = JSON.stringify(content.toString("base64"));
    const large = { id: "b", appends: [{ stream: "s", position: 1, record }] };
    await storage.append(batch("a", { s: 0 }));
    const twice = [storage.append(large), storage.append(large), ...[1, 2].map(() => storage.putBlob("k", content))];
    expect((await Promise.all(twice)).map(outcome)).toEqual(Array(4).fill("ok"));
    await storage.append(batch("c", { s: 2 }));

    const [records, blob] = await Promise.all([storage.read("s", 0), storage.getBlob("k"), storage.close()]);
    expect(unwrap(records).join() === `"a",${record},"c"`).toBe(true);
    expect(content.equals(unwrap(blob))).toBe(true);
  });

  test("a lease is renewed by its holder, and passes to another only once it has expired", async () => {
    const storage = await open();
    expect(await storage.acquire(lease("me", 10), 0)).toEqual(ok(lease("me", 10)));
    expect(await storage.acquire(lease("me", 20), 5)).toEqual(ok(lease("me", 20)));
    expect(await storage.acquire(lease("you", 40), 19)).toEqual(ok(lease("me", 20)));
    expect(await storage.acquire(lease("you", 1.8e12), 20)).toEqual(ok(lease("you", 1.8e12)));
    await storage.release("w", "me");
    expect(await storage.lease("w")).toEqual(ok(lease("you", 1.8e12)));
    await storage.release("w", "you");
    expect(await storage.lease("w")).toEqual(ok(undefined));
  });

  test("closing finishes what was begun and refuses the rest", async () => {
    const storage = await open();
    const begun = storage.append(batch("a", { s: 0 }));
    await storage.close();
    const later = [await storage.append(batch("b", { s: 1 })), await storage.append(batch("c", { s: 1 }))];
    expect(outcome(await begun)).toBe("ok");
    expect([...later, await storage.read("s", 0)].map(outcome)).toEqual(Array(3).fill("503 storage-closed"));
  });
});

test("batches that share a transaction end as they would one by one", async () => {
  const batches = fc.array(
    fc.record({
      positions: fc.dictionary(fc.constantFrom("s", "t", "u"), fc.nat(2), { minKeys: 1 }),
      extra: fc.constantFrom({}, heldBy("me"), heldBy("me"), heldBy("you")),
    }),
    { maxLength: 12 },
  );
  async function play(storage: Storage, group: Batch[]) {
    await storage.acquire(lease("me", 10), 0);
    const outcomes = (await Promise.all(group.map(storage.append))).map(outcome);
    const streams = await Promise.all(["s", "t", "u"].map((name) => storage.read(name, 0)));
    const names = await storage.list("");
    await storage.close();
    return { outcomes, streams, names };
  }
  const property = fc.asyncProperty(batches, async (shapes) => {
    const group = shapes.map(({ positions, extra }, i) => batch(`b${i}`, positions, extra));
    expect(await play(unwrap(await openLibsql(":memory:")), group)).toEqual(await play(memoryStorage(), group));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
