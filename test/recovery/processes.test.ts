import { cpSync, existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { deferred } from "../../src/core/contracts/waiting.ts";
import { CLI, user } from "../support/cli.ts";
import { answer, op, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, git, writeTree } from "../support/scratch.ts";

const flags = (url: string) => ["--model", "m", "--base-url", url, "--approve", "accept", "--set", "leaseMs=600"];
const until = (condition: () => unknown) => vi.waitUntil(condition, 30_000);

test.each(["auto", "off"])(
  "killed during a command (sandbox %s), it is stopped, shown as interrupted and not run again",
  async (sandbox) => {
    const command = "echo x >> n; echo so far; while :; do echo >> beats; sleep 0.02; done";
    const server = await modelServer({ replies: [op("sh", command) + op("WAIT"), answer(), answer("again")] });
    const root = checkout();
    const { start, fenceline } = user(root);
    const { child, exited } = start(["run", "Go", ...flags(server.url), "--set", `sandbox=${sandbox}`]);
    await until(() => existsSync(join(root, "beats")));
    await sleep(1000);
    child.kill("SIGKILL");
    await exited;

    expect(await fenceline(["resume"])).toMatchObject({ code: 0, stdout: "done\n" });
    expect(server.requests[1].user).toMatch(/fenceline:interrupted[^\n]*\n1:so far\n/);
    const { size } = statSync(join(root, "beats"));
    expect((await fenceline(["run", "--continue", "More", ...flags(server.url)])).stdout).toBe("again\n");
    expect([readFileSync(join(root, "n"), "utf8"), statSync(join(root, "beats")).size]).toEqual(["x\n", size]);
  },
);

test.each([
  ["after its lease has run out", 1500],
  ["while its lease still stands", 0],
])("a killed program's command is stopped by opening the workspace %s", async (_, delayMs) => {
  const root = checkout();
  const { start, home } = user(root);
  const db = join(home, "agent.db");
  const args = ["do", "--db", db, "--workspace", "w", "--set", "leaseMs=1500", "--set", "sandbox=off"];
  const { child, exited } = start(args, {
    input: op("sh", "sleep 0.3; for i in $(seq 1500); do echo >> beats; sleep 0.02; done"),
  });
  await until(() => existsSync(join(root, "beats")));
  const engine = await testEngine({ storage: db });
  const beats = () => statSync(join(root, "beats")).size;
  const isBeating = async () => beats() < (await sleep(200).then(beats));
  const ending = async (workspace) => (await workspace.loops("client"))[0].problem?.type;

  // While its process lives, it is left alone.
  const early = await testEngine({ storage: db });
  expect([await ending(await early.workspace({ name: "w" })), await isBeating()]).toEqual([undefined, true]);
  await early.close();
  child.kill("SIGKILL");
  await exited;
  await sleep(delayMs);
  expect(await isBeating()).toBe(true);

  const workspace = await engine.workspace({ name: "w" });
  if (delayMs === 0) await until(() => ending(workspace));
  expect([await ending(workspace), await isBeating()]).toEqual(["urn:fenceline:interrupted", false]);
});

test("SIGTERM leaves the loop to be resumed at once, and the lost request is on the bill as unknown", async () => {
  const server = await modelServer({ replies: [{ fault: "hang" }, answer()] });
  const { start, fenceline } = user(checkout());
  const { child, exited } = start(["run", "Go", "--model", "m", "--base-url", server.url]);
  await until(() => server.requests.length);
  child.kill("SIGTERM");
  expect((await exited).code).not.toBe(0);

  const { stdout } = await fenceline(["resume", "--json"]);
  const { result } = JSON.parse(stdout.trimEnd().split("\n").at(-1) ?? "");
  expect(result).toMatchObject({
    status: 200,
    usage: { requests: [{ outcome: "error", cost: { kind: "unknown" } }, { outcome: "response" }] },
  });
  expect(server.requests[1].body).toBe(server.requests[0].body);
});

test("a process paused past its lease is taken over, and once woken commits nothing and starts no effect", async () => {
  const { promise: isPaused, resolve: paused } = deferred();
  const effects = (who: string) => op(`EDIT (${who}.txt)`, who) + op("sh", `touch ${who}.ran`) + answer(who);
  const server = await modelServer({
    replies: (_, index) => (index === 0 ? isPaused.then(() => effects("first")) : effects("second")),
  });
  const root = checkout();
  const { start, fenceline } = user(root);
  const first = start(["run", "Go", ...flags(server.url)]);
  await until(() => server.requests.length);
  process.kill(first.child.pid, "SIGSTOP");
  paused();

  expect((await fenceline(["resume"])).stdout).toBe("second\n");
  const journal = (await fenceline(["export"])).stdout;
  process.kill(first.child.pid, "SIGCONT");
  expect(await first.exited).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/taken over|lease/) });
  expect(["first.txt", "first.ran", "second.txt", "second.ran"].filter((name) => existsSync(join(root, name)))).toEqual(
    ["second.txt", "second.ran"],
  );
  expect((await fenceline(["export"])).stdout).toBe(journal);
});

test("engine.resume() carries on unfinished loops, but only on the checkout that they began on", async () => {
  const server = await modelServer({
    replies: ({ user }) => (user.includes("/EDIT") ? answer() : op("EDIT (new.txt)", "new")),
  });
  const [kept, replaced] = [checkout(), checkout()];
  const { fenceline, home } = user(kept);
  const db = join(home, "agent.db");
  for (const [name, root] of Object.entries({ kept, replaced })) {
    expect(
      (
        await fenceline([
          "run",
          "Go",
          "--db",
          db,
          "--root",
          root,
          "--workspace",
          name,
          "--model",
          "m",
          "--base-url",
          server.url,
        ])
      ).code,
    ).toBe(3);
  }
  cpSync(replaced, join(home, "copy"), { recursive: true });
  renameSync(replaced, join(home, "original"));
  renameSync(join(home, "copy"), replaced);

  const engine = await testEngine({ storage: db });
  expect(server.requests).toHaveLength(2);
  const resumed = await engine.resume({ onProposal: (proposal) => proposal.accept() });
  expect(
    await Promise.all(resumed.map(async ({ workspace, run }) => [workspace.name, (await run.result).status])),
  ).toEqual([["kept", 200]]);

  const args = ["resume", "--db", db, "--workspace", "replaced", "--approve", "accept"];
  expect((await fenceline(args)).stderr).toMatch(/not the checkout.*--rebind/);
  expect((await fenceline([...args, "--rebind"])).code).toBe(0);
  expect([kept, replaced].map((root) => existsSync(join(root, "new.txt")))).toEqual([true, true]);
});

test.each(["renameSync", "linkSync", "unlinkSync"])(
  "killed at the %s of a write, it leaves no temporary file once resumed",
  async (call) => {
    const server = await modelServer({
      replies: [op("EDIT (a.txt) <1>", "A") + op("EDIT (new.txt)", "new") + answer()],
    });
    const root = checkout({ "a.txt": "a\n" });
    const { fenceline, home } = user(root);
    const dying = `const fs = require("fs"); fs.${call} = () => process.kill(process.pid, "SIGKILL"); require("module").syncBuiltinESMExports();`;
    writeTree(home, { "dying.cjs": dying });
    await fenceline(["run", "Go", ...flags(server.url)], { command: ["node", "-r", join(home, "dying.cjs"), CLI] });
    expect(git(root, "status", "--porcelain")).toContain(".fenceline-");

    expect((await fenceline(["resume"])).code).toBe(0);
    expect(git(root, "status", "--porcelain")).toBe(" M a.txt\n?? new.txt\n");
  },
);
