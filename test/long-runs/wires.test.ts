import { describe, expect, test } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { dataEvents, type Reply, streamOf } from "../support/model-server.ts";
import { kindOf, sectionOf, served, WIRES, watch } from "./support.ts";

const TREE = { "a.txt": "one\ntwo\n" };
const APPEND = op("EDIT (a.txt) <-1>", "three");
const HALF = `${APPEND}\`\`\`EDIT (b.txt)\nhalf of a fi`;
const limited = (wait: string): Reply => ({ status: 429, headers: { "retry-after": wait }, body: "Slow down" });

describe.each(WIRES)("on the %s wire", (wire) => {
  test("a stream that comes a byte at a time, in every untidy form, means what a tidy one does", async () => {
    const events = streamOf(wire, { text: answer("é😀"), usage: null }).filter((event) => !event.includes('"stop"'));
    const untidy = events.join(": hi\n").replaceAll("data: ", "data:").replaceAll("\n", "\r\n");
    const { start } = await served(TREE, {
      wire,
      replies: [{ raw: [...Buffer.from(untidy)].map((byte) => Buffer.of(byte)) }],
    });
    expect(await start().result).toMatchObject({ status: 200, content: "é😀" });
  });

  test.each(["error", "close", "end", "hang"] as const)(
    "none of a response that breaks off (%s) runs, and the same request is sent again",
    async (fault) => {
      const replies = [{ text: HALF, fault }, APPEND, answer()];
      const settings = { providerTimeoutMs: fault === "hang" ? 400 : -1, maxStrikes: 1, emissionAttempts: 1 };
      const { start, requests, read, workspace } = await served(TREE, { wire, replies, settings });
      const { result, events, notices } = await watch(start());
      expect([result.status, read("a.txt")]).toEqual([200, "one\ntwo\nthree\n"]);
      expect(() => read("b.txt")).toThrow();
      expect(requests[1].body).toBe(requests[0].body);
      expect(requests[2].user).not.toMatch(/## (Errors|Notices)/);
      expect((await workspace.log()).filter(({ problem }) => problem)).toEqual([]);
      expect(notices.map(({ kind }) => kind)).toEqual(["provider_unavailable", "provider_recovered"]);

      // A client knows what text to take back, because the failure comes between the two.
      const story = events.map((event) => (event.type === "text" ? event.text : event.type === "response" ? "|" : ""));
      expect(story.join("")).toBe(`${HALF}|${APPEND}|${answer()}|`);
    },
  );

  test("half an EDIT that the output limit cut is not applied, and the model is told", async () => {
    const { start, requests, read } = await served(TREE, {
      wire,
      replies: [{ text: HALF, finish: "length" }, answer()],
    });
    await start().result;
    expect(() => read("b.txt")).toThrow();
    expect([read("a.txt"), sectionOf(requests[1].user, "Errors")]).toEqual([
      "one\ntwo\nthree\n",
      "400 log:///1/2/3/EDIT",
    ]);
    expect(sectionOf(requests[1].user, "Notices")).toContain("cut off by the output limit");
  });

  const THOUGHT = `I could run this:\n${op("sh", "touch ran")}`;
  const delta = (fields: object) => ({ choices: [{ index: 0, delta: fields }] });
  const thoughts: [name: string, reply: Reply][] = [
    ["its own channel", { text: op("READ (a.txt)"), reasoning: THOUGHT }],
    ["a leading think block", { text: `           <think>${THOUGHT}</think>\n${op("READ (a.txt)")}` }],
  ];
  if (wire === "openai") {
    const raw = dataEvents(delta({ reasoning: THOUGHT }), delta({ content: op("READ (a.txt)") }), "[DONE]");
    thoughts.push(["the field `reasoning`", { raw }]);
  }

  test.each(thoughts)("a command in reasoning (%s) is kept apart, and never run", async (_name, reply) => {
    const { start, workspace, read } = await served(TREE, {
      wire,
      replies: [reply, op("READ (reasoning:///1/2)"), answer()],
    });
    const { events } = await watch(start());
    const rows = (await workspace.log()).filter(({ origin, op }) => !origin && op !== "ops");
    expect([outcomes(rows), rows[1].body?.text]).toEqual([["READ 200", "READ 200", "KILL 200"], THOUGHT.trim()]);
    expect(() => read("ran")).toThrow();
    expect(events.map((event) => (event.type === "text" ? event.text : "")).join("")).not.toContain("touch");
  });

  test.each([
    ["seconds", () => "2"],
    ["a date", () => new Date(Date.now() + 3500).toUTCString()],
  ])("a wait that is asked for in %s is announced, and can be cancelled", async (_name, wait) => {
    const { start, requests } = await served(TREE, { wire, replies: () => limited(wait()) });
    const run = start();
    const { result, notices } = await watch(run, ({ type }) => type === "notice" && run.cancel());
    expect([result.status, requests.length]).toEqual([499, 1]);
    expect(notices).toMatchObject([{ message: expect.stringMatching(/Slow down.* Trying again in [2-4] s\.$/) }]);
  });

  test("a wait that is asked for is kept, however short the engine's own would be", async () => {
    const asked: number[] = [];
    const replies = () => (asked.push(Date.now()) === 1 ? limited("0.15") : answer());
    expect((await (await served(TREE, { wire, replies })).start().result).status).toBe(200);
    expect(asked[1] - asked[0]).toBeGreaterThan(140);
  });

  test.each([
    ["a wait of ten days", limited("864000"), /Slow down.*wait of 864000 s/],
    ["a spent quota", { status: 429, body: { error: { code: "insufficient_quota", message: "Pay" } } }, /quota.*Pay/],
  ])("%s stops the run at once, and it can be resumed", async (_name, reply, says) => {
    const { start, requests, workspace } = await served(TREE, { wire, replies: [APPEND, reply, answer()] });
    const { status, reason } = await start().result;
    expect([status, reason?.detail, requests.length]).toEqual([202, expect.stringMatching(says), 2]);
    const { content, usage } = await workspace.resume().result;
    expect([content, usage.requests.map(({ outcome }) => outcome)]).toEqual([
      "done",
      ["response", "error", "response"],
    ]);
    expect(requests[2].body).toBe(requests[1].body);
  });

  test.each([
    ["a refused key", { status: 401, body: "No" }, 401, "key-refused"],
    ["a refusal to answer", { text: APPEND, finish: "refusal" } as const, 422, "model-refused"],
  ])("%s ends the loop with the provider's problem", async (_name, reply, status, kind) => {
    const { start, requests, read } = await served(TREE, { wire, replies: [reply] });
    const result = await start().result;
    expect([result.status, kindOf(result.problem), requests.length]).toEqual([status, kind, 1]);
    expect(read("a.txt")).toBe(TREE["a.txt"]);
  });

  test("a slow reply succeeds as long as no one silence is too long", async () => {
    const replies = [{ text: answer(), delayMs: 100, pauseMs: 100 }];
    const { start, requests } = await served(TREE, { wire, replies, settings: { providerTimeoutMs: 450 } });
    expect([(await start().result).status, requests.length]).toEqual([200, 1]);
  });

  test("no request holds half a character, wherever a limit cuts", async () => {
    const wide = `x${"😀".repeat(50_000)}`;
    const emission = op("sh", "cat wide.txt") + op("READ (wide.txt)") + op("READ (wide.txt) /😀/") + op("SEND", wide);
    const replies = [emission + op("NOTE", "half: \ud83d") + op(`READ (${wide.slice(0, 801)})`), answer()];
    const settings = { previewChars: 1000, errorDetailChars: 101 };
    const { start, requests } = await served({ "wide.txt": wide }, { wire, replies, settings });
    expect((await start().result).status).toBe(200);
    const { user } = requests[1];
    expect([user.isWellFormed(), user.match(/\ufffd/g)?.length, user.length < 20_000]).toEqual([true, 1, true]);
  });

  test.each([
    ["empty", {}],
    ["only reasoning", { reasoning: "Hm." }],
  ])("a reply that is %s is no success, and never makes an empty message", async (_name, reply) => {
    const { start, requests } = await served(TREE, { wire, replies: () => reply });
    const { status, problem } = await start().result;
    expect([status, problem?.detail, requests.length]).toEqual([508, expect.stringContaining("no operation"), 6]);
    const parts = requests.flatMap(({ json }) => json.messages).flatMap(({ content }) => content);
    expect(parts.filter((part) => !(part.text ?? part).trim())).toEqual([]);
  });
});
