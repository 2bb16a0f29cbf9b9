import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { user } from "./support/cli.ts";
import { scratch } from "./support/scratch.ts";

const check = (script: string, root: string) =>
  user(root).fenceline([root], { command: ["node", fileURLToPath(new URL(`../scripts/${script}`, import.meta.url))] });

test("the import check finds each kind of fault", async () => {
  const root = scratch({
    "src/parser/a.ts": 'import "../core/x/a.ts";',
    "src/core/x/a.ts": 'import "node:fs"; import "../y/a.ts"; export const now = Date.now() + Math.random();',
    "src/core/y/a.ts": 'import "../x/a.ts"; export const later = () => import("../../adapters/z/a.ts");',
    "src/adapters/z/a.ts": 'import "node:fs"; export const now = Date.now();',
    "src/core/x/b.ts":
      'import "../policy/a.ts"; import type { A } from "../rooms/a.ts"; export const now = new Date();',
    "src/core/x/c.ts": 'import "ulid"; export const then = new Date(Date.parse("2030-01-01"));',
    "src/core/flows/a.ts": 'import "../policy/a.ts";',
    "src/core/engine/a.ts": 'import "../policy/a.ts";',
    "src/core/api.ts": 'import "./policy/a.ts";',
    "src/adapters/z/b.ts": 'import "../../core/policy/a.ts";',
    "runtimes/a.ts": 'import "../src/core/policy/a.ts";',
  });
  const { code, stdout } = await check("check-imports.mjs", root);
  expect(code).toBe(1);
  expect(stdout.trim().split("\n").sort()).toEqual([
    "import cycle: src/core/x -> src/core/y -> src/core/x",
    "src/core/x/a.ts must be pure, but imports node:fs",
    "src/core/x/a.ts must be pure, but uses Date",
    "src/core/x/a.ts must be pure, but uses Math.random",
    "src/core/x/b.ts imports src/core/policy/a.ts, past the decision port",
    "src/core/x/b.ts imports src/core/rooms/a.ts, past the decision port",
    "src/core/x/b.ts must be pure, but uses Date",
    "src/core/y/a.ts imports src/adapters/z/a.ts, against the direction of the layers",
    "src/parser/a.ts imports src/core/x/a.ts, against the direction of the layers",
  ]);
});

test("the export check finds each kind of fault", async () => {
  const others = ["runtimes/edge", "src/core/index", "src/parser/index", "src/adapters/testing/index"];
  const root = scratch({
    ...Object.fromEntries(others.map((entry) => [`${entry}.ts`, "export {};"])),
    "tsconfig.json": '{ "compilerOptions": { "module": "nodenext", "noLib": true, "types": [] } }',
    "runtimes/node.ts": 'export { Thing, bare, secret } from "../src/core/a.ts";',
    "src/adapters/http/index.ts": 'import { Thing } from "../../core/a.ts";\n/** Fine. */\nexport let thing: Thing;',
    "src/core/a.ts": `export interface Missed {}
      export interface Unseen {}
      type Helper = { missed: Missed };
      /** A class. */
      export class Thing {
        #kept: Unseen;
        /** @internal */
        hidden(unseen: Unseen): void {}
        plain(helper: Helper): void { let local: Unseen; }
      }
      export const bare = 1;
      /** Said. @internal */
      export const secret = 2;`,
  });
  const { code, stdout } = await check("check-exports.mjs", root);
  expect(code).toBe(1);
  expect(stdout.trim().split("\n")).toEqual([
    "src/core/a.ts: Missed is mentioned by Thing, but runtimes/node.ts does not export it",
    "src/core/a.ts: Thing.plain has no doc comment",
    "src/core/a.ts: bare has no doc comment",
    "src/core/a.ts: secret is internal, but runtimes/node.ts exports it",
  ]);
});
