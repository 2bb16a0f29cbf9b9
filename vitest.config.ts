import { fileURLToPath } from "node:url";
import { configDefaults, defineConfig } from "vitest/config";

const source = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const runtime = process.versions.bun ? "bun" : process.versions.deno ? "deno" : "node";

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
    include: ["test/**/*.test.ts"],
    // These need a browser, and have their own configuration.
    exclude: [...configDefaults.exclude, "test/console/**"],
    maxWorkers: "150%",
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
