import { readFile } from "node:fs/promises";
import { defineConfig, type Options } from "tsup";
import { regroup } from "./scripts/regroup.mjs";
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

/**
 * As ofetch loads, it makes a client on the global `fetch`, which costs Node a fifth of a launch. We use only
 * `createFetch`, so the rest of its entry is left out.
 */
const bareOfetch: NonNullable<Options["esbuildPlugins"]>[number] = {
  name: "bare-ofetch",
  setup(build) {
    build.onLoad({ filter: /ofetch[\\/]dist[\\/]node\.mjs$/ }, async ({ path }) => {
      const imported = /^import \{ \w+ as createFetch \}.*$/m.exec(await readFile(path, "utf8"));
      if (!imported) throw new Error("ofetch has changed how it gets createFetch.");
      return { contents: imported[0].replace("import", "export") };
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

const entry = {
  ...library,
  cli: "runtimes/cli.ts",
  "search-worker": "src/adapters/search/worker.ts",
  "calculator-worker": "src/adapters/exec/calculators/worker.ts",
  "tool-worker": "src/adapters/tools/worker.ts",
  "policy-worker": "src/adapters/sandbox/worker.ts",
};

export default defineConfig({
  entry,
  onSuccess: () => regroup("dist", Object.keys(entry)),
  dts: { entry: library },
  esbuildPlugins: [builtConsole, bareOfetch],
  format: "esm",
  target: "node20",
  clean: true,
  // Deno resolves built-in modules only by their `node:` names.
  removeNodeProtocol: false,
});
