import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const runtime = process.versions.bun ? "bun" : process.versions.deno ? "deno" : "node";

/** A test that replaces a module cannot share a process. */
const APART = readdirSync(source("test"), { recursive: true, encoding: "utf8" })
  .map((path) => `test/${path}`)
  .filter((path) => path.endsWith(".test.ts") && readFileSync(source(path), "utf8").includes("vi.mock("));

export default defineConfig({
  resolve: {
    alias: {
      "fenceline/core": source("src/core/index.ts"),
      "fenceline/edge": source("runtimes/edge.ts"),
      "fenceline/parser": source("src/parser/index.ts"),
      "fenceline/server": source("src/adapters/http/index.ts"),
      "fenceline/testing": source("src/adapters/testing/index.ts"),
      fenceline: source(`runtimes/${runtime}.ts`),
    },
  },
  // Many tests wait on a process or a timer, so there are more workers than cores.
  test: {
    projects: [
      // Loading the source afresh for every file would cost more than most of them take to run.
      // The console's tests need a browser, and have their own configuration.
      {
        extends: true,
        test: {
          name: "shared",
          isolate: false,
          include: ["test/**/*.test.ts"],
          exclude: [...APART, "test/console/**"],
        },
      },
      { extends: true, test: { name: "apart", include: APART } },
    ],
    restoreMocks: true,
    maxWorkers: "150%",
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
