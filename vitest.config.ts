import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const runtime = process.versions.bun ? "bun" : process.versions.deno ? "deno" : "node";

/** These replace a module, so they cannot share a process. */
const APART = ["test/abuse/threads.test.ts", "test/adapters/libsql.test.ts"];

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
