import { existsSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { parse } from "../../src/parser/index.ts";
import { checkout, scratch } from "../support/scratch.ts";
import { type Extras, executors, PATH, resource } from "./executor-support.ts";
import { otherProcesses, outcome } from "./support.ts";

const others = otherProcesses();
const sh = (source: string, extras?: Extras) => executors().run("sh", source, extras);

describe("sh", () => {
  test.each([
    [
      "both channels and the status",
      "echo out; echo err >&2; exit 3",
      { exitCode: 3, stdout: "out\n", stderr: "err\n" },
    ],
    ["death by a signal", "kill -KILL $$", { exitCode: 137 }],
    ["closed input", "cat; echo end", { stdout: "end\n" }],
    ["no terminal", "true </dev/tty || echo none", { stdout: "none\n" }],
    ["bash's syntax", "[[ ab == a* ]] && echo {1..2}", { stdout: "1 2\n" }],
    ["source that starts with a dash", "--version", { exitCode: 127 }],
    ["a character split between writes", "printf '\\342\\202'; sleep 0.05; printf '\\254'", { stdout: "€" }],
    ["characters split between reads", "yes €😀 | head -100000", { stdout: "€😀\n".repeat(100_000) }],
    ["a BOM, a NUL and colour codes", "printf '\\357\\273\\277a\\0b\\033[0m'", { stdout: "\ufeffa\0b\x1b[0m" }],
    ["half a character at the end", "printf 'a\\342'", { stdout: "a\ufffd" }],
    ["a pipeline whose reader leaves early", "yes | head -1", { exitCode: 0, stdout: "y\n", stderr: "" }],
    [
      "long source",
      `x='${"é".repeat(200_000)}'\ncat\nprintf %s "$x" | wc -c | tr -d ' '; exit 4`,
      { exitCode: 4, stdout: "400000\n" },
    ],
  ])("%s", async (_, source, expected) => {
    expect(await sh(source)).toMatchObject(expected);
  });

  test.skipIf(process.versions.bun)("its channels can be opened by name (not under Bun)", async () => {
    const source = "echo a; echo b > /dev/stdout; echo c | tee /dev/stderr";
    expect(await sh(source)).toEqual({ exitCode: 0, stdout: "a\nb\nc\n", stderr: "c\n" });
  });

  test("no run hears another, nor what an earlier one left behind", async () => {
    const { run } = executors();
    await run("sh", "while sleep 0.005; do echo noise; echo noise >&2; done &");
    for (const round of [1, 2]) {
      const ids = ["a", "b", "c"].map((id) => id + round);
      const runs = await Promise.all(ids.map((id) => run("sh", `sleep 0.02; printf ${id}`)));
      expect(runs).toEqual(ids.map((stdout) => ({ exitCode: 0, stdout, stderr: "" })));
    }
  });
});

describe.for([
  ["sh", "echo 42", "cat /dev/stdin", "echo up; sleep 300"],
  [
    "node",
    '-1; import { sep } from "node:path"; console.log(await 42)',
    'process.stdout.write(require("fs").readFileSync("/dev/stdin"))',
    'console.log("up"); setInterval(() => {}, 1000)',
  ],
  ["python3", "print(42)", 'print(open("/dev/stdin").read(), end="")', 'import time\nprint("up")\ntime.sleep(300)'],
])("%s", ([name, answer, echo, linger]) => {
  test("runs a body, a script and a resource, and is heard before it ends", async ({ skip }) => {
    const { named, run, start } = executors({ root: scratch({ script: echo }) });
    if (!named(name)) skip(`${name} is not installed`);
    expect(await run(name, answer)).toEqual({ exitCode: 0, stdout: "42\n", stderr: "" });
    for (const target of ["script", resource("worker://~/script", echo)])
      expect(await run(name, "größe\0", { target })).toEqual({ exitCode: 0, stdout: "größe\0", stderr: "" });
    const { output } = await start(name, linger);
    await expect.poll(() => output.stdout, { timeout: 20_000, interval: 10 }).toBe("up\n");
  });
});

describe("the table", () => {
  test("holds only what is on PATH, and sh falls back to /bin/sh", async () => {
    const root = scratch();
    for (const name of ["bash", "node", "python3"]) symlinkSync("/bin/false", join(root, name));
    const { all, run } = executors({ root, env: { PATH: "." } });
    expect(all.map(({ name }) => name)).toEqual(["sh", "jq", "sqlite"]);
    expect((await run("sh", "echo ok")).stdout).toBe("ok\n");
  });

  test("each document's example is a call that its executor accepts", async () => {
    const { all, prepare } = executors({ root: scratch({ "package.json": "{}" }) });
    for (const { name, document } of all) {
      const example = /^```[\s\S]*?^```$/m.exec(document(() => true))?.[0] ?? "";
      const [statement] = parse(example, { executors: [name] }).statements;
      expect(statement.executor).toBe(name);
      expect(outcome(await prepare(name, statement.body, { target: statement.target?.raw }))).toBe("ok");
    }
  });
});

describe("targets and options", () => {
  const tree = { "-bin/my script": 'echo "$PWD"', "sub/deep/x": "" };

  test.each<[string, Extras, object]>([
    [" ls\n", {}, { effect: "host", command: " ls\n", cwd: undefined, channels: ["stdout", "stderr"] }],
    ["ls", { target: "sub", env: { A: "1" } }, { command: "ls", cwd: "sub", env: { A: "1" } }],
    ["in", { target: "-bin/my script" }, { command: "sh '-bin/my script'\n# standard input:\nin" }],
    ["", { target: resource("worker://~/a.sh", "rm x") }, { command: "sh 'worker://~/a.sh'\n# script:\nrm x" }],
  ])("%j with %j is proposed in full", async (body, extras, expected) => {
    expect(unwrap(await executors({ root: scratch(tree) }).prepare("sh", body, extras))).toMatchObject(expected);
  });

  test("a script is named from the root, and runs in the folder given", async () => {
    const { root, run } = executors({ root: scratch(tree) });
    symlinkSync("sub/deep", join(root, "link"));
    for (const [cwd, folder] of [
      ["", ""],
      ["sub", "/sub"],
      ["link", "/sub/deep"],
    ])
      expect((await run("sh", "", { target: "-bin/my script", cwd })).stdout).toBe(`${root}${folder}\n`);
    expect((await run("sh", "pwd", { target: "sub" })).stdout).toBe(`${root}/sub\n`);
  });

  test("a resource runs as it was proposed, from a private file that does not last", async () => {
    const target = resource("worker://~/a.sh", 'echo "$0"; ls -ld "$(dirname "$0")" | cut -c1-10');
    const read = vi.spyOn(target, "read");
    const [path, mode] = (await sh("", { target })).stdout.split("\n");
    expect([mode, existsSync(dirname(path)), read.mock.calls.length]).toEqual(["drwx------", false, 1]);
  });

  test.each<[string, string, Extras, string]>([
    ["no body", " \n", {}, "400 empty-command"],
    ["a NUL in the source", "echo a\0b", {}, "400 invalid-command"],
    ["an unknown option", "ls", { shell: "zsh" }, "400 bad-options"],
    ["another kind of input", "ls", { stdin: "text" }, "400 bad-options"],
    ["a NUL in a variable", "ls", { env: { A: "\0" } }, "400 bad-options"],
    ["a bad name for a variable", "ls", { env: { "A=\nB": "" } }, "400 bad-options"],
    ["a huge variable", "ls", { env: { A: "x".repeat(3e6) } }, "400 bad-options"],
    ["two folders", "ls", { target: "sub", cwd: "sub/deep" }, "400 bad-options"],
    ["a missing folder", "ls", { cwd: "absent" }, "400 target-not-found"],
    ["a command for a target", "", { target: "ls -l" }, "400 target-not-found"],
    ["a target outside the root", "ls", { target: ".." }, "400 target-not-found"],
    ["a resource that cannot be read", "", { target: resource("worker://~/a") }, "404 entry-not-found"],
  ])("%s is refused", async (_, body, extras, expected) => {
    expect(outcome(await executors({ root: scratch(tree) }).prepare("sh", body, extras))).toBe(expected);
  });

  test("a call that can no longer run fails to start", async () => {
    const { root, prepare } = executors({ root: scratch(tree) });
    const io = { write: vi.fn(), ask: vi.fn(), signal: new AbortController().signal };
    const call = unwrap(await prepare("sh", "touch ran", { cwd: "sub" }));
    expect(outcome(await call.start({ ...io, signal: AbortSignal.abort() }))).toBe("499 cancelled");
    expect(existsSync(join(root, "sub/ran"))).toBe(false);
    rmSync(join(root, "sub"), { recursive: true });
    expect(outcome(await call.start(io))).toBe("500 start-failed");
  });
});

describe("input", () => {
  test("is closed unless asked for", async () => {
    const { start } = executors({ root: scratch({ s: "exit 5" }) });
    const { ended, send } = await start("sh", "x".repeat(5e6), { target: "s" });
    expect([send, await ended]).toEqual([undefined, { exitCode: 5 }]);
  });

  test("kept open, it takes the body and then what is sent, until it is ended", async () => {
    const { start } = executors({ root: scratch({ s: "cat; until [ -e go ]; do sleep 0.01; done" }) });
    const { ended, send, output, stop } = await start("sh", "a", { target: "s", stdin: "open" });
    unwrap(await send("€"));
    await expect.poll(() => output.stdout, { interval: 5 }).toBe("a€");
    unwrap(await send(null));
    expect(outcome(await send("late"))).toBe("409 input-refused");
    await stop();
    await ended;
    expect(outcome(await send("later"))).toBe("410 command-ended");
  });

  test("a command that reads nothing neither blocks a sender nor piles up input", async () => {
    const { send } = await executors().start("sh", "sleep 300", { stdin: "open" });
    expect([outcome(await send("x".repeat(2e7))), outcome(await send("x"))]).toEqual(["ok", "409 input-refused"]);
  });
});

describe("the environment", () => {
  const env = { PATH, LC_TIME: "C", LCX: "1", DB: "live", API_KEY: "canary" };

  test.each([
    [["PATH", "LC_*"], "C,,,,own"],
    [["*"], "C,1,live,,own"],
    [["API_KEY", "LC"], ",,,,own"],
  ])("allowing %j", async (envAllow, expected) => {
    const { run } = executors({ env, envAllow, secrets: new Set(["API_KEY"]).values() });
    const source = 'printf %s "$LC_TIME,$LCX,$DB,$API_KEY,$OWN"';
    for (const _ of [1, 2]) expect((await run("sh", source, { env: { OWN: "own" } })).stdout).toBe(expected);
  });

  test("the user's start-up files are not read", async () => {
    const HOME = scratch({ ".bashrc": "echo canary", ".profile": "echo canary" });
    expect((await sh("echo ok", { env: { HOME }, stdin: "open" })).stdout).toBe("ok\n");
  });

  test("neither the host's other variables nor the checkout's .env get through", async () => {
    const cwd = scratch({ ".env": "DB=live" });
    const output = await others.run(["shell", "env", "wait"], { cwd, before: "export API_KEY=canary" });
    expect(output).toContain("PATH=");
    expect(output).not.toMatch(/DB=live|canary/);
  });

  test("git waits for no editor and no password helper", async () => {
    const env = { PATH, EDITOR: "sleep 300 #", GIT_EDITOR: "sleep 300 #" };
    const { run } = executors({ root: checkout(), env, envAllow: ["*"] });
    const commit = await run("sh", "git -c user.name=T -c user.email=t@example.com commit --allow-empty");
    expect(commit.stderr).toContain("empty commit message");
    const login = await run("sh", "echo url=https://example.invalid | git -c core.askPass=echo credential fill");
    expect(login.stderr).toContain("terminal prompts disabled");
  });
});
