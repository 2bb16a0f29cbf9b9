import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { executors, isRunning, sandboxWorks } from "./executor-support.ts";
import { otherProcesses } from "./support.ts";

const others = otherProcesses();
const hasProc = existsSync("/proc/self/stat");

describe.each(["off", "auto"] as const)("with the sandbox %s", (sandbox) => {
  const it = test.skipIf(sandbox === "auto" && !sandboxWorks);
  const startReady = (source: string, killGraceMs = 100) => executors({ sandbox, killGraceMs }).startReady(source);

  it("a command ends at its own exit with all its output, and stop takes what it left", async () => {
    const { ended, stop, output, pid } = await startReady("sleep 300 & echo $!; seq 200000; echo END >&2");
    expect(await ended).toEqual({ exitCode: 0 });
    expect([output.stdout.slice(-8), output.stderr, isRunning(pid)]).toEqual(["\n200000\n", "END\n", true]);
    await stop();
    expect(isRunning(pid)).toBe(false);
  });

  it("a background child that never stops writing neither delays the end nor is heard after it", async () => {
    const { ended, output, pid } = await startReady("(while sleep 0.005; do echo more; done) >&2 & echo $!");
    await ended;
    const heard = output.stderr;
    await new Promise((resolve) => setTimeout(resolve, 50));
    expect([output.stderr, isRunning(pid)]).toEqual([heard, true]);
  });

  it("a later command can stop what an earlier one left", async () => {
    const { pid } = await startReady("sleep 300 & echo $!");
    expect((await executors({ sandbox }).run("sh", `kill ${pid}`)).exitCode).toBe(0);
    await expect.poll(() => isRunning(pid)).toBe(false);
  });

  it("the signal first lets the command tidy up", async () => {
    const source = "trap 'sleep 0.1; echo bye; exit' TERM; echo $$; while :; do sleep 0.01; done";
    const { ended, abort, output } = await startReady(source, 50_000);
    abort();
    await ended;
    expect(output.stdout).toMatch(/bye\n$/);
  });

  it("a command that is stopped the moment it has started ends", async () => {
    for (let round = 0; round < 10; round++) {
      const { ended, stop } = await executors({ sandbox, killGraceMs: 100 }).start("sh", "sleep 300");
      await stop();
      expect((await ended).exitCode).toBeGreaterThan(128);
    }
  });

  it("stop forces a group that ignores it", async () => {
    const { ended, stop, pid } = await startReady("trap '' TERM; sleep 300 & echo $!; wait");
    await Promise.all([stop(), stop()]);
    expect([isRunning(pid), (await ended).exitCode > 128]).toEqual([false, true]);
  });

  it("stop reaches a child that moved to a group of its own", async ({ skip }) => {
    if (!hasProc) skip("there is no /proc");
    const { stop, pid } = await startReady("timeout 300 sh -c 'echo $$; exec sleep 300'; true");
    await stop();
    expect(isRunning(pid)).toBe(false);
  });

  it.each([
    ["exits in the middle of a command", "trap '' TERM; sleep 300 & echo $!; wait", ""],
    ["runs out of work", "trap '' TERM; sleep 300 & echo $!", "wait"],
  ])("nothing outlives a host that %s", async (_, source, wait) => {
    const pid = Number(await others.run(["shell", source, wait], { before: `export SANDBOX=${sandbox}` }));
    expect(pid).toBeGreaterThan(1);
    await expect.poll(() => isRunning(pid), { timeout: 5000 }).toBe(false);
  });

  it("reap stops a group whose leader has gone", async ({ skip }) => {
    if (!hasProc) skip("there is no /proc");
    const { ended, remains, pid } = await startReady("sleep 300 & echo $!");
    await ended;
    await executors().named("sh").reap(remains);
    expect(isRunning(pid)).toBe(false);
  });
});

describe("reap", () => {
  test("stops what a killed engine left and removes its files, and may be repeated", async () => {
    const { root, named } = executors();
    const source = `trap '' TERM; echo up; exec env -i sleep 300 #${" ".repeat(110_000)}`;
    await (await others.start("executeAndWait", root, "sh", source)).kill();
    const remains = readFileSync(join(root, "remains"), "utf8");
    const { leader, folder } = JSON.parse(remains);
    expect([isRunning(leader), existsSync(folder)]).toEqual([true, true]);
    for (const _ of [1, 2]) await named("sh").reap(remains);
    expect([isRunning(leader), existsSync(folder)]).toEqual([false, false]);
  });

  test.each([
    ["leads a group", "echo $$; exec sleep 300"],
    ["left a daemon behind", "sleep 300 & echo $!"],
  ])("spares a stranger with the same id that %s", async (_, source) => {
    const { named, start } = executors();
    const { ended, remains } = await start("sh", "sleep 0.02");
    await ended;
    const stranger = spawn("/bin/sh", ["-c", source], { detached: true, stdio: ["ignore", "pipe", "ignore"] });
    const pid = Number(String(await once(stranger.stdout, "data")));
    onTestFinished(() => void process.kill(pid, "SIGKILL"));
    const earlier = JSON.parse(remains);
    const started = typeof earlier.started === "number" ? earlier.started - 60_000 : earlier.started;
    await named("sh").reap(JSON.stringify({ ...earlier, started, leader: stranger.pid }));
    expect(isRunning(pid)).toBe(true);
  });

  test.runIf(existsSync("/bin/ps"))("knows a leader by the time of day where the kernel keeps no record", async () => {
    const { named, startReady } = executors();
    const { remains, pid } = await startReady("echo $$; sleep 300");
    const at = (started: number) => JSON.stringify({ ...JSON.parse(remains), mark: "other", started });
    await named("sh").reap(at(Date.now() - 60_000));
    expect(isRunning(pid)).toBe(true);
    await named("sh").reap(at(Date.now()));
    expect(isRunning(pid)).toBe(false);
  });

  test("ignores a damaged record, and removes no folder that is not a run's", async () => {
    const folder = scratch();
    const { named, start } = executors();
    const { ended, remains } = await start("sh", "true");
    await ended;
    for (const record of ["", "{}", JSON.stringify({ ...JSON.parse(remains), folder })]) await named("sh").reap(record);
    expect(existsSync(folder)).toBe(true);
  });
});
