import { defineConfig } from "tsup";

const library = {
  node: "runtimes/node.ts",
  bun: "runtimes/bun.ts",
  deno: "runtimes/deno.ts",
  edge: "runtimes/edge.ts",
  core: "src/core/index.ts",
  parser: "src/parser/index.ts",
  server: "src/adapters/http/index.ts",
  testing: "src/adapters/testing/index.ts",
};

export default defineConfig({
  entry: {
    ...library,
    cli: "runtimes/cli.ts",
    "search-worker": "src/adapters/search/worker.ts",
    "calculator-worker": "src/adapters/exec/calculators/worker.ts",
    "tool-worker": "src/adapters/tools/worker.ts",
  },
  dts: { entry: library },
  format: "esm",
  target: "node20",
  clean: true,
  // Deno resolves built-in modules only by their `node:` names.
  removeNodeProtocol: false,
});
