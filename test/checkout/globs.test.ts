import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { globTest } from "../../src/core/address/globs.ts";
import { foundPaths, project } from "../support/harness.ts";

test("a glob of many stars answers on a long name", async () => {
  const name = "a".repeat(200);
  const { one } = await project({ [name]: "", [`${name}b`]: "" });
  expect(foundPaths(await one(`FIND (${"*a".repeat(30)}*b)`))).toEqual([`${name}b`]);
});

test("giving up retries between stars changes no answer", () => {
  const joined = (...parts: string[]) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 8 }).map((chosen) => chosen.join(""));
  const globs = joined("*", "*", "a", "b", "ab", "?", ".", "[ab]", "{a,bb}", "/", "**/");
  const property = fc.property(globs, joined("a", "b", "ab", "a", ".", "/"), (glob, path) => {
    const plain = picomatch.makeRe(glob, { dot: true, nonegate: true, posix: true });
    expect(globTest(glob, { dot: true })(path)).toBe(plain.test(path));
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test("an exclusion that names nothing excludes nothing, and an endless one is refused", async () => {
  const { one } = await project({ a: "a" }, { settings: { exclude: ["/"] } });
  expect((await one("READ (a)")).status).toBe(200);
  await expect(project({}, { settings: { exclude: ["a".repeat(70_000)] } })).rejects.toThrow("4,096");
});
