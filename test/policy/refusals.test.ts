import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { REFUSALS } from "../../src/core/decisions/refusals.ts";

// Each file in refusals/ default-exports an object from a code to an async function that gives the Problem it reached.
const files = readdirSync(new URL("refusals/", import.meta.url)).filter((name) => name.endsWith(".ts"));
const modules = await Promise.all(files.map((name) => import(`./refusals/${name.slice(0, -3)}.ts`)));
const fixtures = modules.flatMap((module, index) =>
  Object.entries<() => Promise<unknown>>(module.default).map(([code, reach]) => [code, files[index], reach] as const),
);

test("every refusal code has a fixture, and every fixture a code", () => {
  expect([...new Set(fixtures.map(([code]) => code))].sort()).toEqual(Object.keys(REFUSALS).sort());
});

test.each(fixtures)("inv-extension-refusal-closed-and-diagnosable: %s (%s)", async (code, _, reach) => {
  expect(await reach()).toMatchObject({
    code,
    boundary: expect.stringMatching(/./),
    detail: expect.stringMatching(/^.+$/),
  });
});
