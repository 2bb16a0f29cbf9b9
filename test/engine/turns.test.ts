import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { answer, converse, op, outcomes } from "../support/harness.ts";

const TREE = { "a.txt": "one\ntwo\n" };
const QUICK = { settings: { settleMs: 30 } };
/** A command that runs until the file `go` exists. */
const GATED = "while [ ! -e go ]; do sleep 0.02; done; echo through";

test("turn zero surveys the root and reads AGENTS.md, and the card's examples are valid", async () => {
  const { turn, model } = await converse({ ...TREE, "AGENTS.md": "Use tabs.\n", "src/b.ts": "b\n" }, [answer()]);
  const [{ system, user }] = model.packets;
  expect(outcomes(turn(1)).slice(0, 2)).toEqual(["NOTE 200", "COPY 201"]);
  expect(user).toMatch(
    /"path":"src\/\*\*","items":1.*1:Use tabs\..*\/ops.*1:```NOTE.*log:\/\/\/1\/2\/1\/SEND → prompt:\/\/\/1\/1/s,
  );
  expect(Buffer.byteLength(system)).toBeLessThan(5000);

  const examples = [...system.matchAll(/^```\w[^`]*^```$/gm)].map(([example]) => parse(example));
  expect(examples.length).toBeGreaterThan(5);
  for (const { statements, diagnostics } of examples) expect([statements.length, diagnostics]).toEqual([1, []]);
});

const gate: [name: string, emission: string, rows: string[], pending?: string[]][] = [
  ["an unseen READ", op("READ (a.txt)") + answer("early"), ["READ 200", "KILL 409"], ["receipts"]],
  ["a failed operation", op("EDIT (a.txt) <9>", "x") + answer("early"), ["EDIT 416", "KILL 409"], ["receipts"]],
  ["a failed command", op("sh", "exit 1") + answer("early"), ["sh 200", "KILL 409"], ["failed-stream-results"]],
  ["a WAIT", op("WAIT") + answer("early"), ["WAIT 102", "KILL 409"]],
  ["no answer", op("KILL"), ["KILL 422"]],
  ["a scope and no target", op("KILL <1,2>"), ["KILL 400"]],
];

test.each(gate)("a turn with %s does not conclude", async (_name, emission, rows, pending) => {
  const { result, turn } = await converse(TREE, [emission, answer("late")]);
  expect(outcomes(turn(2))).toEqual(rows);
  expect(turn(2).at(-1)?.problem?.pending).toEqual(pending);
  expect(result.content).toBe("late");
});

test("writes, notes and commands that end well do not hold up the answer", async () => {
  const { result, read } = await converse(TREE, [
    op("NOTE", "n") + op("EDIT (a.txt) <1>", "1") + op("sh", "true") + answer("at once"),
  ]);
  expect([result.content, read("a.txt")]).toEqual(["at once", "1\ntwo\n"]);
});

test("a KILL with no body delivers the latest reply, exactly", async () => {
  const { result } = await converse(TREE, [op("SEND", "first") + op("SEND", "second\r\nline\n") + op("KILL")]);
  expect(result).toMatchObject({ status: 200, content: "second\r\nline\n" });
});

test("a running command blocks the answer and later writes, and WAIT sleeps until it ends", async () => {
  const release = op('sh [{"background":true}]', "sleep 0.2; touch go");
  const script = [
    op("sh", GATED) + op("READ (a.txt)") + op("EDIT (a.txt) <1>", "x") + answer("early"),
    release + op("WAIT"),
    op("WAIT"),
    answer(),
  ];
  const { turn, packets, read, log } = await converse(
    TREE,
    (packet, index) => (/^1:through$/m.test(packet.user) ? answer() : script[Math.min(index, 2)]),
    QUICK,
  );
  expect(outcomes(turn(2))).toEqual(["sh 200", "READ 200", "EDIT 425", "KILL 409"]);
  expect(packets[1]).toMatch(/## Child Streams\nsh:\/\/\/1\/2\/2 /);
  expect(outcomes(turn(3))).toEqual(["sh 200", "WAIT 202"]);
  expect(log.find((row) => row.facts?.source === "log:///1/2/2/sh")?.facts).toMatchObject({
    exitCode: 0,
    terminal: true,
  });
  expect(read("a.txt")).toBe("one\ntwo\n");
});

test("a later command of the turn queues behind a running one", async () => {
  const script = [op("sh", "sleep 0.2; echo 1 >> order") + op("sh", "echo 2 >> order") + op("WAIT")];
  const { turn, read } = await converse(
    TREE,
    ({ user }, index) => script[index] ?? (user.includes("## Child Streams") ? op("WAIT") : answer()),
    QUICK,
  );
  expect(turn(2)[1]).toMatchObject({ status: 202, facts: { outcome: "queued" } });
  expect(read("order")).toBe("1\n2\n");
});

test("a stream can be read while it runs, stopped, and read afterwards", async () => {
  const { turn } = await converse(
    TREE,
    [
      op("sh", "echo up; touch started; sleep 300"),
      op("sh", "until [ -e started ]; do sleep 0.01; done") + op("WAIT"),
      op("READ (sh:///1/2/2)") + op("KILL (sh:///1/2/2)") + op("KILL (sh:///1/2/2)") + op("KILL (sh:///9/9/9)"),
      op("READ (sh:///1/2/2)"),
      answer(),
    ],
    { settings: { settleMs: 300, pollBaseMs: 100 } },
  );
  expect(outcomes(turn(4)).slice(-4)).toEqual(["READ 200", "KILL 200", "KILL 410", "KILL 404"]);
  expect(turn(4).at(-4)).toMatchObject({ body: { text: "up" }, facts: { terminal: false } });
  expect(turn(5)).toMatchObject([{ status: 499 }, { body: { text: "up" }, facts: { terminal: true } }]);
});

test("a malformed operation costs one row, with the form that works, and its neighbours run", async () => {
  const { turn, packets } = await converse(TREE, [op("READ a.txt <1,2>") + op("READ (a.txt) <1>"), answer()]);
  expect(outcomes(turn(2))).toEqual(["error 400", "READ 200"]);
  expect(packets[1]).toMatch(/"recovery":"[^\n]*READ \(a\.txt\) <1,2>/);
});

const doubtful: [name: string, reply: { text: string; cutOff?: boolean }][] = [
  ["a command cut off by the output limit", { text: "```sh\ntouch ran", cutOff: true }],
  ["a command inside a wider fence that never closed", { text: "````EDIT (doc.md)\nRun:\n```sh\ntouch ran\n```\n" }],
  ["a command below an unfenced answer", { text: "KILL Here is how:\n```sh\ntouch ran\n```\n" }],
  ["a deletion whose pattern was put in the body", { text: "```KILL (a.txt)\ntwo\n```\n" }],
];

test.each(doubtful)("%s is refused even when everything is accepted", async (_name, reply) => {
  const { turn, root, read } = await converse(TREE, [reply, answer()]);
  expect(turn(2).length).toBeGreaterThan(0);
  for (const { problem } of turn(2))
    expect(problem).toMatchObject({
      status: 400,
      type: "urn:fenceline:doubtful-reading",
      recovery: expect.any(String),
    });
  expect([existsSync(join(root, "ran")), existsSync(join(root, "doc.md")), read("a.txt")]).toEqual([
    false,
    false,
    "one\ntwo\n",
  ]);
});

test("tool-call markup runs as the operation it names, or is answered with the form that works", async () => {
  const call = (name: string) => `<tool_call>{"name":"${name}","arguments":{"path":"a.txt"}}</tool_call>`;
  const { turn } = await converse(TREE, [call("READ"), call("read_file"), answer()]);
  expect(outcomes(turn(2))).toEqual(["READ 200"]);
  expect(turn(3)[0].problem).toMatchObject({
    detail: expect.stringContaining("<tool_call>"),
    recovery: expect.stringContaining("READ"),
  });
});

test("only NOTEs are taken from reasoning", async () => {
  const reasoning = op("NOTE", "remember") + op("sh", "touch ran");
  const { turn, root } = await converse(TREE, [{ text: op("READ (a.txt)"), reasoning }, answer()]);
  expect(outcomes(turn(2))).toEqual(["NOTE 200", "READ 200"]);
  expect(existsSync(join(root, "ran"))).toBe(false);
});
