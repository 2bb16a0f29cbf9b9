import { defineConfig, type Options } from "tsup";
import { bundleConsole } from "./src/adapters/console/bundle.ts";

/** Puts the finished console in place of the module that builds it, so that the package needs no bundler and no disk. */
const builtConsole: NonNullable<Options["esbuildPlugins"]>[number] = {
  name: "built-console",
  setup(build) {
    build.onLoad({ filter: /adapters[\\/]console[\\/]assets\.ts$/ }, async () => {
      const { assets, sources } = await bundleConsole("src/adapters/console");
      const credits = sources.filter((path) => path.includes("node_modules/")).map((path) => `//! ${path}\n`);
      return { contents: `${credits.join("")}export const assets = ${JSON.stringify(assets)};`, loader: "js" };
    });
  },
};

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
    "policy-worker": "src/adapters/sandbox/worker.ts",
  },
  dts: { entry: library },
  esbuildPlugins: [builtConsole],
  format: "esm",
  target: "node20",
  clean: true,
  // Deno resolves built-in modules only by their `node:` names.
  removeNodeProtocol: false,
});
