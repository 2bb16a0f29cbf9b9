import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Engine } from "fenceline";
import { describe, expect, test } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { checkout } from "../support/scratch.ts";
import { brief, cue, fork, never, play, send, stage, WAIT, work } from "./support.ts";

const note = (text: string) => op("NOTE", text);
const logOf = (packet = "") => packet.slice(0, packet.indexOf("\n\n## Worker"));

/** The user messages that a digest rebuilds for one worker. */
async function rebuilt(engine: Engine, worker: string) {
  const texts: string[] = [];
  for await (const { name, text } of engine.digest({ workspace: "w", worker }))
    if (name.endsWith(".user.md")) texts.push(text);
  return texts;
}

describe("FORK", () => {
  const CURATED = [
    note("kept") + note("folded") + note("retired") + op("EDIT (worker://~/a.md)", "main's"),
    op('FOLD (log:///1/2/3) [{"tags":["+old"]}]') + op("KILL (log:///1/2/4)"),
  ];

  test("it starts with the log as it was curated, and with the own space, and then they part", async () => {
    const { model, did } = await play({
      main: [...CURATED, fork("ann", "Your turn.") + note("afterwards") + WAIT, op("READ (worker://~/a.md)")],
      ann: [op('OPEN [{"tags":["old"]}]') + op("READ (log:///1/2/4)") + op("EDIT (worker://~/a.md) <1>", "ann's")],
    });
    const [[first, second], parents] = [model.packetsOf("ann"), model.packetsOf("main")];
    expect(first.startsWith(logOf(parents[2]))).toBe(true);
    expect(first).toMatch(/1:kept[\s\S]*1:Your turn\.[\s\S]*This is turn 2\/1\./);
    expect(first).not.toMatch(/1:folded|retired|afterwards|## Child Workers/);
    expect(second).toContain("1:folded");
    expect(outcomes([...(await did("ann", "READ")), ...(await did("ann", "EDIT"))]).join()).toBe(
      "READ 404,EDIT 201,EDIT 200",
    );
    expect(parents.at(-1)).not.toContain("1:folded");
    expect((await did("main", "READ"))[0].body?.text).toBe("main's");
  });

  test("it gets what had arrived for its source, and none of the work that is still going on", async () => {
    const asked = cue();
    const staged = await stage(
      {
        main: [
          work("early") + work("late") + op('sh [{"background":true}] <-1,0>', "sleep 60") + op("WAIT <0.0001>"),
          asked.with(async () => {
            await expect.poll(() => staged.statuses("early"), { interval: 2 }).toEqual([200]);
            return fork("ann") + op("KILL (sh:///1/2/4)") + op("KILL (worker://late)");
          }),
        ],
        early: [asked.before(answer("early done"))],
        late: [never],
      },
      { root: checkout() },
    );
    expect((await staged.start().result).status).toBe(200);
    expect((await staged.heard("ann")).map(brief)).toEqual(["worker://early SEND 200 early done"]);
    expect(staged.model.packetsOf("ann").join()).not.toMatch(/## Child/);
  });

  test("it sees the output of a command that ran just before it", async () => {
    const { model } = await play(
      { main: [op("sh", "echo $((6 * 7))") + fork("ann")] },
      { root: checkout(), settings: { settleMs: 20_000 } },
    );
    for (const name of ["main", "ann"]) expect(model.packetsOf(name).at(-1)?.match(/1:42/g)).toHaveLength(1);
  });

  test("it may edit by the lines that its source was shown, unless they have gone stale", async () => {
    const { did } = await play(
      {
        main: [op("READ (f)") + op("READ (g)"), op("sh", "printf 'top\\na\\n' > g") + fork("ann")],
        ann: [op("EDIT (f) <1>", "A") + op("EDIT (g) <1>", "A")],
      },
      { root: checkout({ f: "a\n", g: "a\n" }), settings: { settleMs: 20_000 } },
    );
    expect(outcomes(await did("ann", "EDIT"))).toEqual(["EDIT 200", "EDIT 409"]);
  });

  test("a fork of a fork is the same after a restart, and a digest rebuilds every packet", async () => {
    const first = await play({
      main: [...CURATED, fork("ann") + WAIT, answer(), send("bob", "Again.") + fork("cat") + WAIT],
      ann: [note("ann's") + op("FOLD (log:///1/2/2)"), fork("bob") + note("after bob") + WAIT],
      bob: [op("READ (worker://~/a.md)")],
    });
    const log = await first.workspace.log("bob");
    const { workspace, engine, model, start } = await first.reopen();
    expect(await workspace.log("bob")).toEqual(log);
    await start().result;

    const packets = model.packetsOf("bob");
    expect(packets).toHaveLength(3);
    expect(packets[2].startsWith(logOf(packets[1]))).toBe(true);
    expect(packets[2]).toMatch(/1:ann's[\s\S]*main's[\s\S]*1:Again\./);
    expect(packets[2]).not.toMatch(/1:kept|after bob/);
    for (const name of ["main", "ann", "bob", "cat"])
      expect(await rebuilt(engine, name)).toEqual(model.packetsOf(name));
  });
});

describe("workspace.fork", () => {
  const edit = (text: string) => op("EDIT (f) <1>", text);

  test("with undo it is a rewind, and the first conversation keeps its history", async () => {
    const root = checkout({ f: "start\n" });
    const first = await play(
      { main: [edit("good"), work("ann") + WAIT, note("a wrong turn")], ann: [edit("bad")], retry: [edit("better")] },
      { root },
    );
    const before = await first.workspace.log();
    await first.workspace.fork({ after: "1/2", name: "retry" });
    expect((await first.workspace.undo({ after: "1/2" })).restored).toEqual(["f"]);
    expect(readFileSync(join(root, "f"), "utf8")).toBe("good\n");

    const { workspace, model, engine } = await first.reopen();
    const retry = await workspace.conversation("retry");
    expect((await retry.run("Try again.", { proposals: "accept" }).result).content).toBe("retry done");
    expect(model.packetsOf("retry")[0]).toMatch(/Do the task[\s\S]*good[\s\S]*Try again/);
    expect(model.packetsOf("retry")[0]).not.toMatch(/wrong turn|worker:\/\/ann|## Parent/);
    expect([readFileSync(join(root, "f"), "utf8"), await workspace.log()]).toEqual(["better\n", before]);
    expect(await rebuilt(engine, "retry")).toEqual(model.packetsOf("retry"));
  });

  test("it can go back to a turn that the conversation itself inherited", async () => {
    const { workspace } = await play({ main: [note("one"), note("two")], "main-fork-1": [note("three")] });
    const second = await workspace.fork();
    await second.run("More.").result;
    const notes = async (after: string) =>
      (await (await second.fork({ after })).log()).flatMap(({ op, origin, body }) =>
        op === "NOTE" && !origin ? body?.text : [],
      );
    expect([await notes("1/2"), await notes("1/4"), await notes("2/1")]).toEqual([
      ["one"],
      ["one", "two"],
      ["one", "two", "three"],
    ]);
  });

  test("a fork remembers how a loop ended, and never more of a turn than its source had", async () => {
    const [asked, forked] = [cue(), cue()];
    const { workspace, start } = await stage({ main: [asked.with(forked.before(answer("later")))] });
    const run = start();
    await asked.given;
    const midway = await workspace.fork();
    forked.give();
    await run.result;
    expect(await (await midway.fork({ after: "1/2" })).log()).toEqual(await midway.log());
    expect(await (await workspace.fork()).loops()).toMatchObject([{ status: 200, content: "later" }]);
  });

  const refusals: [options: object, status: number][] = [
    [{ after: "1/9" }, 404],
    [{ after: "2/1" }, 404],
    [{ after: "soon" }, 404],
    [{ name: "main" }, 409],
    [{ name: "a b" }, 400],
    [{ name: 7 }, 400],
    [{ turn: "1/2" }, 400],
  ];
  test.each(refusals)("%j is refused", async (options, status) => {
    const { workspace } = await play({});
    await expect(workspace.fork(options)).rejects.toMatchObject({ problem: { status } });
    expect(await workspace.workers()).toHaveLength(1);
  });
});
