import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { eventsIn, eventually, gate, hosted, named, ofType, problem, rowsOf, saying } from "./support.ts";

const addresses = (rows) => rows.filter(({ op }) => op !== "ops").map(({ address }) => address);
const chat = ({ messages }) => messages.filter(({ role }) => ["user", "assistant", "tool"].includes(role));
const accepting = { settings: { proposals: "accept" } };

test("a run tells its steps, reasoning, operations, output and words", async () => {
  const { thread } = await hosted(
    [
      { text: `Let me see.\n${op("READ (a.txt)")}${op("SEND", "Looking.")}${op("sh", "echo out")}`, reasoning: "Hm." },
      { text: answer("It says one."), reasoning: "So.", usage: { inputTokens: 7 } },
    ],
    accepting,
  );
  const { agent, say } = thread("Any thread/id ☃");
  agent.setState({ mine: 1 });
  const { events, result } = await say("What does a.txt say?");

  expect(result).toBe("It says one.");
  expect(ofType(events, "STEP_STARTED").map(({ stepName }) => stepName)).toEqual(["1/1", "1/2", "1/3"]);
  const told = agent.messages.map(({ role, content, toolCalls }) => [role, toolCalls?.[0].function.name ?? content]);
  expect(told).toEqual([
    ["user", "What does a.txt say?"],
    ["reasoning", "Hm."],
    ["assistant", "READ"],
    ["tool", expect.stringContaining('"text":"one"')],
    ["assistant", "Looking."],
    ["assistant", "sh"],
    ["tool", expect.stringContaining('"status":200')],
    ["activity", expect.objectContaining({ tail: "out\n", status: 200, exitCode: 0 })],
    ["reasoning", "So."],
    ["assistant", "It says one."],
  ]);
  expect(named(events, "stream")).toMatchObject([{ channel: "stdout", text: "out\n" }]);
  expect(named(events, "outside")).toMatchObject([{ text: expect.stringContaining("Let me see.") }]);
  expect(named(events, "notice")).toMatchObject([{ notice: { kind: "outside_text" } }]);
  expect(named(events, "ambient")).toContainEqual(expect.objectContaining({ origin: "user" }));
  expect(named(events, "terminated")).toMatchObject([{ status: 200, usage: { inputTokens: 7 } }]);
  expect(agent.state).toMatchObject({ mine: 1, plurnk: { lastRow: "log:///1/3/2/KILL", weight: expect.any(Number) } });
});

test("a message prompts once however often it is sent, and threads do not hear each other", async () => {
  const { thread, model } = await hosted((_, index) => answer(`answer ${index}`));
  const [first, second] = [thread("client"), thread("x".repeat(200))];
  await first.say("alpha");
  const again = await first.run();
  expect(again.result).toBe("answer 0");
  expect(named(again.events, "row")).toEqual([]);

  first.agent.addMessage({ id: "early", role: "user", content: [{ type: "text", text: "beta" }] });
  expect((await first.say("gamma")).result).toBe("answer 1");
  await second.say("delta");
  const heard = model.packets.map(({ user }) => user.match(/alpha|beta|gamma|delta/g).join());
  expect(heard).toEqual(["alpha", "alpha,beta,gamma", "delta"]);
  expect(chat(first.agent).map(({ role }) => role)).toEqual(["user", "assistant", "user", "user", "assistant"]);
});

test("of a history that the thread never had, only the closing words are a prompt", async () => {
  const { raw, model } = await hosted([answer()]);
  const said = [
    ["user", "alpha"],
    ["assistant", "beta"],
    ["user", "gamma"],
  ];
  await raw({ messages: said.map(([role, content]) => ({ id: content, role, content })) });
  expect(model.packets[0].user.match(/alpha|beta|gamma/g)).toEqual(["gamma"]);
});

test("a workspace with more threads than it keeps in memory forgets none", async () => {
  const { act, thread, model } = await hosted(() => answer());
  const { say } = thread("first");
  await say("alpha");
  for (let count = 0; count < 130; count++) await act("loop.cancel", {}, { threadId: `t${count}` });
  expect((await say("beta")).result).toBe("done");
  expect(model.packets[1].user).toContain("alpha");
  expect((await act("workspace.workers")).workers).toHaveLength(131);
});

test("the thread named like its workspace is the main one", async () => {
  const { thread, engine } = await hosted([answer()]);
  await thread("shop", { workspace: "shop" }).say("Go.");
  expect(await (await engine.workspace({ name: "shop" })).loops()).toMatchObject([{ status: 200 }]);
});

test("a client that hangs up leaves the loop running, and rejoins with no gap and no repeat", async () => {
  const [away, back] = [gate(), gate()];
  const { thread, act, model } = await hosted([
    op("SEND", "Starting."),
    () => away.opened.then(() => op("READ (a.txt)") + op("SEND", "Halfway.")),
    () => back.opened.then(() => answer("Over.")),
  ]);
  const { agent, say, run } = thread();
  const onEvent = ({ type, stepName }) => type === "STEP_STARTED" && stepName === "1/3" && agent.abortRun();
  const before = await say("Go.", { onEvent });
  away.open();
  await eventually(() => expect(model.packets).toHaveLength(3));
  const after = await run({ onEvent: back.open });

  expect(after.result).toBe("Over.");
  expect(addresses(rowsOf([...before.events, ...after.events]))).toEqual(addresses((await act("log.read")).rows));
  const words = chat(agent).flatMap(({ role, content }) => (role === "assistant" && content) || []);
  expect(words).toEqual(["Starting.", "Halfway.", "Over."]);
});

test("words that a client has are not sent again, even if its state is behind", async () => {
  const { thread } = await hosted([op("READ (a.txt)"), answer("Over.")]);
  const { agent, say, run } = thread();
  await say("Go.");
  const had = structuredClone(agent.messages);
  agent.setState({});
  expect(rowsOf((await run()).events).length).toBeGreaterThan(2);
  expect(agent.messages).toEqual(had);
});

test.each([
  ["asks", {}, { cancelOnDisconnect: true }],
  ["is told", { cancelOnDisconnect: true }, { cancelOnDisconnect: false }],
])("hanging up cancels the loop of a client that %s to", async (_, settings, props) => {
  const { thread, logs } = await hosted([op("sh", "sleep 60") + op("WAIT")], {
    settings: { ...settings, proposals: "accept" },
  });
  const { agent, say } = thread();
  await say("Go.", { ...props, onEvent: ({ type }) => type === "TOOL_CALL_RESULT" && agent.abortRun() });
  await eventually(() => expect(logs).toContainEqual(expect.objectContaining({ event: "run", status: 499 })));
});

test("sync gives a new client the same messages, then follows the live loop, and calls no model itself", async () => {
  const held = gate();
  const { thread, model } = await hosted([
    op("READ (a.txt)"),
    answer("First."),
    () => held.opened.then(() => answer("Second.")),
  ]);
  const [old, fresh] = [thread(), thread()];
  expect(ofType((await fresh.run({ mode: "sync" })).events, "MESSAGES_SNAPSHOT")).toMatchObject([{ messages: [] }]);
  await old.say("One.");
  expect((await fresh.run({ mode: "sync" })).last).toMatchObject({ type: "RUN_FINISHED" });
  expect(fresh.agent.messages).toEqual(old.agent.messages);
  expect(model.packets).toHaveLength(2);

  const running = old.say("Two.");
  await eventually(() => expect(model.packets).toHaveLength(3));
  expect((await fresh.run({ mode: "sync", onEvent: held.open })).result).toBe("Second.");
  await running;
  expect(fresh.agent.messages).toEqual(old.agent.messages);
});

test("a second prompt steers the running loop, unless it asks for other terms", async () => {
  const held = gate();
  const { thread, raw, model } = await hosted([() => held.opened.then(() => answer("Early.")), answer("Both.")]);
  const first = thread().say("One.");
  await eventually(() => expect(model.packets).toHaveLength(1));
  expect(await raw(saying("No.", { maxTurns: 3 }))).toEqual(problem(409, "other-terms"));
  const second = thread().say("Two.", { onEvent: held.open });
  expect([(await first).result, (await second).result]).toEqual(["Both.", "Both."]);
});

test("a run's terms reach its loop", async () => {
  const { thread, root, model } = await hosted([op("EDIT (a.txt) <1>", "two"), op("sh", "true")]);
  const policy = { proposals: "reject", capabilities: { deny: [{ runtime: "sh" }] } };
  const { events, last } = await thread().say("Go.", { policy, maxTurns: 2, openPaths: ["a.txt"] });
  expect(model.packets[0].user).toMatch(/>one$/m);
  expect(rowsOf(events).flatMap(({ problem }) => problem?.type ?? [])).toEqual([
    "urn:fenceline:rejected",
    "urn:fenceline:capability-denied",
  ]);
  expect(last).toMatchObject({ type: "RUN_ERROR", code: "urn:fenceline:max-turns" });
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("one\n");
});

test("a reader that falls behind loses streamed text, but no row", async () => {
  const flood = {
    provider: "scripted",
    model: "flood",
    calls: 0,
    limits: async () => ({}),
    async generate({ onDelta }) {
      for (let piece = 0; piece < 600; piece++) onDelta(piece % 2 ? "text" : "reasoning", "x".repeat(16_000));
      const notes = Array.from({ length: 3 }, (_, index) => op("NOTE", `${this.calls} ${index}`)).join("");
      const outcome = { kind: "reply", text: ++this.calls < 3 ? notes : answer(), reasoning: "", cutOff: false };
      return {
        outcome,
        accounting: {
          provider: "scripted",
          model: "flood",
          outcome: "response",
          cost: { kind: "unknown", reason: "" },
        },
      };
    },
  };
  const { post, act, logs } = await hosted([], { model: flood });
  const response = await post(saying("Go."));
  await eventually(() => expect(logs).toContainEqual(expect.objectContaining({ event: "run", status: 200 })));
  const text = await response.text();

  expect(text.length).toBeLessThan(6_000_000);
  expect(named(eventsIn(text), "dropped")).not.toEqual([]);
  expect(addresses(rowsOf(eventsIn(text)))).toEqual(addresses((await act("log.read")).rows));
});

test("a stream that is left unread is ended, and its loop is not", async () => {
  const { post, raw, logs } = await hosted(
    [{ text: op("NOTE", "n"), reasoning: "x".repeat(300_000) }, answer("Over.")],
    {
      settings: { slowReaderMs: 20, cancelOnDisconnect: true },
    },
  );
  const response = await post(saying("Go."));
  await eventually(() =>
    expect(logs).toContainEqual(expect.objectContaining({ problem: "urn:fenceline:slow-reader" })),
  );
  expect(eventsIn(await response.text()).at(-1)).toMatchObject({
    type: "RUN_ERROR",
    code: "urn:fenceline:slow-reader",
  });
  expect((await raw(saying("Go."))).at(-1)).toMatchObject({ type: "RUN_FINISHED", result: "Over." });
});

test("line separators are escaped, and a huge row is clipped", async () => {
  const tree = { "big.txt": `${"y".repeat(999)}\n`.repeat(400) };
  const { post } = await hosted([op("READ (big.txt) <1,-1>"), answer("a\u2028b\u2029c")], { tree });
  const text = await (await post(saying("Go."))).text();
  expect(text).not.toMatch(/[\u2028\u2029]/);
  expect(eventsIn(text).at(-1).result).toBe("a\u2028b\u2029c");
  const read = rowsOf(eventsIn(text)).find(({ operands }) => operands?.[0] === "big.txt");
  expect([read.clipped, read.body.text.length]).toEqual([true, 256 * 1024 + 1]);
});

test("drain lets a short run finish, ends a long one's stream, and refuses new ones", async () => {
  const short = gate();
  const script = ({ user }) =>
    user.includes("Short.") ? short.opened.then(() => answer()) : op("sh", "sleep 60") + op("WAIT");
  const { thread, drain, raw, app, model } = await hosted(script, {
    settings: { drainMs: 400, proposals: "accept", cancelOnDisconnect: true },
  });
  const runs = [thread("short").say("Short."), thread("long").say("Long.")];
  await eventually(() => expect(model.packets).toHaveLength(2));
  const drained = drain();
  expect(await raw(saying("Late."))).toEqual(problem(503, "draining"));
  expect([(await app.request("/ready")).status, (await app.request("/health")).status]).toEqual([503, 200]);
  short.open();
  await drained;
  expect((await Promise.all(runs)).map(({ last }) => last.code ?? last.result)).toEqual([
    "done",
    "urn:fenceline:draining",
  ]);
});
