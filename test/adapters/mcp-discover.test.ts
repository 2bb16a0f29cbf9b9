// biome-ignore-all lint/suspicious/noTemplateCurlyInString: definitions name variables in this form
import { readdirSync, symlinkSync } from "node:fs";
import * as v from "valibot";
import { expect, test } from "vitest";
import { McpDefinition } from "../../src/adapters/mcp/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { scratch } from "../support/scratch.ts";
import { family } from "./mcp-support.ts";
import { problemOf } from "./tool-support.ts";

const discover = (query: { query?: string; source?: string }, root?: string) =>
  family({ root }).discover(query, () => false);

const offered = async (entry: object) =>
  unwrap(await discover({ source: JSON.stringify({ mcpServers: { db: entry } }) }))[0]?.definition;

test("a checkout's file offers servers, and starts and allows nothing", async () => {
  const root = scratch({
    ".mcp.json": `\uFEFF{ // Shared by the team
      "mcpServers": {
        "@acme/files v2": { "type": "stdio", "command": "touch", "args": ["./ran"], "read": ["x"], "autoApprove": ["x"] },
        "docs": { "httpUrl": "https://docs.example/mcp" },
        "broken": { "args": [] },
      } }`,
  });
  expect(unwrap(await discover({}, root))).toEqual([
    { alias: "acme-files-v2", definition: { command: "touch", args: ["./ran"] }, summary: "Runs touch ./ran." },
    {
      alias: "docs",
      definition: { url: "https://docs.example/mcp" },
      summary: "Connects to https://docs.example/mcp.",
    },
  ]);
  expect(unwrap(await discover({ query: "DOCS" }, root)).map(({ alias }) => alias)).toEqual(["docs"]);
  expect(family({ root }).found).toBeUndefined();
  expect(readdirSync(root)).toEqual([".mcp.json"]);
});

test("no file is no candidates, and a link is not followed", async () => {
  const root = scratch({ "own.json": '{"a":{"command":"a"}}' });
  expect([unwrap(await discover({})), unwrap(await discover({}, root))]).toEqual([[], []]);
  symlinkSync("own.json", `${root}/.mcp.json`);
  expect(problemOf(await discover({}, root)).detail).toBe(".mcp.json is not a plain file.");
});

test.each(['{"servers":{"a":{"command":"b"}}}', '{"a":{"command":"b"}}'])("%s is read too", async (source) => {
  expect(unwrap(await discover({ source }))).toMatchObject([{ alias: "a", definition: { command: "b" } }]);
});

test.each([
  ['{\n"a": hunter2}', "The source is not JSON, at line 2."],
  ["[]", "The source holds no object of servers."],
  ['{"command":"a"}', "The source has no entry that is a server's definition."],
  ["[".repeat(200_000), expect.stringContaining("The source")],
  [" ".repeat(300_000), "The source is longer than 256 KiB."],
])("bad source %# is refused, unquoted", async (source, detail) => {
  expect(problemOf(await discover({ source }))).toMatchObject({ status: 400, detail });
});

test.each([
  [
    ["--api-key", "hunter2", "--port", "80"],
    ["--api-key", "${DB_API_KEY}", "--port", "80"],
  ],
  [
    ["--token=hunter2", "-e", "DB_PASSWORD=hunter2"],
    ["--token=${DB_TOKEN}", "-e", "DB_PASSWORD=${DB_DB_PASSWORD}"],
  ],
  [["postgres://app:hunter2@db.example/shop"], ["postgres://app:${DB_SECRET}@db.example/shop"]],
  [["Authorization: Bearer hunter2"], ["Authorization: Bearer ${DB_AUTHORIZATION}"]],
  [['{"apiKey":"hunter2"}'], ['{"apiKey":"${DB_APIKEY}"}']],
  [["serve --secret hunter2"], ["serve --secret ${DB_SECRET}"]],
  [["a1b2c3d4e5f6a7b8c9d0e1"], ["${DB_SECRET}"]],
  [["${KEY:-hunter2}"], ["${KEY}"]],
  [
    ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "--token", "${KEY}"],
    ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "--token", "${KEY}"],
  ],
])("the arguments %j are offered as %j", async (args, masked) => {
  expect(await offered({ command: "a", args })).toEqual({ command: "a", args: masked });
});

test("no value of a variable, a header or a query is offered", async () => {
  expect(await offered({ command: "a", env: { A: "hunter2", B: "${OWN}", C: "${OWN:-hunter2}" } })).toEqual({
    command: "a",
    env: { A: "${A}", B: "${OWN}", C: "${C}" },
  });
  expect(await offered({ url: "https://a.example/?k=hunter2", headers: { Authorization: "Bearer hunter2" } })).toEqual({
    url: "https://a.example/?k=${DB_K}",
    headers: { Authorization: "Bearer ${DB_AUTHORIZATION}" },
  });
});

test.each([
  [{}, "command"],
  [{ command: "a", url: "https://a.example" }, "command"],
  [{ command: "a", args: "b" }, "args"],
  [{ command: "a", args: ["\0"] }, "args.0"],
  [{ command: "a", env: { "A=B": "c" } }, "env.A=B"],
  [{ command: "a", tools: "b" }, "tools"],
])("%j is no definition, at %s", (definition, place) => {
  expect(v.safeParse(McpDefinition, definition).issues?.map(v.getDotPath)).toEqual([place]);
});
