import { describe, expect, test, vi } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { checkout } from "../support/scratch.ts";
import { brief, cue, isPrompt, kill, kindOf, never, play, send, stage, WAIT, work } from "./support.ts";

const BROKEN = {
  failure: { kind: "fatal", problem: { type: "urn:test:broken", title: "Broken", status: 502, detail: "It broke." } },
} as const;

type Staged = Awaited<ReturnType<typeof stage>>;
const soon = (check: () => Promise<unknown>) => vi.waitFor(check, { interval: 2, timeout: 20_000 });
const ended = ({ statuses }: Staged, name: string, expected = [200]) =>
  soon(async () => expect(await statuses(name)).toEqual(expected));

describe("results", () => {
  test("a success arrives once, open and whole, and a failure folded with its problem", async () => {
    const long = Array.from({ length: 300 }, (_, line) => `line ${line}`).join("\n");
    const { heard, model, start } = await play({
      main: [work("ann") + work("bob") + WAIT],
      ann: [answer(long)],
      bob: [BROKEN],
    });
    await start().result;
    const [ann, bob, ...others] = (await heard("main")).sort((a, b) => a.status - b.status);
    expect([brief(ann), brief(bob), others]).toEqual([
      `worker://ann SEND 200 ${long}`,
      "worker://bob SEND 502 folded",
      [],
    ]);
    expect(bob.problem?.detail).toBe("It broke.");
    expect(model.packetsOf("main").at(-1)).toContain("300:line 299");
  });

  test("results that come close together share a packet", async () => {
    const staged = await stage(
      { main: [work("ann") + work("bob") + WAIT], bob: [() => ended(staged, "ann").then(() => answer())] },
      { settings: { settleMs: 60_000 } },
    );
    await staged.start().result;
    expect(staged.model.packetsOf("main")).toHaveLength(2);
  });

  test("READ of a worker is 425 while it is live, and then its latest result", async () => {
    const read = op("READ (worker://ann)");
    const { did } = await play({
      main: [work("ann") + read + op("READ (worker://nobody)") + WAIT, read + send("ann", "Again.") + WAIT, read],
      ann: [answer("first"), BROKEN],
    });
    expect((await did("main", "READ")).map(({ status, body }) => body?.text ?? status)).toEqual([
      425,
      404,
      "first",
      502,
    ]);
  });

  test("a worker that is set going below a finished parent answers to the nearest above that is at work", async () => {
    const { heard, result, did } = await play({
      main: [work("ann") + WAIT, send("bob", "Again.") + WAIT],
      ann: [work("bob") + WAIT],
      bob: [answer("first"), answer("second")],
    });
    expect(outcomes(await did("main", "WAIT"))).toEqual(["WAIT 202", "WAIT 202"]);
    expect([result.status, (await heard("main")).map(brief).at(-1)]).toEqual([200, "worker://bob SEND 200 second"]);
  });
});

describe("passive rows", () => {
  test("a parent hears of its child's actions, by addresses that it can use, and is not woken by them", async () => {
    const actions = [
      op("EDIT (a.txt) <1>", "ONE"),
      op("EDIT (worker://~/mine.md)", "x"),
      op("sh", "echo hello"),
      op("SEND", "Half way."),
      work("bob"),
    ];
    const others = [
      op("READ (a.txt)"),
      op("FIND (*)"),
      op("NOTE", "Hm."),
      op("FOLD (log:///1/1)"),
      op("KILL (log:///1/1/1)"),
      op("EDIT (b.txt) /absent/", "x"),
      op("EDIT (c.txt) <9>", "x"),
    ];
    const { heard, model, workspace } = await play(
      {
        main: [work("ann") + WAIT],
        ann: [actions.join("") + others.join("")],
        bob: [op("EDIT (worker://~/deep.md)", "x")],
      },
      { root: checkout({ "a.txt": "one\n", "b.txt": "", "c.txt": "" }), settings: { settleMs: 20_000 } },
    );
    const rows = await heard("main");
    expect(rows.map(brief)).toEqual([
      "worker://ann EDIT a.txt 200 folded",
      "worker://ann EDIT worker://ann/mine.md 201 folded",
      "worker://ann sh 200 folded",
      "worker://ann SEND 200 folded",
      "worker://ann WORK worker://bob 200 folded",
      "worker://ann SEND 200 ann done",
    ]);
    expect(model.packetsOf("main")).toHaveLength(2);
    expect((await workspace.do(op(`READ (${rows[2].facts?.stream})`)))[0].body?.text).toBe("hello");
  });

  test("a change to a shared entry reaches each of the others once", async () => {
    const [started, written] = [cue(), cue()];
    const { heard } = await play({
      main: [work("ann") + work("bob") + WAIT],
      ann: [started.before(op("EDIT (worker:///plan.md)", "x")), written.with(answer())],
      bob: [started.with(written.before(op("NOTE", "Hm.")))],
    });
    const edits = async (name: string) => (await heard(name)).filter(({ op }) => op === "EDIT").map(brief);
    const row = "worker://ann EDIT worker:///plan.md 201 folded";
    expect([await edits("main"), await edits("bob"), await edits("ann")]).toEqual([[row], [row], []]);
  });

  test("it also reaches workers that were idle at the time, but none that came after", async () => {
    const first = await play({ main: [work("ann") + WAIT, answer(), send("ann", "Again.") + work("bob")] });
    const second = await first.reopen();
    await second.workspace.do(op("EDIT (worker:///plan.md)", "x"));
    const { start, heard } = await second.reopen();
    await start().result;
    const edits = async (name: string) => (await heard(name)).filter(({ op }) => op === "EDIT").length;
    expect([await edits("main"), await edits("ann"), await edits("bob")]).toEqual([1, 1, 0]);
  });
});

describe("messages", () => {
  test("one joins a running loop, and holds back an answer that was given without it", async () => {
    const [asked, sent] = [cue(), cue()];
    const { workspace, did } = await play({
      main: [work("ann"), asked.before(send("ann", "Also this.")), sent.with(WAIT)],
      ann: [asked.with(sent.before(answer("early"))), answer("late")],
    });
    expect(outcomes(await did("ann", "KILL"))).toEqual(["KILL 102", "KILL 200"]);
    expect(await workspace.loops("ann")).toMatchObject([{ content: "late", prompts: [{}, { text: "Also this." }] }]);
  });

  test("one wakes a parked parent, which sees it once", async () => {
    const woken = cue();
    const { workspace, model } = await play({
      main: [work("ann") + WAIT, woken.with(WAIT)],
      ann: [send("main", "Which one?"), woken.before(answer())],
    });
    expect(model.packetsOf("main")[1]).toMatch(/1:Which one\?[\s\S]*## Child Workers\nworker:\/\/ann/);
    const rows = (await workspace.log()).filter(({ body }) => body?.text === "Which one?");
    expect(rows.map((row) => [isPrompt(row), row.facts?.source])).toEqual([[true, "worker://ann"]]);
  });

  test("one gives a finished worker a new loop on its old log, after a restart too", async () => {
    const first = await play({
      main: [work("ann") + WAIT, answer(), send("ann", "And now?") + WAIT],
      ann: [answer("first"), answer("second")],
    });
    const { start, model, heard } = await first.reopen();
    await start().result;
    expect(model.packetsOf("ann")[1]).toMatch(/1:Do your part\.[\s\S]*1:first[\s\S]*1:And now\?/);
    expect((await heard("main")).map(({ body }) => body?.text)).toEqual(["first", "second"]);
  });

  const endings = [
    ["fails, it moves to a new loop", BROKEN, [502, 200]],
    ["is cancelled, it does not", op("KILL (worker://~)"), [499]],
  ] as const;
  test.each(endings)("if a loop has not seen one when it %s", async (_name, ending, expected) => {
    const [asked, sent] = [cue(), cue()];
    const { statuses, heard } = await play({
      main: [work("ann"), asked.before(send("ann", "Also this.")), sent.with(WAIT)],
      ann: [asked.with(sent.before(ending))],
    });
    expect(await statuses("ann")).toEqual(expected);
    expect((await heard("main")).flatMap(({ op, status }) => (op === "SEND" ? status : []))).toEqual(expected);
  });

  const refusals: [name: string, program: string, expected: string][] = [
    ["an unknown name", send("nobody", "Hello."), "404 unknown-worker"],
    ["a blank body", send("ann", " "), "422 empty-message"],
    ["oneself", send("~", "Hello."), "400 not-a-recipient"],
    ["an entry", send("ann/notes.md", "Hello."), "501 not-a-recipient"],
    ["an option", op('SEND (worker://ann) [{"urgent":true}]', "Hello."), "400 bad-options"],
    ["another conversation", send("other", "Hello."), "403 not-yours"],
  ];
  test.each(refusals)("to or with %s is refused", async (_name, program, expected) => {
    const { workspace, start, did } = await stage({ main: [work("ann") + program] });
    await workspace.fork({ name: "other" });
    await start().result;
    expect((await did("main", "SEND")).map((row) => `${row.status} ${kindOf(row)}`)).toEqual([expected]);
  });
});

describe("the gate", () => {
  test("a live child is pending, and stopping it and concluding in one turn works", async () => {
    const { did, result, statuses } = await play({
      main: [work("ann") + answer("early"), kill("ann") + answer("late")],
      ann: [never],
    });
    expect((await did("main", "KILL"))[0]).toMatchObject({ status: 409, problem: { pending: ["workers"] } });
    expect([result.content, await statuses("ann")]).toEqual(["late", [499]]);
  });

  const races = [
    ["an answer is refused", answer("early"), { op: "KILL", status: 409, problem: { pending: ["worker-results"] } }],
    ["WAIT does not park", WAIT, { op: "WAIT", status: 102 }],
  ] as const;
  test.each(races)("when a child has ended unseen, %s", async (_name, program, expected) => {
    const asked = cue();
    const staged = await stage({
      main: [work("ann"), asked.with(() => ended(staged, "ann").then(() => program))],
      ann: [asked.before(answer("seen"))],
    });
    expect((await staged.start().result).content).toBe("main done");
    const rows = (await staged.workspace.log()).filter(({ turn, op }) => turn === 3 && op !== "ops");
    expect(rows).toMatchObject([expected]);
    expect(staged.model.packetsOf("main")[2]).toContain("1:seen");
  });

  test("a WAIT with a horizon wakes while the child works on", async () => {
    const { model } = await play({ main: [work("ann") + op("WAIT <0.0001>"), kill("ann")], ann: [never] });
    expect(model.packetsOf("main")[1]).toContain("worker://ann is working");
  });
});

describe("cancelling", () => {
  /** main, ann and bob wait, each for the next, and bob for a command too. */
  async function chain(main: Parameters<typeof stage>[0]["main"] = []) {
    const running = cue();
    const staged = await stage(
      {
        main: [work("ann") + (main.length > 0 ? "" : WAIT), ...main.map((step) => running.before(step as string))],
        ann: [work("bob") + WAIT],
        bob: [op("sh", "echo up; sleep 60") + WAIT],
      },
      { root: checkout() },
    );
    const run = staged.start();
    void (async () => {
      for await (const event of run) if (event.type === "output") running.give();
    })();
    await running.given;
    const command = async () => (await staged.workspace.do(op("READ (sh://bob/1/2/2)")))[0];
    return { ...staged, run, command };
  }

  test("KILL ends a subtree and its commands, and the parent goes on", async () => {
    const { run, statuses, heard, command } = await chain([kill("ann")]);
    expect([(await run.result).status, await statuses("ann"), await statuses("bob")]).toEqual([200, [499], [499]]);
    expect((await heard("main")).map(brief).at(-1)).toBe("worker://ann SEND 499 folded");
    expect((await command()).facts).toMatchObject({ terminal: true });
  });

  test("KILL of a grandchild wakes its parent", async () => {
    const { run, statuses } = await chain([kill("bob")]);
    await run.result;
    expect([await statuses("ann"), await statuses("bob")]).toEqual([[200], [499]]);
  });

  test("cancelling the run ends the whole tree, and a new prompt revives none of it", async () => {
    const { run, statuses, start, command } = await chain();
    expect((await run.cancel()).status).toBe(499);
    expect((await command()).facts).toMatchObject({ terminal: true });
    expect((await start().result).status).toBe(200);
    expect([await statuses("ann"), await statuses("bob")]).toEqual([[499], [499]]);
  });

  test("a host can steer or stop one worker with a program of its own", async () => {
    const { run, statuses, workspace } = await chain();
    expect(outcomes(await workspace.do(send("bob", "Hurry.") + kill("ann")))).toEqual(["SEND 200", "KILL 200"]);
    expect([(await run.result).status, await statuses("ann"), await statuses("bob")]).toEqual([200, [499], [499]]);
  });

  test("a loop that fails takes its children along", async () => {
    const { result, statuses } = await play({ main: [work("ann"), BROKEN], ann: [never] });
    expect([result.status, await statuses("ann")]).toEqual([502, [499]]);
  });

  test("two workers that stop each other do not wait for each other", async () => {
    const { result, workspace } = await play({
      main: [work("ann") + work("bob")],
      ann: [kill("bob")],
      bob: [kill("ann")],
    });
    expect([result.status, (await workspace.workers()).filter(({ live }) => live)]).toEqual([200, []]);
  });

  test("a worker cannot stop one above it, nor another conversation", async () => {
    const { workspace, start, did } = await stage({
      main: [work("ann")],
      ann: [work("bob")],
      bob: [kill("ann") + kill("main") + kill("other") + kill("nobody")],
    });
    await workspace.fork({ name: "other" });
    expect((await start().result).status).toBe(200);
    expect((await did("bob", "KILL")).map(({ status }) => status)).toEqual([403, 403, 403, 404, 200]);
  });
});

test("own spaces are read by all and written by one, and the shared space by all", async () => {
  const { workspace } = await play({
    main: [op("EDIT (worker://~/a.md)", "main's") + op("EDIT (worker:///a.md)", "shared") + work("ann") + WAIT],
    ann: [
      [
        op("READ (worker://~/a.md)"),
        op("READ (worker://main/a.md)"),
        op("READ (ops://main/1/2) <2>"),
        op("READ (worker://nobody/a.md)"),
        op("EDIT (worker://main/a.md) <1>", "x"),
        op("KILL (worker://main/a.md)"),
        op("EDIT (worker://main)", "x"),
        op("EDIT (worker://ann/a.md)", "ann's"),
        op("EDIT (worker:///a.md) <1>", "changed"),
      ].join(""),
    ],
  });
  const rows = (await workspace.log("ann")).filter(({ turn, origin, op }) => turn === 2 && !origin && op !== "ops");
  expect(rows.map(({ status }) => status)).toEqual([404, 200, 200, 404, 403, 403, 400, 201, 200]);
  const read = await workspace.do(["main", "ann", ""].map((name) => op(`READ (worker://${name}/a.md)`)).join(""));
  expect(read.map(({ body }) => body?.text)).toEqual(["main's", "ann's", "changed"]);
});
