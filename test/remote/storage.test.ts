import { deflateSync } from "node:zlib";
import { createClient } from "@libsql/client/web";
import { openStorage, type Storage, type StorageOptions } from "fenceline";
import { createStorage } from "unstorage";
import fsLite from "unstorage/drivers/fs-lite";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { serverAt } from "../../src/adapters/storage/remote-address.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { bytes, outcome, problemOf } from "../adapters/support.ts";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { hranaServer, isCommit, noise, TOKEN } from "./support.ts";

async function open(options: StorageOptions) {
  const storage = await openStorage(options);
  onTestFinished(() => storage.close());
  return storage;
}

const add = (storage: Storage, position: number, { stream = "s", record = `${position}` } = {}) =>
  storage.append({ id: `${stream}${position}`, appends: [{ stream, position, record }] });

/** The one line that opening gives. */
async function refusal(options: unknown) {
  const result = await openLibsql(options as StorageOptions);
  expect(JSON.stringify(result)).not.toContain("canary");
  return `${outcome(result)}: ${problemOf(result).detail} ${problemOf(result).recovery}`;
}

test.each([
  ["PRAGMA synchronous = FULL", "unsupported"],
  ["VACUUM", "unsupported"],
  ["CREATE TEMP TABLE t (a)", "unsupported"],
  ["BEGIN", "TRANSACTION_TIMEOUT"],
  ["SELECT zeroblob(8000000)", "RESPONSE_TOO_LARGE"],
])("the test server refuses %s", async (sql, cause) => {
  await expect(createClient((await hranaServer()).storage).execute(sql)).rejects.toThrow(cause);
});

describe("opening", () => {
  test.each([
    ["libsql://db.example.com", "https://db.example.com/"],
    ["LIBSQL://db.example.com:8080?tls=0", "http://db.example.com:8080/"],
    ["https://example.com/sql", "https://example.com/sql/"],
    ["wss://db.example.com/", "wss://db.example.com/"],
    ["http://localhost:8080", "http://localhost:8080/"],
    ["ws://[::1]:8080", "ws://[::1]:8080/"],
    ["http://db.example.com", "unencrypted"],
    ["ws://127.0.0.1.example.com", "unencrypted"],
    ["libsql://db.example.com?authToken=canary", "credentials"],
    ["https://user:canary@db.example.com", "credentials"],
    ["https://db.example.com?key=canary", "a query"],
    ["postgres://user:canary@db.example.com", "postgres://"],
    ["libsql:db.example.com", "not a valid URL"],
    ["https://", "not a valid URL"],
  ])("%s gives %s", (location, expected) => {
    const server = serverAt(location);
    if (server.ok) expect(server.value.href).toBe(expected);
    else expect(server.problem).toMatchObject({ status: 400, detail: expect.stringContaining(expected) });
    expect(JSON.stringify(server)).not.toContain("canary");
  });

  test.each([
    ["http", "canary-wrong", /^401 database-token: .*127\.0\.0\.1.* refused the token/],
    ["ws", "canary-wrong", /^401 database-token: .* refused the token/],
    ["http", undefined, /^401 database-token: .* needs a token.*FENCELINE_DB_TOKEN/],
    ["http", "canary\nsplit", /^400 database-token: .*line break/],
    ["http", ["canary"], /^400 invalid-database: The option storage\.authToken /],
  ])("over %s, the token %j is one line", async (scheme, authToken, expected) => {
    expect(await refusal({ ...(await hranaServer({ scheme })).storage, authToken })).toMatch(expected);
  });

  test("a misspelt option is named, and a token may end in a line break", async () => {
    const { url } = (await hranaServer()).storage;
    expect(await refusal({ url, token: TOKEN })).toContain("storage.token");
    expect(outcome(await add(await open({ url, authToken: `${TOKEN}\n` }), 0))).toBe("ok");
  });

  test.each(["http", "ws"])("over %s, a URL with no database behind it is one line", async (scheme) => {
    const [stopped, other] = [await hranaServer({ scheme }), await modelServer({ replies: [] })];
    stopped.stop();
    for (const url of [stopped.storage.url, other.origin.replace("http", scheme)])
      expect(await refusal(url)).toMatch(`503 storage-unreachable: The database at ${url} cannot be reached: `);
  });

  test.each([
    ["CREATE TABLE orders (id)", "422 foreign-database"],
    ["CREATE TABLE fenceline_format_2 (unused)", "422 database-format"],
  ])("after %s, the database is refused and left as it was", async (sql, expected) => {
    const server = await hranaServer();
    server.exec(sql);
    expect(await refusal(server.storage)).toMatch(expected);
    expect(server.column("SELECT sql FROM sqlite_master")).toEqual([sql]);
  });

  test("a database file can be put behind a server", async () => {
    const server = await hranaServer();
    await add(await open({ url: server.path }), 0);
    expect(await (await open(server.storage)).read("s", 0)).toEqual(ok(["0"]));
  });
});

describe.each(["http", "ws"])("faults over %s", (scheme) => {
  test.each([
    ["drop", 1],
    ["mute", 1],
    ["reset", 0],
    [502, 0],
  ] as const)("%s is a 503 for the whole group, and sending it again stores it once", async (fault, stored) => {
    const server = await hranaServer({ scheme });
    const storage = await open({ ...server.storage, timeoutMs: fault === "mute" ? 500 : undefined });
    const streams = [..."abcdefgh"];
    const send = async () => (await Promise.all(streams.map((stream) => add(storage, 0, { stream })))).map(outcome);

    server.fault = () => fault;
    expect(new Set(await send())).toEqual(new Set(["503 storage-unreachable"]));
    expect(server.trips.filter(isCommit).length).toBeLessThan(streams.length);
    expect(server.column("SELECT count(*) FROM records")).toEqual([stored * streams.length]);

    server.fault = () => undefined;
    expect(new Set(await send())).toEqual(new Set(["ok"]));
    expect(server.column("SELECT count(*) FROM records")).toEqual([streams.length]);
  });
});

test("a refusal in the server's own words is final, and does not repeat the token", async () => {
  const server = await hranaServer();
  const storage = await open(server.storage);
  server.fault = () => 400;
  expect(problemOf(await add(storage, 0))).toMatchObject({
    status: 500,
    detail: expect.stringMatching(/Bearer \[token]/),
  });
});

describe("sizes", () => {
  test("a blob larger than any answer is kept in pieces, which go when it does", async () => {
    const server = await hranaServer();
    const [storage, content] = [await open(server.storage), noise(8_000_000)];
    await storage.putBlob("k", content);
    await add(storage, 0, { record: `"${noise(1_200_000).toString("base64")}"` });
    expect(content.equals(unwrap(await storage.getBlob("k")))).toBe(true);

    server.exec("DELETE FROM pieces WHERE number = 3");
    expect(outcome(await storage.getBlob("k"))).toBe("422 database-damaged");
    await Promise.all([storage.deleteBlob("k"), storage.delete("s")]);
    expect(server.column("SELECT count(*) FROM pieces")).toEqual([0]);
  });

  test.each([
    ["of more bytes than an answer may have", 8, 750_000],
    ["of thousands of records", 2001, 8],
  ])("a stream %s is read in pages", async (_, count, size) => {
    const server = await hranaServer();
    const storage = await open(server.storage);
    const records = Array.from({ length: count }, (_, at) => `"${at} ${noise(size, at).toString("base64")}"`);
    const rows = records.map(
      (record, at) => `((1 << 32) + ${at}, 'b', x'${deflateSync(record, { level: 0 }).toString("hex")}')`,
    );
    server.exec(`INSERT INTO streams VALUES (1, 's'); INSERT INTO records VALUES ${rows.join()}`);
    server.trips.length = 0;
    expect(unwrap(await storage.read("s", 0)).join() === records.join()).toBe(true);
    expect([3, 4]).toContain(server.trips.length);
  });
});

describe("a blob store", () => {
  const large = noise(100_000);

  test.each([
    ["memory", () => createStorage()],
    ["a folder", () => createStorage({ driver: fsLite({ base: scratch() }) })],
  ])("in %s takes the large blobs, under any key, until they are deleted", async (_, make) => {
    const [server, blobs] = [await hranaServer(), make()];
    const storage = await open({ ...server.storage, blobs });
    const keys = ["w/a?x", "w/a?y", "W/a?x"];
    for (const [at, key] of keys.entries()) await storage.putBlob(key, large.subarray(at));
    await storage.putBlob("small", bytes("123"));
    expect(await blobs.getKeys()).toHaveLength(3);
    expect(server.column("SELECT sum(length(body)) FROM blobs")[0]).toBeLessThan(100);
    for (const [at, key] of keys.entries())
      expect(large.subarray(at).equals(unwrap(await storage.getBlob(key)))).toBe(true);

    const without = await open(server.storage);
    expect(await without.getBlob("small")).toEqual(ok(bytes("123")));
    expect(outcome(await without.getBlob(keys[0]))).toBe("404 blob-elsewhere");
    for (const key of keys) await storage.deleteBlob(key);
    expect(await blobs.getKeys()).toEqual([]);
  });

  test("that is broken is found at opening, one that breaks is waited for, and one that keeps nothing is refused", async () => {
    const { storage: server } = await hranaServer();
    const broken = () => Promise.reject(new Error("https://canary@store"));
    const store = (driver: object) =>
      createStorage({ driver: { hasItem: () => false, getItem: () => null, getKeys: () => [], ...driver } });
    expect(await refusal({ ...server, blobs: store({ getItem: broken }) })).toContain("blob store");

    const put = async (blobs) => outcome(await (await open({ ...server, blobs })).putBlob("k", large));
    expect(await put(store({ setItem: broken }))).toBe("503 storage-unreachable");
    expect(await put(store({}))).toBe("403 blobs-unwritable");
    expect(outcome(await (await open(server)).getBlob("k"))).toBe("404 blob-missing");
  });
});
