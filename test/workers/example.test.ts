import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";

test("examples/delegation.mjs runs on the built package", async () => {
  const { fenceline } = user(fileURLToPath(new URL("../..", import.meta.url)));
  const { code, stdout, stderr } = await fenceline([], { command: [...LAUNCH_IN_PROJECT, "examples/delegation.mjs"] });
  expect([code, stderr, ...stdout.trimEnd().split("\n")]).toEqual([
    0,
    "",
    "main started worker://fruit",
    "main started worker://dairy",
    "Buy apples, pears and milk. (4 model calls)",
  ]);
});
