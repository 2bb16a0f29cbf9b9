import { readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "@libsql/client/sqlite3";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { scratch, writeTree } from "../support/scratch.ts";
import { onDisk, open, pdf, STORES, sourceOf } from "./support.ts";

const newIndex = () => join(scratch(), "cache", "index.db");
const numbered = (count, content) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`d/${n}.ts`, content(n)]));

/** The keys found, and how many texts were indexed to find them. */
async function observe({ keys }, pattern, files, more = {}) {
  let indexed = 0;
  const onProgress = (count) => {
    indexed = count;
  };
  return { keys: await keys(pattern, files, { onProgress, ...more }), indexed };
}

describe.each(Object.entries(STORES))("%s", (_name, store) => {
  test("~ ranks each text by its best chunk, and any query is only words", async () => {
    const tree = {
      "both.ts": `\uFEFF${"// filler line\r\n".repeat(200)}\r\nconst retryDelay = 5;\r\n`,
      "one.md": "There may be a delay.",
      "café.md": "Le café est fermé. 設定を保存する",
      "doc.pdf": pdf("invoices"),
      "binary.txt": "\0 retry delay",
      "unselected.md": "retry delay",
      ...numbered(5, (n) => `other${n}`),
    };
    const files = Object.keys(tree).filter((path) => path !== "unselected.md");
    const { find, keys } = open(await store(tree));
    const texts = [sourceOf("log:///1", "unrelated RETRY_DELAY")];

    const { hits } = unwrap(await find("~retry delay", files, { texts, members: Object.keys(tree) }));
    expect(hits.map(({ key }) => key).sort()).toEqual(["both.ts", "log:///1", "one.md"]);
    expect(hits[0].key).toBe("log:///1");
    const [{ start, end }] = hits.find(({ key }) => key === "both.ts").matches;
    expect(start).toBeGreaterThan(0);
    expect(tree["both.ts"].slice(1).slice(start, end)).toMatch(/^\/\/ filler.*retryDelay = 5;$/s);

    for (const [pattern, expected] of [
      ["~retrydelay", ["both.ts"]],
      ["~cafe", ["café.md"]],
      ["~保存", ["café.md"]],
      ["~the invoice", ["doc.pdf"]],
      [`~"invoice* AND (NEAR text: ^-' \0 \ud800`, ["doc.pdf"]],
      ['~"*()', []],
      ["~", []],
    ]) {
      expect(await keys(pattern, files), pattern).toEqual(expected);
    }
  });

  test("one changed file is one file indexed", async () => {
    const tree = numbered(20, (n) => `function f${n}() {}`);
    const { files: port, root } = await store(tree);
    const search = open({ files: port, root });
    const files = Object.keys(tree);
    for (const pattern of ["~f3", "&f3"])
      expect(await observe(search, pattern, files)).toEqual({ keys: ["d/3.ts"], indexed: 20 });
    const [expected, content] = [tree["d/3.ts"], "function g3() {}"].map((text) => new TextEncoder().encode(text));
    unwrap(await port.write({ path: "d/3.ts", expected, content }));
    for (const sigil of "~&") {
      expect(await observe(search, `${sigil}g3`, files)).toEqual({ keys: ["d/3.ts"], indexed: 1 });
      expect(await observe(search, `${sigil}f3`, files)).toEqual({ keys: [], indexed: 0 });
    }
  });
});

test("files that have long been still are trusted by their stamps, and no change hides behind one", async () => {
  const tree = numbered(500, (n) => `word${n}`);
  const [disk, indexPath, files] = [onDisk(tree), newIndex(), Object.keys(tree)];
  const at = (path) => join(disk.root, path);
  utimesSync(at("d/1.ts"), 1000, 1000);
  const first = open({ ...disk, indexPath });
  await first.keys("~word1", files);
  await sleep(2100);
  expect(await observe(first, "~word1", files)).toEqual({ keys: ["d/1.ts"], indexed: 0 });
  await first.search.close();
  expect(statSync(indexPath).mode & 0o777).toBe(0o600);

  const second = open({ ...disk, indexPath });
  writeFileSync(at("d/1.ts"), "other");
  utimesSync(at("d/1.ts"), 1000, 1000);
  rmSync(at("d/2.ts"));
  renameSync(at("d/3.ts"), at("d/moved.ts"));
  const found = await observe(second, "~other word1 word2 word3 word499", [...files, "d/moved.ts"]);
  expect({ ...found, keys: found.keys.sort() }).toEqual({ keys: ["d/1.ts", "d/499.ts", "d/moved.ts"], indexed: 1 });

  renameSync(at("d"), at("elsewhere"));
  symlinkSync("elsewhere", at("d"));
  expect(await second.keys("~word499", files)).toEqual([]);
});

test("~ ranks as FTS5's own bm25() does", async () => {
  const words = ["parse", "parsing", "Parsed", "file", "files", "retry", "हिन्दी", ..."uvwxyz"];
  const text = fc.array(fc.tuple(fc.constantFrom(...words), fc.integer({ min: 1, max: 30 })), {
    minLength: 1,
    maxLength: 4,
  });
  const texts = fc
    .sample(text, { seed: 1, numRuns: 80 })
    .map((runs) => runs.map(([word, n]) => `${word} `.repeat(n)).join(""));
  const tree = numbered(texts.length, (n) => `${texts[n]} only${n}`);
  const { keys } = open(onDisk(tree));
  const oracle = createClient({ url: ":memory:" });
  await oracle.batch([
    `CREATE VIRTUAL TABLE t USING fts5 (key UNINDEXED, text, tokenize = "porter unicode61 categories 'L* N* M*'")`,
    ...Object.entries(tree).map((args) => ({ sql: "INSERT INTO t VALUES (?, ?)", args })),
  ]);
  for (const query of ["parse", "retry files", "parsing parsed u", "हिन्दी x y z"]) {
    const { rows } = await oracle.execute("SELECT key FROM t WHERE t MATCH ? ORDER BY round(bm25(t), 12), rowid", [
      query.replaceAll(" ", " OR "),
    ]);
    expect(rows.length).toBeGreaterThan(10);
    expect(await keys(`~${query}`, Object.keys(tree)), query).toEqual(rows.map(({ key }) => key));
  }
  oracle.close();
});

test("two searches share one index while each changes it", async () => {
  const tree = numbered(40, (n) => `word${n}`);
  const [disk, indexPath, files] = [onDisk(tree), newIndex(), Object.keys(tree)];
  const [a, b] = [open({ ...disk, indexPath }), open({ ...disk, indexPath })];
  expect(await Promise.all([a.keys("~word1", files), b.keys("~word2", files)])).toEqual([["d/1.ts"], ["d/2.ts"]]);
  writeTree(disk.root, { "d/1.ts": "changed" });
  expect(await observe(a, "~changed", files)).toEqual({ keys: ["d/1.ts"], indexed: 1 });
  expect(await observe(b, "~changed", files)).toEqual({ keys: ["d/1.ts"], indexed: 0 });
  // For one of them most files stop being members, so they leave the index.
  expect(await a.keys("~word2", ["d/1.ts"])).toEqual([]);
  expect(await observe(b, "~word2", files)).toEqual({ keys: ["d/2.ts"], indexed: 39 });
});

test.each([
  ["is no database", (bytes) => bytes.fill("junk")],
  ["is cut short", (bytes) => bytes.subarray(0, 10_000)],
  ["has damaged pages", (bytes) => bytes.fill(0xa5, 8192)],
])("an index that %s is built again", async (_name, damage) => {
  const options = { ...onDisk({ "a.md": "needle" }), indexPath: newIndex() };
  const first = open(options);
  await first.keys("~needle", ["a.md"]);
  await first.search.close();
  writeFileSync(options.indexPath, damage(readFileSync(options.indexPath)));
  const second = open(options);
  expect(await observe(second, "~needle", ["a.md"])).toEqual({ keys: ["a.md"], indexed: 1 });
  await second.search.close();
  expect(await observe(open(options), "~needle", ["a.md"])).toEqual({ keys: ["a.md"], indexed: 0 });
});

test("another program's database at the index's path is left alone", async () => {
  const indexPath = join(scratch(), "theirs.db");
  const client = createClient({ url: `file:${indexPath}` });
  await client.execute("CREATE TABLE theirs (a)");
  client.close();
  const before = readFileSync(indexPath);
  expect(await open({ ...onDisk({ "a.md": "needle" }), indexPath }).keys("~needle", ["a.md"])).toEqual(["a.md"]);
  expect(readFileSync(indexPath).equals(before)).toBe(true);
});

test("a cancelled build answers nothing, and the next goes on from it", async () => {
  const tree = numbered(600, (n) => `word${n}`);
  const search = open(onDisk(tree));
  const controller = new AbortController();
  const onProgress = (indexed) => indexed > 0 && controller.abort();
  const files = Object.keys(tree);
  expect(await search.find("~word1", files, { onProgress, signal: controller.signal })).toMatchObject({
    problem: { status: 499 },
  });
  const { keys, indexed } = await observe(search, "~word599", files);
  expect(keys).toEqual(["d/599.ts"]);
  expect(indexed).toBeLessThan(600);
});

describe("with an embedder", () => {
  const TOPICS = [/cat|feline/g, /dog|hound/g, /car|engine/g];

  /** A model whose vector counts the words on each topic. It lists its answers backwards, as a server may. */
  function embedding(respond) {
    const requests = [];
    const fetch = async (url, { body, headers }) => {
      const { model, input } = JSON.parse(body);
      requests.push({ url, model, input, key: new Headers(headers).get("authorization") });
      const data = input.map((text, index) => ({
        index,
        embedding: TOPICS.map((topic) => text.match(topic)?.length ?? 0.01),
      }));
      return respond?.() ?? Response.json({ data: data.reverse() });
    };
    return {
      requests,
      fetch,
      embedder: { name: "topics", baseUrl: "http://127.0.0.1:9/v1/", apiKey: "sk-1", maxBytes: 4000 },
    };
  }

  test("~ ranks by meaning, and sends only what was selected and is no link", async () => {
    const tree = {
      "cat.md": `${"a dog\n".repeat(250)}\nthe cat`,
      "mixed.md": "cat and dog",
      "car.md": "an engine",
      "long.md": `feline ${"unsent ".repeat(600)}`,
      "other.md": "unsent member",
      "private.md": "unsent feline",
    };
    const disk = onDisk(tree);
    symlinkSync("private.md", join(disk.root, "leak.md"));
    symlinkSync("mixed.md", join(disk.root, "alias.md"));
    const { requests, ...model } = embedding();
    const indexPath = newIndex();
    const { find, keys, search } = open({ ...disk, ...model, indexPath });
    const files = ["car.md", "cat.md", "mixed.md", "long.md", "leak.md", "alias.md"];
    const members = [...files, "other.md"];

    const { hits } = unwrap(await find("~feline", files, { members }));
    expect(hits.map(({ key }) => key)).toEqual(["cat.md", "alias.md", "mixed.md", "car.md", "long.md"]);
    expect(hits[0].matches).toEqual([{ start: 1501, end: 1508 }]);
    expect(hits[1].realPath).toBe("mixed.md");
    expect(requests[0]).toEqual({
      url: "http://127.0.0.1:9/v1/embeddings",
      model: "topics",
      input: ["feline"],
      key: "Bearer sk-1",
    });
    expect(JSON.stringify(requests)).not.toContain("unsent");

    requests.length = 0;
    expect(await keys("~feline", files, { members, threshold: 0.9 })).toEqual(["cat.md"]);
    expect(requests.map(({ input }) => input)).toEqual([["feline"]]);
    await search.close();
    expect(readFileSync(indexPath, "latin1")).not.toMatch(/leak\.md|private\.md|other\.md/);
  });

  test.each([
    [
      "refuses the key",
      () => Response.json({ error: { message: "Bad key sk-1." } }, { status: 401 }),
      "answered 401: Bad key ….",
    ],
    ["answers something else", () => Response.json({ data: [] }), "did not answer with one vector for each text."],
  ])("one that %s is a 502 that says so", async (_name, respond, cause) => {
    const { find } = open({ ...onDisk({ "a.md": "cat" }), ...embedding(respond) });
    expect(await find("~cat", ["a.md"])).toMatchObject({
      problem: { status: 502, detail: `The embedder topics ${cause}` },
    });
  });
});
