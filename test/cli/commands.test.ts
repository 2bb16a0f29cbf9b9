import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { CLI, LAUNCH, user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch, writeTree } from "../support/scratch.ts";

const MODEL = ["--model", "anthropic/some-model"];

const badInput: [name: string, args: string[], says: RegExp, env?: Record<string, string>][] = [
  ["no model", ["run", "Go"], /No model.*FENCELINE_MODEL/],
  ["no key", ["run", "Go", ...MODEL], /ANTHROPIC_API_KEY/],
  ["no task", ["run"], /no task.*fenceline run "/],
  ["an unknown provider", ["run", "Go", "--model", "acme/x"], /acme.*anthropic/],
  ["an unknown command", ["runn"], /no command runn.*run, resume/],
  ["an unknown flag", ["run", "Go", "--fast"], /no flag --fast.*--help/],
  ["a flag with no value", ["run", "Go", "--model", "--json"], /--model needs a value/],
  ["an unknown setting", ["run", "Go", "--set", "max_turn=3"], /no setting named "max_turn".*maxTurns/],
  ["a bad setting", ["run", "Go", "--max-turns", "lots"], /--max-turns.*maxTurns.*whole number/],
  ["a bad policy", ["run", "Go", "--approve", "yes"], /--approve.*review, accept, reject/],
  ["an unknown variable", ["run", "Go"], /FENCELINE_TURNS names no setting/, { FENCELINE_TURNS: "3" }],
  ["a root that is not there", ["run", "Go", "--root", "nowhere"], /nowhere/],
  ["a missing git", ["run", "Go"], /Git was not found.*Install/, { PATH: "/nonexistent" }],
  ["an unwritable database", ["run", "Go", "--db", "a.txt/agent.db"], /a\.txt\/agent\.db/],
  ["an unknown workspace", ["log", "--workspace", "ghost"], /no workspace named ghost/],
];

test.each(badInput)("%s gets one line with the cause and the fix", async (_name, args, says, env) => {
  const { code, stdout, stderr } = await user(checkout({ "a.txt": "a\n" })).fenceline(args, { env });
  expect(stderr).toMatch(/^fenceline: [^\n]+\n$/);
  expect(stderr).toMatch(says);
  expect(code).toBeGreaterThan(0);
  expect(stdout).toBe("");
});

test.each([
  [2, ["run", "Go", "--max-turns", "0"], {}],
  [2, ["undo", "--read-only"], {}],
  [1, ["run", "Go"], { FENCELINE_TURNS: "3" }],
])("exit code %i is for %j %j", async (code, args, env) => {
  expect((await user(checkout({ a: "a" })).fenceline(args, { env })).code).toBe(code);
});

test("a named workspace is not worked on from another checkout", async () => {
  const [first, home] = [checkout({ "a.txt": "a\n" }), scratch()];
  await user(first, home).fenceline(["do", "--workspace", "w"], { input: op("NOTE", "n") });
  const elsewhere = user(checkout({ "a.txt": "a\n" }), home);
  for (const more of [[], ["--continue"]]) {
    const { stderr } = await elsewhere.fenceline(["do", "--workspace", "w", ...more], { input: op("KILL (a.txt)") });
    expect(stderr).toContain(`belongs to ${first}`);
  }
  expect(existsSync(join(first, "a.txt"))).toBe(true);
});

test("a workspace keeps the exclusions that it began with", async () => {
  const { fenceline } = user(checkout({ "private.txt": "canary\n" }));
  await fenceline(["do", "--exclude", "private.txt"], { input: op("NOTE", "n") });
  const input = op("READ (private.txt)");
  expect((await fenceline(["do", "--continue"], { input })).stdout).toContain('"status":404');
  expect((await fenceline(["do"], { input })).stdout).toContain("canary");
});

test("while a run is live, undo and cancel refuse and log shows it, whatever came before", async () => {
  const root = checkout({ "a.txt": "a\n" });
  const { fenceline, start } = user(root);
  await fenceline(["do"], { input: op("EDIT (a.txt) <1>", "older work") });
  const server = await modelServer({ replies: () => op("sh", "touch begun; sleep 60") + op("WAIT") });
  start(["run", "Go", "--base-url", server.url, "--model", "m", "--approve", "accept", "--set", "leaseMs=1000"]);
  await vi.waitUntil(() => existsSync(join(root, "begun")), { timeout: 30_000 });
  const [undo, cancel, log] = await Promise.all(["undo", "cancel", "log"].map((command) => fenceline([command])));
  expect([undo.code, cancel.code, log.code]).toEqual([1, 1, 0]);
  expect(log.stdout).toContain("sleep 60");
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("older work\n");
});

test("a last word - adds what is piped in to the task", async () => {
  const server = await modelServer({ replies: () => answer() });
  const { fenceline } = user(checkout({ a: "a" }));
  await fenceline(["run", "Explain", "-", "--base-url", server.url, "--model", "m"], { input: "PIPED" });
  expect((await fenceline(["log"])).stdout).toMatch(/Explain\n.*\n.*PIPED/);
});

test("a folder that is not a checkout is refused, and works through --include", async () => {
  const { fenceline } = user(scratch({ "a.txt": "hello\n" }));
  const input = op("READ (a.txt)");
  expect(await fenceline(["do"], { input })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^[^\n]*git init[^\n]*--include[^\n]*\n$/),
  });
  expect((await fenceline(["do", "--include", "*.txt"], { input })).stdout).toMatch(/^1<@\w{5}>hello$/m);
});

test("`do` runs operations in order with no model, and fails if one does", async () => {
  const root = checkout({ "a.txt": "a\nb\n" });
  const { fenceline } = user(root);
  const done = await fenceline(["do"], { input: op("EDIT (a.txt) <2>", "B") + op("sh", "sleep 0.2; cat a.txt") });
  expect(done.code).toBe(0);
  expect(done.stdout).toMatch(/EDIT → a\.txt.*"exitCode":0[^\n]*\n1:a\n2:B\n$/s);
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("a\nB\n");

  const failed = await fenceline(["do", "--json"], { input: op("READ (gone.txt)") });
  expect(failed.code).toBe(1);
  expect(JSON.parse(failed.stdout)).toMatchObject({ op: "READ", status: 404 });
  expect((await fenceline(["do"], { input: "READ a.txt" })).stderr).toContain("fenced block");
});

test("the file's database never lands in the checkout", async () => {
  const root = checkout();
  const { fenceline, home } = user(root);
  writeTree(home, { ".config/fenceline/config.json": '{ "db": "~/agent.db" }' });
  expect((await fenceline(["workspaces"])).code).toBe(0);
  expect([existsSync(join(home, "agent.db")), existsSync(join(root, "~"))]).toEqual([true, false]);

  writeTree(home, { ".config/fenceline/config.json": '{ "db": "agent.db" }' });
  expect((await fenceline(["workspaces"])).stderr).toMatch(/config\.json: db is a relative path/);
});

test("`parse` prints a reading and runs nothing", async () => {
  const { fenceline } = user(scratch());
  const { code, stdout } = await fenceline(["parse"], {
    input: `\uFEFF${op("READ (a.ts) <1,5>")}${op("sh", "touch ran")}`,
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).statements).toMatchObject([
    { op: "READ", scope: { marks: [1, 5] } },
    { op: "EXEC", body: "touch ran" },
  ]);
  expect((await fenceline(["parse"], { input: op("READ (a.ts) <all>") })).code).toBe(1);
});

test("a flag wins over a variable, and a variable over the user's file", async () => {
  const server = await modelServer({ replies: () => answer() });
  const { fenceline, home } = user(checkout());
  const config = { model: { name: "local", baseUrl: server.url }, recap: "from the file" };
  writeTree(home, {
    ".config/fenceline/config.json": `\uFEFF${JSON.stringify(config, null, 2).replaceAll("\n", "\r\n")}`,
    ".config/fenceline/AGENTS.md": "Never shout.\n",
  });
  const env = { FENCELINE_RECAP: "from the variable" };
  await fenceline(["run", "Go"]);
  await fenceline(["run", "Go"], { env });
  await fenceline(["run", "Go", "--set", "recap=from the flag"], { env });
  expect(server.requests.map(({ user }) => user.split("\n").at(-1))).toEqual([
    "from the file",
    "from the variable",
    "from the flag",
  ]);
  expect(server.requests[0].system).toContain("## Policy\nNever shout.");

  writeTree(home, { ".config/fenceline/config.json": '{\n"recap": "x",\n}' });
  expect((await fenceline(["run", "Go"])).stderr).toMatch(/config\.json is not valid JSON.*trailing commas/);
});

test.skipIf(!existsSync("/dev/full"))("output that cannot be written is a failure", async () => {
  const command = ["sh", "-c", '"$@" > /dev/full', "sh", ...LAUNCH, CLI];
  const { code, stderr } = await user(checkout({ "a.txt": "a\n" })).fenceline(["do"], {
    command,
    input: op("READ (a.txt)"),
  });
  expect(stderr).toMatch(/^fenceline: [^\n]+\n$/);
  expect(code).toBe(1);
});

test("help lists the commands and each one's flags", async () => {
  const { fenceline } = user(scratch());
  expect((await fenceline(["--help"])).stdout).toMatch(/run .*resume .*undo .*Examples:/s);
  expect((await fenceline(["run", "-h"])).stdout).toContain("--max-turns N");
});
