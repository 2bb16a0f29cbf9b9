import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type ShellOptions, systemShell } from "../../src/adapters/exec/shell.ts";
import { attempt } from "../../src/adapters/system/errors.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import type { Command } from "../../src/core/ports/shell.ts";
import { checkout, scratch } from "../support/scratch.ts";
import { otherProcesses, outcome } from "./support.ts";

type Setup = Partial<Command> & { host?: Partial<ShellOptions> };

const others = otherProcesses();
const { PATH } = process.env;

async function tryStart(source: string, { host, ...command }: Setup = {}) {
  const output = { stdout: "", stderr: "" };
  const shell = systemShell({ root: scratch(), env: { PATH }, secrets: [], ...host });
  const started = await shell.start({
    program: { source },
    cwd: "",
    envAllow: ["PATH"],
    env: {},
    killGraceMs: 100,
    onOutput(channel, text) {
      output[channel] += text;
    },
    ...command,
  });
  if (started.ok) onTestFinished(started.value.stop);
  return { started, output };
}

async function run(source: string, setup?: Setup) {
  const { started, output } = await tryStart(source, setup);
  const code = await unwrap(started).exitCode;
  return { code, ...output };
}

/** Starts a command that prints a process id once it is ready. */
async function startReady(source: string, setup?: Setup) {
  const { started, output } = await tryStart(source, setup);
  await vi.waitUntil(() => output.stdout, { interval: 5, timeout: 20_000 });
  return { ...unwrap(started), output, pid: Number.parseInt(output.stdout, 10) };
}

/** A process that has died but has not been collected does not count. */
const isRunning = (pid: number) =>
  attempt(() => process.kill(pid, 0)) === true && !attempt(() => readFileSync(`/proc/${pid}/stat`).includes(") Z "));

describe("running", () => {
  test.each([
    ["both channels and the status", "echo out; echo err >&2; exit 3", { code: 3, stdout: "out\n", stderr: "err\n" }],
    ["death by a signal", "kill -KILL $$", { code: 137 }],
    ["closed input", "cat; echo end", { stdout: "end\n" }],
    ["no terminal", "true </dev/tty || echo none", { stdout: "none\n" }],
    ["bash's syntax", "[[ ab == a* ]] && echo {1..2}", { stdout: "1 2\n" }],
    ["source that starts with a dash", "--version", { code: 127 }],
    ["a character split between writes", "printf '\\342\\202'; sleep 0.05; printf '\\254'", { stdout: "€" }],
    ["a BOM, a NUL and colour codes", "printf '\\357\\273\\277a\\0b\\033[0m'", { stdout: "\ufeffa\0b\x1b[0m" }],
    ["half a character at the end", "printf 'a\\342'", { stdout: "a\ufffd" }],
    ["a pipeline whose reader leaves early", "yes | head -1", { code: 0, stdout: "y\n", stderr: "" }],
    [
      "long source",
      `x='${"é".repeat(200_000)}'\ncat\nprintf %s "$x" | wc -c | tr -d ' '; exit 4`,
      { code: 4, stdout: "400000\n" },
    ],
  ])("%s", async (_, source, expected) => {
    expect(await run(source)).toMatchObject(expected);
  });

  test("a script is named from the root, runs in the folder given and reads its input", async () => {
    const root = scratch({ "-bin/my script": 'echo "$PWD"; cat', "sub/deep/x": "" });
    symlinkSync("sub/deep", join(root, "link"));
    const program = { script: "-bin/my script", input: "größe\0" };
    expect((await run("", { host: { root }, program, cwd: "sub" })).stdout).toBe(`${root}/sub\ngröße\0`);
    for (const cwd of ["", "link"]) expect((await run("", { host: { root }, program, cwd })).code).toBe(0);
  });

  test("a script may leave its input unread", async () => {
    const root = scratch({ s: "exit 5" });
    expect((await run("", { host: { root }, program: { script: "s", input: "x".repeat(5e6) } })).code).toBe(5);
  });

  test("without bash on PATH it uses sh", async () => {
    const root = scratch();
    symlinkSync("/bin/false", join(root, "bash"));
    expect((await run("echo $0", { host: { root, env: { PATH: "." } } })).stdout).toMatch(/\bsh\n$/);
  });

  test.each<[string, Setup, string]>([
    ["a NUL in the source", { program: { source: "echo a\0b" } }, "400 invalid-command"],
    ["a NUL in a variable", { env: { A: "\0" } }, "400 invalid-command"],
    ["an equals sign in a variable's name", { env: { "A=B": "" } }, "400 invalid-command"],
    ["a huge variable", { env: { A: "x".repeat(3e6) } }, "400 invalid-command"],
    ["a missing folder", { cwd: "absent" }, "404 folder-not-found"],
    ["a missing script", { program: { script: "absent", input: "" } }, "404 file-not-found"],
  ])("%s is refused", async (_, setup, expected) => {
    expect(outcome((await tryStart("true", setup)).started)).toBe(expected);
  });
});

describe("the environment", () => {
  const env = { PATH, LC_TIME: "C", LCX: "1", DB: "live", API_KEY: "canary" };

  test.each([
    [["PATH", "LC_*"], "C,,,,own"],
    [["*"], "C,1,live,,own"],
    [["API_KEY", "LC"], ",,,,own"],
  ])("allowing %j", async (envAllow, expected) => {
    const setup = { host: { env, secrets: ["API_KEY"] }, envAllow, env: { OWN: "own" } };
    expect((await run('printf %s "$LC_TIME,$LCX,$DB,$API_KEY,$OWN"', setup)).stdout).toBe(expected);
  });

  test("the user's start-up files are not read", async () => {
    const HOME = scratch({ ".bashrc": "echo canary", ".profile": "echo canary" });
    const source = `${" ".repeat(200_000)}echo ok`;
    expect((await run(source, { env: { HOME } })).stdout).toBe("ok\n");
  });

  test("neither the host's other variables nor the checkout's .env get through", async () => {
    const cwd = scratch({ ".env": "DB=live" });
    const output = await others.run(["shell", "env", "wait"], { cwd, before: "export API_KEY=canary" });
    expect(output).toContain("PATH=");
    expect(output).not.toMatch(/DB=live|canary/);
  });

  test("git waits for no editor and no password helper", async () => {
    const host = { root: checkout(), env: { PATH, EDITOR: "sleep 300 #", GIT_EDITOR: "sleep 300 #" } };
    const commit = await run("git -c user.name=T -c user.email=t@example.com commit --allow-empty", {
      host,
      envAllow: ["*"],
    });
    expect(commit.stderr).toContain("empty commit message");
    const login = await run("echo url=https://example.invalid | git -c core.askPass=echo credential fill", { host });
    expect(login.stderr).toContain("terminal prompts disabled");
  });
});

describe("ending", () => {
  test("the command ends at its own exit with all its output, and stop takes what it left", async () => {
    const { exitCode, stop, output, pid } = await startReady("sleep 300 & echo $!; seq 200000; echo END >&2");
    expect(await exitCode).toBe(0);
    expect([output.stdout.slice(-8), output.stderr, isRunning(pid)]).toEqual(["\n200000\n", "END\n", true]);
    await stop();
    expect(isRunning(pid)).toBe(false);
  });

  test("a background child that never stops writing neither delays the end nor is heard after it", async () => {
    const { exitCode, output, pid } = await startReady("(while sleep 0.005; do echo more; done) >&2 & echo $!");
    await exitCode;
    const heard = output.stderr;
    await new Promise((resolve) => setTimeout(resolve, 50));
    expect([output.stderr, isRunning(pid)]).toEqual([heard, true]);
  });

  test("stop first lets the command tidy up", async () => {
    const source = "trap 'echo bye; exit 7' TERM; echo $$; while :; do sleep 0.01; done";
    const { exitCode, stop, output } = await startReady(source, { killGraceMs: 50_000 });
    await stop();
    expect([await exitCode, output.stdout.endsWith("bye\n")]).toEqual([7, true]);
  });

  test("stop forces a group that ignores it", async () => {
    const { exitCode, stop, pid } = await startReady("trap '' TERM; sleep 300 & echo $!; wait");
    await Promise.all([stop(), stop()]);
    expect([isRunning(pid), await exitCode]).toEqual([false, 137]);
  });

  test.runIf(existsSync("/proc/self/stat"))("stop reaches a child that moved to a group of its own", async () => {
    const { stop, pid } = await startReady("timeout 300 sh -c 'echo $$; exec sleep 300'; true");
    await stop();
    expect(isRunning(pid)).toBe(false);
  });

  test.each([
    ["exits in the middle of a command", "trap '' TERM; sleep 300 & echo $!; wait", ""],
    ["runs out of work", "trap '' TERM; sleep 300 & echo $!", "wait"],
  ])("nothing outlives a host that %s", async (_, source, wait) => {
    const pid = Number(await others.run(["shell", source, wait]));
    expect(pid).toBeGreaterThan(1);
    await expect.poll(() => isRunning(pid), { timeout: 5000 }).toBe(false);
  });
});
