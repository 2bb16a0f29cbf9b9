// Drives the built console in Chromium: npx vitest run --config test/console/vitest.config.ts
import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  resolve: base.resolve,
  test: {
    ...base.test,
    include: ["test/console/*.test.ts"],
    projects: undefined,
    maxWorkers: 2,
    expect: { poll: { timeout: 15_000 } },
  },
});
