import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { scratch } from "../support/scratch.ts";
import { type Extras, executors, isRunning, PATH, resource } from "./executor-support.ts";
import { otherProcesses, outcome } from "./support.ts";

const others = otherProcesses();

const FOREVER = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)";

describe("calls", () => {
  test.each<[string, Extras, string]>([
    ["jq", {}, "pure"],
    ["jq", { target: resource("worker://~/a.json", "1") }, "read"],
    ["sqlite", {}, "pure"],
    ["sqlite", { target: "new.db" }, "host"],
  ])("%s with %j is %s", async (name, extras, effect) => {
    const { root, prepare } = executors();
    expect(unwrap(await prepare(name, "x", extras))).toMatchObject({ effect, command: "x", channels: ["results"] });
    expect(readdirSync(root)).toEqual([]);
  });

  test.each<[string, string, string, Extras, string]>([
    ["no filter", "jq", " ", {}, "400 empty-command"],
    ["an unknown option", "jq", ".", { rawfile: "a" }, "400 bad-options"],
    ["an input that cannot be read", "jq", ".", { target: resource("worker://~/a") }, "404 entry-not-found"],
    ["a huge filter", "jq", "1".repeat(20_000), {}, "413 too-large"],
    ["a huge input", "jq", ".", { target: resource("worker://~/a", " ".repeat(34e6)) }, "413 too-large"],
    ["a NUL, which would hide what follows it", "sqlite", "SELECT 1\0", {}, "400 invalid-command"],
    ["an option", "sqlite", "SELECT 1", { cwd: "a" }, "400 bad-options"],
    ["a resource for a database", "sqlite", "SELECT 1", { target: resource("worker://~/a") }, "400 target-not-found"],
    ["a database outside the root", "sqlite", "SELECT 1", { target: "../a.db" }, "400 target-not-found"],
    ["a database in a missing folder", "sqlite", "SELECT 1", { target: "no/a.db" }, "400 target-not-found"],
  ])("%s is refused", async (_, name, body, extras, expected) => {
    expect(outcome(await executors().prepare(name, body, extras))).toBe(expected);
  });

  test("a worker that does not load is a failure with a cause", async () => {
    const workerUrl = pathToFileURL(join(scratch(), "absent.js"));
    const { problem, results } = await executors({ workerUrl }).run("jq", ".");
    expect([problem?.detail, results]).toEqual(["The process for jq crashed.", ""]);
  });
});

describe("jq", () => {
  const input = (text: string) => ({ target: resource("worker://~/a.json", text) });

  test.each<[string, string, Extras, number, string | RegExp]>([
    ["filters its target", ".a[]", input('{"a":["€",[2]]}'), 0, '"€"\n[\n  2\n]\n'],
    ["takes its options", ".[0], .", { ...input('"a" 2'), raw: true, compact: true, slurp: true }, 0, 'a\n["a",2]\n'],
    ["reads a large input", "length", input(JSON.stringify(Array(300_000).fill("é"))), 0, "300000\n"],
    ["takes a filter that starts with a dash", "-length", input("[1]"), 0, "-1\n"],
    ["reports an error that follows output", '1, error("boom")', {}, 5, /^1\n.*boom/],
    ["reports a bad filter", ".[", {}, 3, /syntax error/],
  ])("%s", async (_, filter, extras, exitCode, results) => {
    const expected = typeof results === "string" ? results : expect.stringMatching(results);
    expect(await executors().run("jq", filter, extras)).toEqual({ exitCode, results: expected });
  });

  test("sees none of the host's variables or files", async () => {
    const root = scratch({ "data.json": '"canary"' });
    const { run } = executors({ root, env: { PATH, KEY: "canary" }, envAllow: ["*"] });
    expect((await run("jq", "[$ENV.KEY, env.PATH]", { compact: true })).results).toBe('[null,"/"]\n');
    const imported = await run("jq", `import "data" as $d {search: "${root}"}; $d`);
    expect(imported.results).toContain("module not found");
  });
});

describe.each<[string, Extras]>([
  ["in memory", {}],
  ["on a file", { target: "a.db" }],
])("sqlite %s", (_, extras) => {
  test("runs every statement, wherever else a semicolon stands", async () => {
    const sql = `-- first; a comment
      CREATE TABLE "a;" ([b;] TEXT); /* ; */ ;;
      CREATE TEMP TRIGGER t AFTER INSERT ON "a;" BEGIN
        UPDATE "a;" SET [b;] = CASE WHEN 1 THEN [b;] || '!' END;
      END;
      INSERT INTO "a;" VALUES ('it''s; €');
      SELECT * FROM \`a;\`;
      SELECT 9007199254740993 AS n, 1.5 AS n, NULL AS z, x'00ff' AS b, 1e999 AS i -- the end;`;
    const { exitCode, results } = await executors().run("sqlite", sql, extras);
    expect([exitCode, ...results.split("\n").slice(0, 2)]).toEqual([
      0,
      `{"b;":"it's; €!"}`,
      `{"n":9007199254740993,"n":1.5,"z":null,"b":"x'00ff'","i":9e999}`,
    ]);
  });

  test.each([
    ["SELECT * FROM absent", "no such table: absent"],
    ["SELECT json(value) AS a FROM json_each('[\"{\"]')", "malformed JSON"],
  ])("stops at %s and keeps what came before", async (bad, cause) => {
    expect(await executors().run("sqlite", `SELECT 1 AS a; ${bad}; SELECT 2`, extras)).toEqual({
      exitCode: 1,
      results: `{"a":1}\nStatement 2 failed: ${cause}\n`,
    });
  });
});

describe("sqlite and files", () => {
  test.each([
    "ATTACH '%/new.db' AS other",
    "VACUUM INTO '%/new.db'",
    "SELECT load_extension('%/secret')",
    "SELECT readfile('%/secret')",
    "SELECT writefile('%/new.db', 'x')",
    "SELECT * FROM fsdir('%')",
  ])("in memory, %s fails", async (sql) => {
    const { root, run } = executors({ root: scratch({ secret: "canary" }) });
    const { exitCode, results } = await run("sqlite", sql.replace("%", root));
    expect([exitCode, results.startsWith("Statement 1 failed"), readdirSync(root)]).toEqual([1, true, ["secret"]]);
  });

  test("a file keeps what was committed, and says what was not", async () => {
    const { run } = executors();
    const on = async (sql: string) => (await run("sqlite", sql, { target: "a?b #.db" })).results;
    expect(await on("CREATE TABLE t(n); INSERT INTO t VALUES (1), (2)")).toBe('{"changes":2}\n');
    expect(await on("BEGIN; DELETE FROM t")).toContain("rolled back");
    expect(await on("SELECT count(*) AS n FROM t")).toBe('{"n":2}\n');
  });

  test("a file that is no database is left as it was", async () => {
    const { root, run } = executors({ root: scratch({ "notes.txt": "plain text" }) });
    const { exitCode, results } = await run("sqlite", "CREATE TABLE t(n)", { target: "notes.txt" });
    expect([exitCode, results]).toEqual([1, "Statement 1 failed: file is not a database\n"]);
    expect(readFileSync(join(root, "notes.txt"), "utf8")).toBe("plain text");
  });

  test("the engine's own files are refused under any name", async () => {
    const root = scratch({ "agent.db": "", "real/x": "" });
    symlinkSync("agent.db", join(root, "soft"));
    linkSync(join(root, "agent.db"), join(root, "hard"));
    symlinkSync("real", join(root, "alias"));
    const protectedPaths = ["agent.db", "agent.db-wal", "alias/cache"].map((path) => join(root, path));
    const { prepare } = executors({ root, protectedPaths });
    for (const target of ["agent.db", "agent.db-wal", "soft", "hard", "real/cache/index.db"])
      expect(outcome(await prepare("sqlite", "SELECT 1", { target })), target).toBe("403 protected-path");
  });

  test("a link that moves after the call was prepared is not followed", async () => {
    const { root, prepare } = executors();
    for (const folder of ["one", "two"]) mkdirSync(join(root, folder));
    symlinkSync("one", join(root, "link"));
    const call = unwrap(await prepare("sqlite", "CREATE TABLE t(n)", { target: "link/a.db" }));
    rmSync(join(root, "link"));
    symlinkSync("two", join(root, "link"));
    const started = await call.start({ write: vi.fn(), ask: vi.fn(), signal: new AbortController().signal });
    expect([outcome(started), existsSync(join(root, "two/a.db"))]).toEqual(["409 target-changed", false]);
  });
});

describe("a runaway", () => {
  const ENDLESS = `SELECT 1 AS ready; ${FOREVER} SELECT count(*) FROM c`;

  test.each<[string, string, Extras]>([
    ["sqlite", ENDLESS, {}],
    ["sqlite", ENDLESS, { target: "a.db" }],
    ["sqlite", `${FOREVER} SELECT n FROM c`, {}],
    ["jq", "last(repeat(1))", {}],
  ])("%s %s %j stops on the signal", async (name, body, extras) => {
    const { ended, abort, output, leader, send } = await executors().start(name, body, extras);
    if (name === "jq") await new Promise((resolve) => setTimeout(resolve, 300));
    else await vi.waitUntil(() => output.results, { interval: 5, timeout: 20_000 });
    expect([isRunning(leader), send]).toEqual([true, undefined]);
    abort();
    expect([(await ended).exitCode, isRunning(leader)]).toEqual([143, false]);
  });

  test.each<[string, string, Extras]>([
    ["jq", '[range(1000) | "x" * 1e6 + tostring]', {}],
    ["sqlite", `CREATE TABLE t AS ${FOREVER} SELECT zeroblob(1e6) FROM c`, {}],
    ["sqlite", `CREATE TEMP TABLE t AS ${FOREVER} SELECT zeroblob(1e6) FROM c`, { target: "a.db" }],
  ])("%s %s %j is ended before it takes all memory", async (name, body, extras) => {
    const { exitCode, results } = await executors().run(name, body, extras);
    expect([exitCode === 0, results]).toEqual([false, expect.stringContaining("out of memory")]);
  });

  test("does not outlive an engine that is killed", async () => {
    const root = scratch();
    const engine = await others.start("executeAndWait", root, "sqlite", ENDLESS);
    const { leader } = JSON.parse(readFileSync(join(root, "remains"), "utf8"));
    expect(isRunning(leader)).toBe(true);
    await engine.kill();
    await expect.poll(() => isRunning(leader), { timeout: 5000 }).toBe(false);
  });
});
