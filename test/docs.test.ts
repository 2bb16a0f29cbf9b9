import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { page as policyReference } from "../scripts/policy-tables.mjs";
import { table } from "../scripts/settings-table.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const PAGES = [
  "README.md",
  "SECURITY.md",
  "CONTRIBUTING.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
].filter((page) => page.endsWith(".md"));
const text = (page: string) => readFileSync(join(ROOT, page), "utf8");

test("the table of settings is the one that scripts/settings-table.mjs makes", () => {
  expect(text("docs/settings.md").slice(-table.length)).toBe(table);
});

test("the policy reference is the one that scripts/policy-tables.mjs makes", () => {
  expect(text("docs/policy-reference.md")).toBe(policyReference);
});

test("every link between pages leads somewhere, and the README lists every page", () => {
  const links = PAGES.flatMap((page) =>
    [...text(page).matchAll(/\]\(([\w./-]+\.\w+)(#[\w-]+)?\)/g)].map(([, to]) => join(dirname(page), to)),
  );
  expect(links.filter((link) => !existsSync(join(ROOT, link)))).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !text("README.md").includes(`(${page})`))).toEqual([]);
});
