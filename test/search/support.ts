import { createStorage } from "unstorage";
import { onTestFinished } from "vitest";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { unstorageFiles } from "../../src/adapters/files/unstorage.ts";
import { createSearch } from "../../src/adapters/search/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { mimetypeOf } from "../../src/core/text/mimetypes.ts";
import { scratch } from "../support/scratch.ts";

export const workerUrl = new URL("../../dist/search-worker.js", import.meta.url);

const SIGILS = { "//": "xpath", $: "jsonpath", "~": "semantic", "&": "graph" };

/** A string is read by its sigil, as in a heading. */
export function matcherOf(pattern) {
  if (typeof pattern !== "string") {
    return { dialect: "regex", raw: String(pattern), pattern: pattern.source, flags: pattern.flags };
  }
  const sigil = Object.keys(SIGILS).find((each) => pattern.startsWith(each));
  return { dialect: SIGILS[sigil] ?? "glob", raw: pattern };
}

export const sourceOf = (key, text) => ({ key, mimetype: mimetypeOf(key), text });

/** A Search that is closed when the test ends, with defaults for what a test does not care about. */
export function open(options = {}) {
  const search = createSearch({ workerUrl, fetch, ...options });
  onTestFinished(() => search.close());
  const limits = { timeoutMs: 20_000, signal: new AbortController().signal };
  const locate = (pattern, text, key = "a.txt", more = {}) =>
    search.locate(matcherOf(pattern), sourceOf(key, text), { ...limits, ...more });
  const find = (pattern, files, { texts = [], ...more } = {}) =>
    search.find({
      matcher: matcherOf(pattern),
      corpus: { files, texts },
      members: files,
      maxFileBytes: -1,
      onProgress() {},
      ...limits,
      ...more,
    });
  return {
    search,
    locate,
    find,
    matched: async (pattern, text, key) =>
      unwrap(await locate(pattern, text, key)).map(({ start, end }) => text.slice(start, end)),
    keys: async (...args) => unwrap(await find(...args)).hits.map(({ key }) => key),
    counts: async (...args) =>
      Object.fromEntries(unwrap(await find(...args)).hits.map(({ key, count }) => [key, count])),
  };
}

const unstored = async (tree) => {
  const files = unstorageFiles(createStorage());
  for (const [path, content] of Object.entries(tree)) {
    unwrap(await files.write({ path, expected: null, content: new Uint8Array(Buffer.from(content)) }));
  }
  return { files };
};

export const onDisk = (tree) => unwrap(openDiskFiles(scratch(tree)));

/** Each makes the `files` and `root` options from a tree. */
export const STORES = { "on disk": onDisk, "with no disk": unstored };

/** Enough text that a search leaves the calling thread and starts ripgrep. It matches no test's pattern. */
export const BALLAST = { "ballast.txt": `${"-".repeat(63)}\n`.repeat(17_000) };

/** A one-page PDF with a line for each string. */
export function pdf(...lines) {
  const content = `BT /F1 12 Tf 14 TL 72 720 Td ${lines.map((line) => `(${line}) Tj T*`).join(" ")} ET`;
  const stream = `${Buffer.from(content).toString("hex")}>`;
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
    `<</Length ${stream.length}/Filter/ASCIIHexDecode>>\nstream\n${stream}\nendstream`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
  ];
  const body = objects.map((object, at) => `${at + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`);
}
