import { expect, test } from "vitest";
import { holding, PLACES } from "../checkout/support.ts";

const filler = (lines) => "// é filler\r\n".repeat(lines);

/** Enough text that workers list the files. Entries are always read and listed by the core. */
const TREE = {
  ...Object.fromEntries(
    Array.from({ length: 9 }, (_, n) => [`d/${n}.ts`, `${filler(n * 900)}${"ship(parcel);\n".repeat(1 + (n % 3))}`]),
  ),
  "d/copy.ts": "ship(parcel);\n",
  "d/own.ts": "\uFEFF/* 😀 */ function ship(parcel) {\r  return weigh(parcel);\r}",
  "d/long.js": `${"x=1;".repeat(80_000)}function weigh(){}/*😀*/ship(parcel)`,
  "d/page.html": "<h1>ship(parcel)</h1>",
};

const PATTERNS = ["/ship\\(p/", "/\\w+\\s*\\(parcel/", "&ship", "&<ship", "~ship parcel"];

test("files are listed as entries are, and a page is a part of the whole list with the same totals", async () => {
  const answers = [];
  for (const [, prefix] of PLACES) {
    const { one } = await holding(prefix, TREE);
    const ask = async (scope, pattern) => {
      const { body, facts } = await one(`FIND (:d/*) ${scope} ${pattern}`);
      return { items: JSON.parse(body?.text.replaceAll(prefix, "") ?? "[]"), ...facts };
    };
    const lists = [];
    for (const pattern of PATTERNS) {
      const all = await ask("<1,-1>", pattern);
      const total = `${all.items.length} results`;
      expect(all.items.length, pattern).toBeGreaterThan(10);
      expect(await ask("<2,8>", pattern)).toEqual({ ...all, items: all.items.slice(1, 8), range: `<2,8> of ${total}` });
      expect(await ask("<50,60>", pattern)).toEqual({ ...all, items: [], range: `none of ${total}` });
      lists.push([all.matched, all.items]);
    }
    answers.push(lists);
  }
  expect(answers[0]).toEqual(answers[1]);
});
