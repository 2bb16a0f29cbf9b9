import { READ_ONLY } from "fenceline";
import { describe, expect, test } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout } from "../support/scratch.ts";
import { brief, crew, cue, fork, kill, kindOf, never, play, send, stage, WAIT, work } from "./support.ts";

describe("names", () => {
  const names: [name: string, status: number][] = [
    ["Ann_2-b", 200],
    ["7", 200],
    ["a".repeat(63), 200],
    ["a".repeat(64), 400],
    ["-ann", 400],
    ["_ann", 400],
    ["a.b", 400],
    ["zoë", 400],
    ["~", 400],
    ["plurnk", 400],
    ["commons", 400],
    ["main", 409],
    ["client", 409],
  ];
  test.each(names)("%s gives %i", async (name, status) => {
    const { did, workspace } = await play({ main: [work(name)] });
    expect(outcomes(await did("main", "WORK"))).toEqual([`WORK ${status}`]);
    expect((await workspace.workers()).slice(1)).toEqual(status === 200 ? [{ name, parent: "main", live: false }] : []);
  });

  test("a name stays taken, and one that is left out is made up", async () => {
    const long = "a".repeat(63);
    const { did, workspace } = await play({
      main: [work("worker-1") + op("WORK", "x") + op("FORK", "x") + op("FORK", "x") + work(long), fork("worker-1")],
      [long]: [op("FORK", "x")],
    });
    expect((await did("main", "FORK")).map((row) => kindOf(row) ?? row.facts?.worker)).toEqual([
      "worker://main-fork-1",
      "worker://main-fork-2",
      "name-taken",
    ]);
    expect((await workspace.workers()).map(({ name }) => name)).toEqual(
      expect.arrayContaining(["worker-2", `${"a".repeat(61)}-1`]),
    );
  });
});

describe("tasks", () => {
  const tasks: [name: string, heading: string, body: string | undefined, expected: string | number][] = [
    ["a body", "WORK", "Count.", "Count."],
    ["a file", "WORK (task.md)", undefined, "From a file."],
    ["an entry, then the body", "FORK (worker:///task.md)", "And more.", "From an entry.\n\nAnd more."],
    ["nothing", "WORK (worker://ann)", undefined, 422],
    ["blanks", "FORK (worker://ann)", "  ", 422],
    ["a missing file", "WORK (gone.md)", "Count.", 404],
    ["an unknown option", 'WORK (worker://ann) [{"model":"big"}]', "Count.", 400],
  ];
  test.each(tasks)("%s", async (_name, heading, body, expected) => {
    const { workspace, did } = await play(
      { main: [op("EDIT (worker:///task.md)", "From an entry.") + op(heading, body)] },
      { root: checkout({ "task.md": "From a file." }) },
    );
    const [[row], [, child]] = [await did("main", heading.slice(0, 4)), await workspace.workers()];
    expect(child ? (await workspace.loops(child.name)).at(-1)?.prompts[0]?.text : row?.status).toBe(expected);
  });

  test("a WORK child knows its task and its parent, and nothing of its parent's log", async () => {
    const { model, workspace } = await play({ main: [op("NOTE", "a secret") + work("ann", "Count the eggs.")] });
    const [packet] = model.packetsOf("ann");
    expect(packet).toContain("1:Count the eggs.");
    expect(packet).toMatch(/## Parent Worker\nworker:\/\/main /);
    expect(packet).not.toMatch(/a secret|Do the task/);
    expect(model.packetsOf("main").join()).not.toContain("## Parent Worker");
    expect((await workspace.log("ann")).find(({ op }) => op === "SEND")).toMatchObject({
      turn: 2,
      operands: ["prompt:///1/1"],
      facts: { source: "worker://main" },
    });
  });

  test("a client's program cannot set a worker going", async () => {
    const { workspace } = await play({ main: [work("ann")] });
    expect(outcomes(await workspace.do(work("bob") + fork("cat") + send("ann", "Again.")))).toEqual([
      "WORK 501",
      "FORK 501",
      "SEND 501",
    ]);
  });
});

describe("the child model", () => {
  const childModel = ({ url }: { url: string }) => ({ name: "small", baseUrl: url, contextWindow: 100_000 });

  test("serves children, their children and BARE", async () => {
    const replies = ["Four.", work("bob") + WAIT, answer("bob done"), answer("ann done")];
    const server = await modelServer({ replies });
    const { model, workspace, heard } = await play(
      { main: [op("BARE", "2 + 2?") + work("ann") + WAIT] },
      { settings: { childModel: childModel(server) } },
    );
    expect(model.packets).toHaveLength(2);
    expect((await heard("main")).map(brief)).toContain("worker://ann SEND 200 ann done");
    expect((await workspace.loops("bob"))[0]?.model).toMatch(/small$/);
  });

  test("a child keeps the one that it began on when the setting changes", async () => {
    const [asked, server] = [cue(), await modelServer({ replies: [answer("from the other")] })];
    let restarted = false;
    const first = await stage({
      main: [work("ann") + WAIT],
      ann: [asked.with(() => (restarted ? answer("from the same") : never()))],
    });
    first.start();
    await asked.given;
    restarted = true;
    const { workspace } = await first.reopen({ settings: { childModel: childModel(server) } });
    await workspace.resume().result;
    expect(await workspace.loops("ann")).toMatchObject([{ content: "from the same" }]);
  });

  test("is the run's own model by default", async () => {
    const [{ start, model }, other] = [await stage({}), crew({ main: [work("ann")] }, { name: "other" })];
    await start({ model: other }).result;
    expect([model.packets.length, other.packetsOf("ann").length]).toEqual([0, 1]);
  });
});

describe("ceilings", () => {
  const busy = (turns: number) => Array.from({ length: turns }, (_, index) => op(`EDIT (worker://~/${index})`, "x"));

  test("each child has the turn ceiling to itself", async () => {
    const { result, model, statuses } = await play(
      { main: [work("ann") + WAIT], ann: busy(9) },
      { run: { maxTurns: 3 } },
    );
    expect([result.status, await statuses("ann"), model.packetsOf("ann").length]).toEqual([200, [429], 3]);
  });

  test("maxLiveWorkers counts the unfinished, for spawns and for messages that start a loop", async () => {
    const { did } = await play(
      {
        main: [work("old") + WAIT, work("ann") + work("bob") + send("old", "Again.") + kill("ann") + work("cat")],
        ann: [never],
      },
      { settings: { maxLiveWorkers: 2 } },
    );
    expect(outcomes([...(await did("main", "WORK")), ...(await did("main", "SEND"))]).join()).toBe(
      "WORK 200,WORK 200,WORK 508,WORK 200,SEND 508",
    );
  });

  test("a read-only parent's grandchild can change nothing, and is not taught to", async () => {
    const root = checkout({ "a.txt": "one\n" });
    const attempts = op("EDIT (a.txt) <1>", "ONE") + op("sh", "touch x") + op("READ (a.txt)");
    const { workspace, model } = await play(
      { main: [work("ann")], ann: [fork("bob")], bob: [attempts] },
      { root, run: { capabilities: READ_ONLY } },
    );
    const rows = (await workspace.log("bob")).filter(({ loop, turn, origin }) => loop === 2 && turn === 1 && !origin);
    expect(outcomes(rows)).toEqual(["EDIT 403", "sh 403", "READ 200", "ops 200"]);
    expect(rows[0]?.problem).toMatchObject({ layer: "workerBound" });
    expect(model.packets.map(({ system }) => system).join()).not.toMatch(/## (Change|Run)/);
    expect((await workspace.do(op("sh", "git status --short; echo end"))).at(-1)?.body?.text).toBe("end");
  });

  test("an allowed prefix lets a child run that command, and nothing beside it", async () => {
    const commands = ["git status", "git status && touch x", "git status $(touch x)"];
    const { workspace, start, did } = await stage(
      { main: [work("ann")], ann: [commands.map((command) => op("sh", command)).join("")] },
      { root: checkout() },
    );
    await workspace.allowances.allow("git status");
    const asked: unknown[] = [];
    await start({
      proposals: "review",
      onProposal: (proposal) => asked.push([proposal.worker, proposal.command]) && proposal.reject(),
    }).result;
    expect(asked).toEqual(commands.slice(1).map((command) => ["ann", command]));
    expect(outcomes(await did("ann", "sh"))).toEqual(["sh 200", "sh 400", "sh 400"]);
  });

  test("where delegation is denied, it is refused and not taught", async () => {
    const { did, model } = await play(
      { main: [work("ann")] },
      { run: { capabilities: { deny: [{ access: "control" }] } } },
    );
    expect(outcomes(await did("main", "WORK"))).toEqual(["WORK 403"]);
    expect(model.packets[0]?.system).not.toMatch(/WORK|FORK/);
  });
});

describe("cost", () => {
  const paid = (text: string) => ({
    text,
    usage: { inputTokens: 10, outputTokens: 1, totalTokens: 11 },
    cost: { kind: "charged", amount: { amount: "0.1", currency: "USD" }, source: "test" } as const,
  });
  const TREE = {
    main: [paid(work("ann") + WAIT), paid(answer())],
    ann: [paid(fork("bob") + WAIT), paid(answer())],
    bob: [paid(op("BARE", "Why?")), paid(answer())],
    bare: [paid("Because.")],
  };

  test("each loop's usage covers all below it, and the digest counts each request once", async () => {
    const { result, workspace, engine } = await play(TREE);
    expect(result.usage).toMatchObject({ costUsd: "0.7", inputTokens: 70 });
    const costs = async (name: string) => (await workspace.loops(name)).map(({ usage }) => usage.costUsd);
    expect([await costs("ann"), await costs("bob")]).toEqual([["0.5"], ["0", "0.3"]]);
    let last = "";
    for await (const { text } of engine.digest()) last = text;
    expect(JSON.parse(last).usage.costUsd).toBe("0.7");
  });

  test("maxCostUsd stops the whole tree", async () => {
    const { result, model, statuses } = await play(TREE, { run: { maxCostUsd: 0.4 } });
    expect([kindOf(result), result.usage.costUsd, model.packets.length]).toEqual(["max-cost", "0.4", 4]);
    expect([await statuses("ann"), (await statuses("bob")).at(-1)]).toEqual([[429], 429]);
  });

  test("a finished child that is set going again is paid for by the new loop", async () => {
    const { start } = await play({
      main: [paid(work("ann") + WAIT), paid(answer()), paid(send("ann", "Again.") + WAIT), paid(answer())],
      ann: [paid(answer()), paid(op("NOTE", "Hm.")), paid(answer())],
    });
    expect((await start().result).usage.costUsd).toBe("0.4");
  });
});
