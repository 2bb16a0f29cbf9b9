import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

test.each([
  ["host-tool", 'Accepting reserve {"item":"pen","count":5}\nReserved, with 7 left.\n'],
  ["worker-tool", "There are 9592.\n"],
  ["mcp", "It has src and test.\n"],
])("examples/%s.mjs runs on the built package", async (name, stdout) => {
  // The examples import this package by its name, which Deno knows only from its configuration.
  const command = [...LAUNCH_IN_PROJECT, `examples/${name}.mjs`];
  expect(await user(ROOT).fenceline([], { command })).toEqual({ code: 0, stdout, stderr: "" });
});
