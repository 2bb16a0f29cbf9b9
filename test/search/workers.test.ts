import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scratch, writeTree } from "../support/scratch.ts";
import { onDisk, open, workerUrl } from "./support.ts";

const LONG = "a needle\n".repeat(40_000);
const problemOf = (result) => !result.ok && `${result.problem.status} ${result.problem.type.split(":").at(-1)}`;

const RUNAWAYS = [
  ["an exponential pattern", /(a+)+$/, `${"a".repeat(50)}!`, "a.txt"],
  ["a polynomial pattern", /.*.*.*.*.*\d/, "ax".repeat(300), "a.txt"],
  ["a pattern inside a JSONPath", "$[?search(@, '.*.*.*.*.*x[0-9]')]", `["${"ax".repeat(300)}"]`, "a.json"],
];

test.each(RUNAWAYS)("%s ends at its limit while other searches go on", async (_name, pattern, text, key) => {
  const { locate, find, matched } = open(onDisk({ [key]: text }));
  const runaways = [locate(pattern, text, key, { timeoutMs: 100 }), find(pattern, [key], { timeoutMs: 100 })];
  expect(await matched("needle", "a needle")).toEqual(["needle"]);
  expect((await Promise.all(runaways)).map(problemOf)).toEqual(["400 match-timeout", "400 match-timeout"]);
  expect(await matched(/needle/, LONG)).toHaveLength(40_000);
});

test("a pattern with no limit leaves the event loop free, and ends on abort or close", async () => {
  const [, pattern, text] = RUNAWAYS[1];
  const { locate, search, matched } = open();
  const controller = new AbortController();
  const aborted = locate(pattern, text, "a.txt", { timeoutMs: -1, signal: controller.signal });
  const closed = locate(pattern, text, "a.txt", { timeoutMs: -1 });
  expect(await matched(/needle/, LONG)).toHaveLength(40_000);
  controller.abort();
  expect(problemOf(await aborted)).toBe("499 cancelled");
  await search.close();
  expect(problemOf(await closed)).toBe("499 cancelled");
});

test("a small text needs no worker, and a worker that crashes fails one call", async () => {
  const folder = scratch({ "worker.mjs": "process.exit(1);" });
  const { locate, matched } = open({ workerUrl: pathToFileURL(join(folder, "worker.mjs")) });
  expect(await matched(/\w+\s*=/, "let a = 1")).toEqual(["a ="]);
  expect(problemOf(await locate("needle", LONG))).toBe("500 search-failed");
  writeTree(folder, { "worker.mjs": `import ${JSON.stringify(workerUrl.href)};` });
  expect(await matched("needle", LONG)).toHaveLength(40_000);
});

test("more matches than can be listed are refused", async () => {
  expect(problemOf(await open().locate(/a/, "a".repeat(1_000_001)))).toBe("413 too-many-matches");
});
