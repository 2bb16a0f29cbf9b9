import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SettingsInput } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { createStorage } from "unstorage";
import { expect, test, vi } from "vitest";
import { deferred } from "../../src/core/contracts/waiting.ts";
import { user } from "../support/cli.ts";
import { answer, converse, op, outcomes, project, type Scripted, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout } from "../support/scratch.ts";
import { hranaServer, isCommit, noise, TOKEN } from "./support.ts";

const EFFECTS = op("EDIT (a.txt) <-1>", "added") + op("EDIT (new.txt)", "new") + op("sh", "echo x >> n") + op("WAIT");

/** Runs a script to its end, and asks nothing more of the database. */
async function runOn({ storage }, script: Scripted[], settings: SettingsInput) {
  const setup = await project({ "a.txt": "a\n" }, { storage, settings, model: scriptedModel(script) });
  return { ...setup, result: await setup.workspace.run("Go", { proposals: "accept" }).result };
}

test.each([
  ["the model is answering", "http"],
  ["a person is deciding", "ws"],
])("the database goes for longer than the lease while %s: no effect starts until it is back", async (when, scheme) => {
  const server = await hranaServer({ scheme });
  const model = scriptedModel([
    () => {
      if (when.includes("model")) server.stop();
      return EFFECTS;
    },
    answer(),
  ]);
  const { workspace, root, read } = await project(
    { "a.txt": "a\n" },
    { storage: server.storage, model, settings: { leaseMs: 150 } },
  );
  const run = workspace.run("Go");
  const whileAway: unknown[] = [];
  for await (const event of run) {
    if (event.type === "proposal") {
      if (whileAway.length === 0) server.stop();
      void event.accept();
    }
    if (event.type !== "notice" || event.notice.kind !== "storage_unavailable" || whileAway.length > 0) continue;
    await sleep(250);
    whileAway.push(read("a.txt"), existsSync(join(root, "new.txt")), existsSync(join(root, "n")), model.packets.length);
    await server.start();
  }
  expect(whileAway).toEqual(["a\n", false, false, 1]);
  expect([(await run.result).status, read("a.txt"), read("n")]).toEqual([200, "a\nadded\n", "x\n"]);
});

test("the database goes again just as a lapsed lease is to be renewed, and the run still waits", async () => {
  const server = await hranaServer();
  const lapse = async () => {
    let refusals = 8;
    server.fault = () => "reset";
    await sleep(200);
    server.fault = (sql) => (!isCommit(sql) && refusals-- > 0 ? "reset" : undefined);
    return op("EDIT (a.txt) <-1>", "added") + answer();
  };
  const { result, read } = await runOn(server, [lapse], { leaseMs: 150 });
  expect([result.problem, read("a.txt")]).toEqual([undefined, "a\nadded\n"]);
});

test("a worker that has to be loaded while the database is away is waited for too", async () => {
  const server = await hranaServer();
  const delegating = [op("WORK (worker://child)", "A task.") + op("WAIT"), answer()];
  const earlier = ({ worker }) => (worker === "child" ? answer("the child's answer") : (delegating.shift() as string));
  const { workspace } = await converse({}, earlier, { storage: server.storage });

  const leave = () => {
    server.stop();
    setTimeout(server.start, 100);
    return op("READ (worker://child)");
  };
  const engine = await testEngine({ storage: server.storage, model: scriptedModel([leave, answer()]) });
  const reopened = await engine.workspace({ name: workspace.name });
  expect((await reopened.run("Again").result).status).toBe(200);
  expect((await reopened.log()).findLast(({ op }) => op === "READ")?.body?.text).toBe("the child's answer");
});

test("a database that stays away fails the run with nothing done, and the loop can be resumed", async () => {
  const server = await hranaServer();
  const leave = () => {
    server.stop();
    return EFFECTS;
  };
  const { result, workspace, read } = await runOn(server, [leave, EFFECTS, answer()], {
    storageRecoveryMs: 100,
    leaseMs: 300,
  });
  expect([result.problem?.type, read("a.txt")]).toEqual(["urn:fenceline:storage-unreachable", "a\n"]);
  await server.start();
  expect([(await workspace.resume().result).status, read("a.txt"), read("n")]).toEqual([200, "a\nadded\n", "x\n"]);
});

test("with every answer dropped once, and that to every commit of the loop twice, nothing is duplicated", async () => {
  async function play(drops: boolean) {
    const server = await hranaServer();
    const times = new Map<string, number>();
    let [isInLoop, dropped] = [false, 0];
    server.fault = (sql) => {
      const time = (times.get(sql) ?? 0) + 1;
      const isDropped = drops && time <= (isInLoop && isCommit(sql) ? 2 : 1);
      times.set(sql, isDropped ? time : 0);
      dropped += Number(isDropped);
      return isDropped ? "drop" : undefined;
    };
    const begin = () => {
      isInLoop = true;
      return EFFECTS;
    };
    const { result, log, read, model } = await converse({ "a.txt": "a\n" }, [begin, answer()], {
      storage: server.storage,
      settings: { leaseMs: 600_000 },
    });
    const rows = outcomes(log);
    const outcome = [result.status, read("a.txt"), read("n"), model.packets.length, result.usage.requests.length];
    return { rows, outcome, dropped };
  }
  const [calm, stormy] = [await play(false), await play(true)];
  expect(stormy.outcome).toEqual([200, "a\nadded\n", "x\n", 2, 2]);
  expect(stormy.rows).toEqual(calm.rows);
  expect(stormy.dropped).toBeGreaterThan(20);
});

test("two engines share a database: one at a time in a workspace, and each carries on from the other", async () => {
  const { storage } = await hranaServer();
  const [root, asked, reply] = [checkout({ "a.txt": "a\n" }), deferred(), deferred<string>()];
  const slow = scriptedModel([() => asked.resolve() ?? reply.promise]);
  const quick = scriptedModel([answer("elsewhere"), answer("second")]);
  const settings = { leaseMs: 1500, publicUrl: "http://127.0.0.1:1" };
  const [first, second] = await Promise.all([
    testEngine({ storage, model: slow, settings }),
    testEngine({ storage, model: quick }),
  ]);
  const [mine, theirs] = await Promise.all([first, second].map((engine) => engine.workspace({ root, name: "w" })));

  const running = mine.run("The first task.");
  await asked.promise;
  expect((await theirs.run("Too soon.").result).problem).toMatchObject({ status: 409, holder: settings.publicUrl });
  expect((await (await second.workspace({ root })).run("Another workspace.").result).content).toBe("elsewhere");
  reply.resolve(answer("first"));
  await running.result;

  await theirs.run("The second task.").result;
  expect(quick.packets[1].user).toContain("The first task.");
  expect((await mine.loops()).map(({ content }) => content)).toEqual(["first", "second"]);
});

test("a process paused past its lease is taken over, and the token is never shown, passed on or stored", async () => {
  const [database, paused] = [await hranaServer(), deferred()];
  const effects = (who: string) => op("sh", `touch ${who}; env`) + op("WAIT");
  const server = await modelServer({
    replies: (_, index) => [paused.promise.then(() => effects("first")), effects("second"), answer()][index],
  });
  const root = checkout();
  const { start, fenceline } = user(root);
  const env = {
    FENCELINE_DB: database.storage.url,
    FENCELINE_DB_TOKEN: TOKEN,
    FENCELINE_ENV_ALLOW: "*",
  };
  const flags = ["--model", "m", "--base-url", server.url, "--approve", "accept", "--set", "leaseMs=600"];
  const first = start(["run", "Go", ...flags], { env });
  await vi.waitUntil(() => server.requests.length, 30_000);
  // Deno sends a child only the first signal that its `kill` is given.
  const signal = (name: string) => process.kill(first.child.pid as number, name);
  signal("SIGSTOP");
  paused.resolve();

  const second = await fenceline(["resume"], { env });
  const records = database.column("SELECT count(*) FROM records");
  signal("SIGCONT");
  expect([second.stdout, (await first.exited).code]).toEqual(["done\n", 1]);
  expect(["first", "second"].map((name) => existsSync(join(root, name)))).toEqual([false, true]);
  expect(database.column("SELECT count(*) FROM records")).toEqual(records);

  const journal = await fenceline(["export"], { env });
  const refused = await fenceline(["workspaces"], { env: { ...env, FENCELINE_DB_TOKEN: "canary-wrong" } });
  expect(journal.stdout).toContain("NO_COLOR=1");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^[^\n]*refused the token[^\n]*\n$/) });
  expect(JSON.stringify([first.seen, second, journal, refused])).not.toContain("canary");
});

test.each([
  ["only reads", (n: number) => op(`READ (a.txt) <${n}>`) + op(`FIND (*) /${n}/`), 2],
  ["edits a file", (n: number) => op(`EDIT (a.txt) <${n}>`, "changed"), 4],
  ["creates a file", (n: number) => op(`EDIT (${n}.txt)`, "new"), 4],
])("a turn that %s keeps to its round trips", async (_, turn, most) => {
  const server = await hranaServer();
  const marks: number[] = [];
  const script = (_packet, index: number) => (marks.push(server.trips.length) < 4 ? turn(index + 1) : answer());
  const { result } = await converse({ "a.txt": "1\n2\n3\n" }, script, {
    storage: server.storage,
    run: { proposals: "review", onProposal: (proposal) => proposal.accept() },
    settings: { leaseMs: 600_000 },
  });
  expect(result.status).toBe(200);
  expect(Math.max(...marks.slice(1).map((mark, at) => mark - marks[at]))).toBeLessThanOrEqual(most);
});

test("a deleted file waits in the blob store for undo, and goes from it when the workspace is pruned", async () => {
  const [{ storage }, blobs, picture] = [await hranaServer(), createStorage(), noise(200_000)];
  const { engine, workspace, root } = await converse({ "p.png": picture }, [op("KILL (p.png)") + answer()], {
    storage: { ...storage, blobs },
  });
  expect([existsSync(join(root, "p.png")), (await blobs.getKeys()).length]).toEqual([false, 1]);
  await workspace.undo();
  expect(readFileSync(join(root, "p.png")).equals(picture)).toBe(true);
  await engine.prune({ olderThanMs: 0 });
  expect(await blobs.getKeys()).toEqual([]);
});
