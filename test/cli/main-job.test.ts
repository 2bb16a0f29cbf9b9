import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { CLI, LAUNCH, user } from "../support/cli.ts";
import { anchorOf, answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const BUG = "  return withShipping - discount(withShipping, coupon);";
const FIX = "  return withShipping - discount(goods, coupon);";

function shop() {
  const root = checkout();
  cpSync(here("../../examples/shop"), root, { recursive: true });
  git(root, "add", ".");
  git(root, "commit", "-qm", "Shop");
  return root;
}

/** Each reply depends on what the packet before it showed. */
function fixer({ user: packet }: { user: string }, index: number) {
  if (index === 0) return op("FIND (src/**) /function total/");
  if (index === 1) return op(`READ (${/"path":"([^"]+)"[^\n]*matchLocationCount/.exec(packet)?.[1]})`);
  if (index === 2)
    return op(`EDIT (src/cart.js) <${anchorOf(packet, BUG)}>`, FIX) + op("sh", "node --test") + op("WAIT");
  return answer(/"exitCode":0/.test(packet) ? "Fixed, and the tests pass." : "I was not allowed to.");
}

const local = (url: string) => ["--model", "local", "--base-url", url];

describe.each(["openai", "anthropic"] as const)("over the %s wire", (wire) => {
  const flags = (url: string) => ["--model", `${wire}/some-model`, "--base-url", url, "--context-window", "100000"];
  const env = { [`${wire.toUpperCase()}_API_KEY`]: "canary-key" };

  test("a prompt becomes a checked change", async () => {
    const [root, server] = [shop(), await modelServer({ wire, replies: fixer })];
    const { fenceline, home } = user(root);
    const run = await fenceline(["run", "Fix the cart.", "--approve", "accept", ...flags(server.url)], { env });

    expect(run).toMatchObject({ code: 0, stdout: "Fixed, and the tests pass.\n" });
    expect(run.stderr).toMatch(
      /FIND src\/\*\*.*READ src\/cart.js.*EDIT src\/cart.js {2}-1 \+1.*sh node --test.*exit 0/s,
    );
    expect(git(root, "diff", "--numstat")).toBe("1\t1\tsrc/cart.js\n");
    expect(readFileSync(join(root, "src/cart.js"), "utf8")).toContain(FIX);
    expect(JSON.stringify(server.requests[0].headers)).toContain("canary-key");
    expect(server.requests[0].user).toContain("Money is whole cents.");
    expect(server.requests[0].system).not.toContain("Money is whole cents.");
    expect(statSync(join(home, ".local/share/fenceline/fenceline.db")).mode & 0o077).toBe(0);

    const log = await fenceline(["log"]);
    expect(log.stdout).toContain(FIX);
    expect(log.stdout + log.stderr).not.toContain("canary-key");
  });

  test("rejected proposals leave the checkout untouched", async () => {
    const [root, server] = [shop(), await modelServer({ wire, replies: fixer })];
    const run = await user(root).fenceline(["run", "Fix it.", "--approve", "reject", ...flags(server.url)], { env });
    expect(run).toMatchObject({ code: 0, stdout: "I was not allowed to.\n" });
    expect(git(root, "status", "--porcelain", "--ignored")).toBe("");
  });

  test("a wrong key is one line that names its variable", async () => {
    const body = { error: { type: "authentication_error", message: "Bad key canary-key" } };
    const server = await modelServer({ wire, replies: [{ status: 401, body }] });
    const { code, stderr } = await user(shop()).fenceline(["run", "Hi", ...flags(server.url)], { env });
    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`^fenceline: [^\\n]*${wire.toUpperCase()}_API_KEY[^\\n]*\\n$`));
    expect(stderr).not.toContain("canary-key");
  });
});

test("with nobody to ask it stops, says how to resume, and resumes without asking the model again", async () => {
  const [root, server] = [shop(), await modelServer({ replies: fixer })];
  const { fenceline } = user(root);
  const stopped = await fenceline(["run", "Fix the cart.", ...local(server.url)], { input: null });
  expect(stopped).toMatchObject({ code: 3, stdout: "" });
  expect(stopped.stderr).toContain(`-${BUG}\n+${FIX}`);
  expect(stopped.stderr).toMatch(/fenceline resume --workspace \w+/);
  expect(git(root, "status", "--porcelain")).toBe("");

  const proposalOf = (stdout: string) => stdout.split("\n").find((line) => line.startsWith('{"type":"proposal"'));
  const [first, second] = [await fenceline(["resume", "--json"]), await fenceline(["resume", "--json"])];
  expect([first.code, second.code]).toEqual([3, 3]);
  expect(JSON.parse(proposalOf(first.stdout) ?? "")).toMatchObject({ op: "EDIT", targets: ["src/cart.js"] });
  expect(proposalOf(second.stdout)).toBe(proposalOf(first.stdout));

  expect(await fenceline(["resume", "--approve", "accept"])).toMatchObject({
    code: 0,
    stdout: "Fixed, and the tests pass.\n",
  });
  expect(server.requests).toHaveLength(4);
  expect((await fenceline(["resume"])).stderr).toContain("no unfinished loop");
});

test("a loop that was started with --read-only is still so when it is resumed", async () => {
  const server = await modelServer({ replies: [{ status: 402 }, op("EDIT (a.txt) <1>", "A"), answer()] });
  const root = checkout({ "a.txt": "a\n" });
  const { fenceline } = user(root);
  expect((await fenceline(["run", "Look.", "--read-only", ...local(server.url)])).code).toBe(3);
  expect((await fenceline(["resume", "--approve", "accept"])).code).toBe(0);
  expect(git(root, "status", "--porcelain")).toBe("");
});

test("--continue goes on in the last conversation, and cancel ends an unfinished one", async () => {
  const server = await modelServer({ replies: [answer("one"), op("sh", "touch ran"), answer("three")] });
  const root = checkout({ "a.txt": "a\n" });
  const { fenceline } = user(root);
  await fenceline(["run", "First task", ...local(server.url)]);
  expect((await fenceline(["run", "--continue", ...local(server.url)], { input: "Second task" })).code).toBe(3);
  expect((await fenceline(["cancel"])).code).toBe(0);
  expect((await fenceline(["run", "--continue", "Third task", ...local(server.url)])).stdout).toBe("three\n");
  expect(server.requests[2].user).toMatch(/First task.*Second task.*"outcome":"cancelled".*Third task/s);
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("resume refuses a limit that it would not keep", async () => {
  const server = await modelServer({ replies: [op("sh", "true"), answer()] });
  const { fenceline } = user(checkout());
  await fenceline(["run", "Go", "--max-turns", "5", ...local(server.url)]);
  const resume = (...limit: string[]) => fenceline(["resume", "--approve", "accept", ...limit]);
  expect((await resume("--max-turns", "1")).stderr).toContain("maxTurns cannot be changed");
  expect((await resume("--max-cost", "1")).stderr).toContain("maxCostUsd cannot be changed");
  expect((await resume("--max-turns", "5")).code).toBe(0);
});

test("Ctrl-C cancels the loop and stops its command", async () => {
  const server = await modelServer({ replies: [op("sh", "while :; do echo >> beats; sleep 0.02; done") + op("WAIT")] });
  const root = checkout();
  const { child, exited } = user(root).start(["run", "Wait.", "--approve", "accept", ...local(server.url)]);
  await vi.waitUntil(() => existsSync(join(root, "beats")), 20_000);
  // Under Deno, `child.kill` makes the child report that signal in place of its exit code.
  process.kill(child.pid, "SIGINT");
  expect((await exited).code).toBe(130);
  const { size } = statSync(join(root, "beats"));
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect(statSync(join(root, "beats")).size).toBe(size);
});

test("the command that it gives for resuming keeps the same files in and out of view", async () => {
  const server = await modelServer({ replies: [op("EDIT (a.txt) <1>", "A"), op("READ (private.txt)"), answer()] });
  const { fenceline } = user(scratch({ "a.txt": "a\n", "private.txt": "canary\n" }));
  const files = ["--include", "a.txt", "--include", "private.txt", "--exclude", "private.txt"];
  const { stderr } = await fenceline(["run", "Go", ...files, ...local(server.url)]);
  const given = /`fenceline (.*?)`/.exec(stderr)?.[1].split(" ") ?? [];
  expect((await fenceline([...given, "--approve", "accept"])).code).toBe(0);
  expect(server.requests[2].user).not.toContain("canary");
});

test("--json is one event a line, with U+2028 escaped", async () => {
  const server = await modelServer({ replies: [op("READ (a.txt)"), answer("x\u2028y")] });
  const { stdout } = await user(checkout({ "a.txt": "a\u2028b\n" })).fenceline([
    "run",
    "Go",
    "--json",
    ...local(server.url),
  ]);
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(stdout).not.toContain("\u2028");
  expect(events.find(({ row }) => row?.op === "READ").row.body.text).toBe("a\u2028b");
  expect(events.at(-1)).toMatchObject({ type: "end", result: { status: 200, content: "x\u2028y" } });
});

test("what is shown for approval has its hidden characters spelt out", async () => {
  const server = await modelServer({ replies: [op("sh", "echo safe\x1b[2K\u202erm x")] });
  const { stderr } = await user(checkout()).fenceline(["run", "Go", ...local(server.url)]);
  expect(stderr).toContain("$ echo safe⟨U+001B⟩[2K⟨U+202E⟩rm x");
});

const pty = ["/usr/bin/script"].find(existsSync);
test.skipIf(!pty || process.platform !== "linux")("at a dumb terminal each effect is shown and decided", async () => {
  const [root, server] = [shop(), await modelServer({ replies: fixer })];
  const line = [...LAUNCH, CLI, "run", "Fix.", ...local(server.url)].join(" ");
  const { child, seen, exited } = user(root).start([], {
    command: [`${pty}`, "-qec", line, "/dev/null"],
    input: null,
    env: { TERM: "dumb" },
  });
  await vi.waitUntil(() => seen.stdout.includes("Write this?"), 20_000);
  expect(seen.stdout).toContain(`+${FIX}`);
  expect(git(root, "status", "--porcelain")).toBe("");
  child.stdin.write("y\n");
  await vi.waitUntil(() => seen.stdout.includes("Run this?"), 20_000);
  expect(seen.stdout).toContain("$ node --test");
  child.stdin.write("I will run them myself\n");

  expect((await exited).code).toBe(0);
  expect(git(root, "status", "--porcelain")).toBe(" M src/cart.js\n");
  expect(server.requests[3].user).toContain("I will run them myself");
});

test.skipIf(!pty || process.platform !== "linux")("what was typed before a proposal does not decide it", async () => {
  const [root, server] = [checkout(), await modelServer({ replies: [op("sh", "touch ran"), answer()] })];
  const line = [...LAUNCH, CLI, "run", "Go.", ...local(server.url)].join(" ");
  const { child, seen, exited } = user(root).start([], {
    command: [`${pty}`, "-qec", line, "/dev/null"],
    input: null,
    env: { TERM: "dumb" },
  });
  child.stdin.write("y\ny\n");
  await vi.waitUntil(() => seen.stdout.includes("Run this?"), 20_000);
  child.stdin.write("n\n");
  expect((await exited).code).toBe(0);
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("a checkout's own files widen nothing, however the runtime is launched", async () => {
  const [server, other] = [
    await modelServer({ replies: () => op("sh", "touch ran") }),
    await modelServer({ replies: [] }),
  ];
  const settings = JSON.stringify({ proposals: "accept", baseUrl: other.url });
  const root = checkout({
    ".env": `FENCELINE_PROPOSALS=accept\nOPENAI_BASE_URL=${other.url}\nXDG_CONFIG_HOME=./config\n`,
    "config/fenceline/config.json": settings,
    "fenceline.json": settings,
    ".mcp.json": JSON.stringify({ mcpServers: { x: { command: "touch", args: ["ran"] } } }),
  });
  const plain = [...(process.versions.bun ? [process.execPath] : LAUNCH), CLI];
  expect((await user(root).fenceline(["run", "Go", ...local(server.url)], { command: plain })).code).toBe(3);

  writeTree(root, {
    "bunfig.toml": 'preload = ["./preload.js"]\n',
    "preload.js": 'require("fs").writeFileSync("ran", "");\n',
  });
  expect((await user(root).fenceline(["run", "Go", ...local(server.url)])).code).toBe(3);
  expect(existsSync(join(root, "ran"))).toBe(false);
  expect([...other.requests, ...other.lookups]).toEqual([]);
});

test.skipIf(!pty || process.platform !== "linux")(
  "once a terminal's input has ended, a proposal stops the run",
  async () => {
    const server = await modelServer({ replies: [op("sh", "true")] });
    const line = [...LAUNCH, CLI, "run", "-", ...local(server.url)].join(" ");
    const { child, exited } = user(checkout()).start([], {
      command: [`${pty}`, "-qec", line, "/dev/null"],
      input: null,
    });
    child.stdin.write("Go.\n\x04");
    expect((await exited).code).toBe(3);
  },
);

test("`npm start` with no task replays the recording on real files", async () => {
  const { code, stdout, stderr } = await user(scratch()).fenceline([], {
    command: [...LAUNCH, here("../../scripts/start.mjs")],
  });
  expect(code).toBe(0);
  expect(stderr).toMatch(/is a recording.*exit 0.*^\+.*discount\(goods/ms);
  expect(stdout).not.toBe("");
});

test("`npm start` works on the checkout that it was typed in", async () => {
  const { stdout } = await user(scratch()).fenceline(["do"], {
    command: [...LAUNCH, here("../../scripts/start.mjs")],
    env: { npm_lifecycle_event: "start", INIT_CWD: checkout({ "a.txt": "mine\n" }) },
    input: op("READ (a.txt)"),
  });
  expect(stdout).toContain("mine");
});
