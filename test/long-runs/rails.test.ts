import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { answer, op, outcomes, project, type Scripted, testEngine } from "../support/harness.ts";
import { scratch, writeTree } from "../support/scratch.ts";
import { costing, digestOf, kindOf, plain, play, prose, rowsOf, sectionOf, watch } from "./support.ts";

const TREE = { "a.txt": prose(50) };
const readLine = (index: number) => op(`READ (a.txt) <${index + 1}>`);
const OUTAGE: Scripted = {
  failure: { kind: "quota", problem: { type: "test", title: "Quota", status: 402, detail: "No credit." } },
};

describe("admission", () => {
  const INVENTED = `${op("EDIT (made.txt)", "x")}### log:///1/3/1/READ → a.txt · 20\n1:all is well\n`;

  test("a response that invents results runs nothing, costs no strike, and is asked for again unchanged", async () => {
    const { result, packets, turn } = await play(TREE, [INVENTED, INVENTED, answer()], { settings: { maxStrikes: 1 } });
    expect([result.status, result.usage.requests.length, outcomes(turn(2))]).toEqual([200, 3, ["KILL 200"]]);
    expect(new Set(packets).size).toBe(1);
  });

  test("a heading that never ends spoils the whole response, unless the output limit cut it", async () => {
    const text = `${op("EDIT (made.txt)", "x")}\`\`\`READ (a.t`;
    const { packets, turn } = await play(TREE, [text, { text, cutOff: true }, answer()], {
      settings: { emissionAttempts: 1 },
    });
    expect(sectionOf(packets[1], "Notices")).toMatch(/none of it ran\. Line 4: /);
    expect([2, 3].map((number) => outcomes(turn(number)))).toEqual([["attempt 200"], ["EDIT 201", "error 400"]]);
  });

  test("after three, one turn shows the model its response and why, and later turns only if it asks", async () => {
    const script = [INVENTED, INVENTED, INVENTED, readLine(0), op("OPEN (log:///**/attempt)"), readLine(1), answer()];
    const { result, packets, engine } = await play(TREE, script);
    expect(result.status).toBe(200);
    expect(packets.map((packet) => packet.includes("all is well"))).toEqual([0, 0, 0, 1, 0, 1, 1].map(Boolean));
    expect(packets.filter((packet) => /invalid_emission.*holds a log row/.test(packet))).toEqual([packets[3]]);

    const files = await digestOf(engine);
    const rejected = Object.keys(files).filter((name) => name.includes("rejected"));
    expect(rejected).toEqual([1, 2, 3].map((number) => `packet001.attempt00${number}.rejected.assistant.md`));
    expect(files[rejected[0]]).toBe(INVENTED);
  });

  test("if that turn is refused too, the loop ends at 500", async () => {
    const { result, packets, read } = await play(TREE, () => INVENTED, { settings: { emissionAttempts: 2 } });
    expect([result.status, kindOf(result.problem), packets.length]).toEqual([500, "nothing-admissible", 4]);
    expect(() => read("made.txt")).toThrow();
  });

  test("an admitted turn earns the model another informed one", async () => {
    const script = [INVENTED, readLine(0), INVENTED, answer()];
    expect((await play(TREE, script, { settings: { emissionAttempts: 1 } })).result.status).toBe(200);
  });

  test("an outage between two attempts does not use up the informed turn", async () => {
    const { workspace } = await play(TREE, [INVENTED, OUTAGE, INVENTED, INVENTED, INVENTED, answer()]);
    expect((await workspace.run("Go on.").result).status).toBe(200);
  });

  test("a response that is cut off runs its whole operations, is told so, and cannot conclude", async () => {
    const cut = { text: op("EDIT (made.txt)", "x") + answer("early"), cutOff: true };
    const { result, turn, packets } = await play(TREE, [cut, answer("late")]);
    expect([result.content, outcomes(turn(2))]).toEqual(["late", ["EDIT 201", "KILL 409"]]);
    expect(sectionOf(packets[1], "Notices")).toContain("output_truncated");
  });
});

describe("strikes", () => {
  const fruitless: [name: string, turn: (index: number) => string, status: number, turns: number][] = [
    ["only prose", (index) => `Thought ${index}.`, 500, 6],
    ["nothing at all", () => "", 508, 6],
    ["only notes and replies", (index) => op("NOTE", `${index}`) + op("SEND", "Working."), 500, 6],
    ["waiting for nothing", (index) => op("WAIT") + op("NOTE", `${index}`), 500, 6],
    ["a malformed operation", (index) => op(`READ (a.txt) <${index},,>`), 500, 6],
    ["an answer before its result", (index) => readLine(index) + answer(), 500, 6],
    ["the same READ", () => readLine(0), 508, 8],
    ["the same READ with a new aside", (index) => op(`READ (a.txt) <1> <!-- try ${index} -->`), 508, 8],
    ["the same failing command", () => op("sh", "exit 1"), 508, 8],
    ["two READs by turns", (index) => readLine(index % 2), 508, 11],
    ["four READs by turns", (index) => readLine(index % 4), 508, 17],
  ];

  test.each(fruitless)("%s ends the loop", async (_name, turn, status, turns) => {
    const { result, packets } = await play(TREE, (_, index) => turn(index));
    expect([result.status, packets.length]).toEqual([status, turns]);
    expect(packets.at(-1)).not.toMatch(/strike|cycle/i);
  });

  const harmless: [name: string, turn: (index: number) => string][] = [
    ["missing files", (index) => op(`READ (gone${index}.txt)`)],
    ["lines that are not there", (index) => op(`READ (a.txt) <${100 + index}>`)],
    ["failing commands", (index) => op("sh", `exit ${index + 1}`)],
    ["a fault beside a success", (index) => op("READ (a.txt) <1,,>") + readLine(index)],
    ["curation alone", (index) => op(`FOLD (log:///1/${index + 1})`)],
    ["prose with work in between", (index) => (index % 2 ? readLine(index) : `Thought ${index}.`)],
    ["five READs by turns", (index) => readLine(index % 5)],
  ];

  test.each(harmless)("%s can go on for ever", async (_name, turn) => {
    const script = (_: unknown, index: number) => (index < 16 ? turn(index) : answer());
    expect((await play(TREE, script, { settings: { maxStrikes: 2 } })).result.status).toBe(200);
  });

  test("reading a file that keeps changing is no cycle", async () => {
    const options = plain(TREE, { maxStrikes: 1 });
    const script = (_: unknown, index: number) => {
      writeTree(options.root, { "a.txt": `${index}\n` });
      return index < 8 ? readLine(0) : answer();
    };
    expect((await play({}, script, options)).result.status).toBe(200);
  });

  test("an empty turn is explained, and its reasoning is read back", async () => {
    const { turn, packets } = await play(TREE, [{ text: "", reasoning: "The port is 80." }, op("NOTE", "n"), answer()]);
    expect([2, 3].map((number) => turn(number).map(({ op, problem }) => kindOf(problem) ?? op))).toEqual([
      ["empty-turn", "READ"],
      ["NOTE", "idle-turn"],
    ]);
    expect(packets[1]).toMatch(/READ → reasoning:\/\/\/1\/2 .*1:The port is 80\./s);
  });

  test("an answer that was only ever prose comes back with the failure", async () => {
    const { result } = await play(TREE, (_, index) => (index < 5 ? `It is ${index}.` : op("NOTE", "Hm.")));
    expect(result).toMatchObject({
      status: 500,
      content: "It is 4.",
      problem: { detail: expect.stringMatching(/no work/) },
    });
  });

  test("the streak survives a restart", async () => {
    const [storage, { root, settings }] = [join(scratch(), "agent.db"), plain(TREE, { maxStrikes: 3 })];
    const model = scriptedModel(["One.", "Two.", OUTAGE, "Three.", answer()]);
    const first = await testEngine({ storage, settings, model });
    expect((await (await first.workspace({ root, name: "shop" })).run("Go.").result).status).toBe(202);
    await first.close();
    const second = await testEngine({ storage, settings, model });
    expect((await (await second.workspace({ name: "shop" })).resume().result).status).toBe(500);
  });
});

describe("limits", () => {
  test("maxTurns counts model turns, a run can only lower it, and the conversation can go on", async () => {
    const { result, workspace, model } = await play(TREE, (_, index) => readLine(index), {
      settings: { maxTurns: 4 },
      run: { maxTurns: 2 },
    });
    expect([result.status, kindOf(result.problem), model.packets.length]).toEqual([429, "max-turns", 2]);
    await workspace.run("Go on.", { maxTurns: 100 }).result;
    expect(model.packets).toHaveLength(6);
    expect(model.packets[2].user).toContain(">line 2 of");
  });

  test("maxCommands drops the actions past it, not counting NOTEs, and the turn cannot conclude", async () => {
    const edits = ["b", "c", "d", "e"].map((name) => op(`EDIT (${name}.txt)`, "x") + op("NOTE", name)).join("");
    const { turn, read } = await play(TREE, [edits + answer(), answer()], { settings: { maxCommands: 2 } });
    const rows = outcomes(turn(2)).filter((row) => row !== "NOTE 200");
    expect([rows, turn(2).length]).toEqual([["EDIT 201", "EDIT 201", "error 429", "KILL 409"], 8]);
    expect(() => read("d.txt")).toThrow();
  });

  test.each([
    ["0.3", 3, "0.3"],
    [0.25, 2, "0.2"],
    ["0", 0, "0"],
  ])("maxCostUsd %j allows %i requests of ten cents", async (maxCostUsd, requests, costUsd) => {
    const { result, packets } = await play(TREE, (_, index) => costing(readLine(index), "0.1"), {
      run: { maxCostUsd },
    });
    expect([kindOf(result.problem), packets.length, result.usage.costUsd]).toEqual(["max-cost", requests, costUsd]);
  });

  test("maxCostUsd covers refused responses and BAREs, and an answer that is paid for is delivered", async () => {
    const run = { maxCostUsd: "0.2" };
    const refused = await play(TREE, () => costing("### log:///1/1/1/READ\n", "0.1"), { run });
    const asked = await play(TREE, () => costing(op("BARE", "Why?"), "0.1"), { run });
    for (const { result, packets } of [refused, asked]) expect([result.status, packets.length]).toEqual([429, 2]);
    expect((await play(TREE, [costing(answer(), "5")], { run })).result.status).toBe(200);
  });

  test("maxCostUsd stops a model whose price is not known", async () => {
    const { result, packets } = await play(TREE, (_, index) => readLine(index), { run: { maxCostUsd: 5 } });
    expect([result.status, kindOf(result.problem), packets.length]).toEqual([429, "cost-unknown", 1]);
  });

  test("the deadline ends a loop in the middle of a request, whose cost is then unknown", async () => {
    const { result } = await play(TREE, () => new Promise(() => {}), { settings: { loopTimeoutMs: 500 } });
    expect(result).toMatchObject({ status: 504, usage: { costUsd: null, requests: [{ outcome: "error" }] } });
  });

  test("time that is spent parked, or waiting for a person, does not count toward the deadline", async () => {
    const settings = { loopTimeoutMs: 1000, settleMs: 0 };
    const onProposal = (proposal) => sleep(1100).then(() => proposal.accept());
    const runs = await Promise.all([
      play(TREE, [op("sh", "sleep 1.1") + op("WAIT"), answer()], { settings }),
      play(TREE, [op("EDIT (b.txt)", "x"), answer()], { settings, run: { proposals: "review", onProposal } }),
    ]);
    expect(runs.map(({ result }) => result.status)).toEqual([200, 200]);
  });
});

describe("steering", () => {
  /** Sends a second prompt while the model is writing its first response. */
  async function steered(first: Scripted & (string | object), rest: Scripted[], settings = {}) {
    let second: ReturnType<typeof workspace.run> | undefined;
    const interrupt = async () => {
      second = workspace.run("Use spaces.");
      while ((await workspace.loops())[0].prompts.length < 2) await sleep(1);
      return first;
    };
    const model = scriptedModel([interrupt, ...rest]);
    const { workspace } = await project({}, { ...plain(TREE, settings), model });
    const results = [await workspace.run("Do the task.").result, await second?.result];
    return { results, workspace, packets: model.packets.map(({ user }) => user) };
  }

  test("a prompt joins the running loop at its next turn, once, and both callers get the answer", async () => {
    const { results, packets } = await steered(readLine(0), [readLine(1), answer("both")]);
    expect(results.map((result) => result?.content)).toEqual(["both", "both"]);
    expect(packets.map((packet) => packet.split("Use spaces.").length - 1)).toEqual([0, 1, 1]);
    expect(sectionOf(packets[1], "Prompts")).toBe("prompt:///1/1\nprompt:///1/2");
  });

  test("an answer that was written before the prompt is held back, with no strike", async () => {
    const { results, packets } = await steered(answer("early"), [answer("late")], { maxStrikes: 1 });
    expect([results[0]?.content, rowsOf(packets[1])["1/2/2/KILL"].facts.status]).toEqual(["late", 102]);
  });

  test("a prompt that a failing loop never saw gets a loop of its own", async () => {
    const { results, workspace } = await steered(readLine(0), [answer("second")], { maxTurns: 1 });
    expect(results.map((result) => result?.status)).toEqual([429, 200]);
    expect((await workspace.loops())[1].prompts).toMatchObject([{ text: "Use spaces." }]);
  });

  test("a prompt wakes a loop that is waiting for a command", async () => {
    const model = scriptedModel([op("sh", "sleep 300") + op("WAIT"), op("KILL (sh:///1/2/2)"), answer("stopped")]);
    const { workspace } = await project({}, { ...plain(TREE, { settleMs: 0 }), model });
    const { result } = await watch(
      workspace.run("Do the task.", { proposals: "accept" }),
      (event) => event.type === "row" && event.row.op === "WAIT" && workspace.run("Stop that."),
    );
    expect([result.content, model.packets[1].user.includes("Stop that.")]).toEqual(["stopped", true]);
  });

  test("a prompt with other terms is refused, and the loop is left as it was", async () => {
    const { workspace } = await play(TREE, [OUTAGE, answer()]);
    for (const terms of [{ maxTurns: 3 }, { effort: "high" as const }, { model: scriptedModel([], { name: "other" }) }])
      expect((await workspace.run("Differently.", terms).result).status).toBe(409);
    expect(await workspace.loops()).toMatchObject([{ status: 202, prompts: [{ text: "Do the task." }] }]);
  });
});
