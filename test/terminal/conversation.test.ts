import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { answer, op } from "../support/harness.ts";
import { desk, FENCELINE, KEY, test } from "./support.ts";

test("messages have several lines, survive a resize, and are remembered for their owner only", async () => {
  const { server, home, converse } = await desk([answer("First."), answer("Second."), answer("Third.")]);
  const terminal = await converse();
  terminal.type("one\\\rtwo\x1b\r\x1b[200~漢字\rfour\x1b[\x1b[201~\x7f\x7f");
  await terminal.sees("› one\n  two\n  漢字\n  four");
  terminal.type(KEY.up);
  await expect.poll(() => terminal.screen.buffer.active.cursorX).toBe(6);
  terminal.resize(40, 20);
  await terminal.sees(/^─ local ─{31}$/m);
  expect(terminal.text().match(/^[─›].*/gm)).toEqual([`─ local ${"─".repeat(31)}`, "› one"]);
  await terminal.say("", "First.");
  expect(server.requests[0].user).toMatch(/one\n.*two\n.*漢字\n.*four/);
  await terminal.say(" a secret", "Second.");
  terminal.type(KEY.ctrlD);
  await terminal.exited;

  const history = join(home, ".local/share/fenceline/history.jsonl");
  expect(statSync(history).mode & 0o777).toBe(0o600);
  expect(readFileSync(history, "utf8")).toBe('"one\\ntwo\\n漢字\\nfour"\n');
  const again = await converse(["--continue"]);
  expect(again.text()).toMatch(/First\..*Second\./s);
  await again.say(`${KEY.up} more`, "Third.");
  expect(server.requests[2].user).toMatch(/a secret.*four more/s);
});

test("a response shows as it streams, and typing steers the work", async () => {
  const { server, root, converse } = await desk([
    {
      reasoning: "Let me think it over.",
      text: op("sh", "echo begun; until [ -e go ]; do sleep 0.02; done") + op("WAIT"),
      pauseMs: 40,
    },
    op("sh", "touch go") + op("WAIT"),
    ...Array(3).fill(answer("Steered.")),
  ]);
  const terminal = await converse(["--approve", "accept", "--set", "settleMs=100"]);
  terminal.send("Go");
  await terminal.sees(/Let me think.*Thinking/s);
  await terminal.sees(/○ sh echo begun.*Writing/s);
  await terminal.sees(/● sh echo begun.*\n +│ begun/);
  await terminal.say("Use tabs", "Steered.");
  expect(server.requests[1].user).toContain("Use tabs");
  expect(existsSync(join(root, "go"))).toBe(true);
  expect(terminal.text().match(/Steered\.|sh touch go/g)).toEqual(["sh touch go", "Steered."]);
});

test("a message that comes too late for the loop starts the next one", async () => {
  const { converse } = await desk([{ text: answer("Early."), pauseMs: 60 }, answer("Late.")]);
  const terminal = await converse();
  terminal.send("Go");
  await terminal.sees("Writing");
  await terminal.say("And this", "Late.");
  expect(terminal.text().match(/Late\./g)).toHaveLength(1);
});

test("Ctrl-C cancels the loop and the conversation goes on; a second one exits", async () => {
  const busy = { status: 429, headers: { "retry-after": "30" } };
  const { root, converse } = await desk([op("sh", "touch ran"), answer("Still here."), busy]);
  const terminal = await converse();
  terminal.send("Go");
  await terminal.sees("Run this?");
  terminal.type(KEY.ctrlC);
  await terminal.sees(/Cancelled\..*Ctrl-C again to exit/s);
  await terminal.say("Hello?", "Still here.");
  terminal.send("Once more");
  await terminal.sees(/Trying again in 2\ds/);
  terminal.type(KEY.ctrlC + KEY.ctrlC);
  expect(await terminal.exited).toBe(130);
  expect(existsSync(join(root, "ran"))).toBe(false);
  expect(terminal.screen.modes.bracketedPasteMode).toBe(false);
});

test("Ctrl-C ends `run` with 130, and leaves the terminal as it was", async () => {
  const { shell, model } = await desk([{ text: "```KILL\nHalf an **answer**, and", fault: "hang" }]);
  const terminal = shell(`stty -g; ${FENCELINE} run Go ${model.join(" ")}; echo "code $?"; stty -g`);
  await terminal.sees("Half an answer, and");
  terminal.type(KEY.ctrlC);
  await terminal.exited;
  const lines = terminal.text().split("\n");
  expect(lines.slice(-2)).toEqual(["code 130", lines[0]]);
});

test("a task that the provider stopped is resumed or cancelled from the conversation", async () => {
  const { converse } = await desk([{ status: 402 }, answer("Paid."), { status: 402 }]);
  const terminal = await converse();
  await terminal.say("Go", /\/resume\s+carries/);
  await terminal.say("/resume", "Paid.");
  await terminal.say("Again", /Again.*\/resume\s+carries/s);
  await terminal.say("/cancel", "Cancelled.");
});

test("a message sent straight after Ctrl-C is not cancelled with the loop", async () => {
  const { converse } = await desk([{ text: "Hm", fault: "hang" }, answer("The other thing.")]);
  const terminal = await converse();
  terminal.send("Go");
  await terminal.sees("Writing");
  await terminal.say(`${KEY.ctrlC}Do the other thing`, "The other thing.");
});

test("a run in the background stays plain, and is not stopped for touching the terminal", async ({ skip }) => {
  if (!existsSync("/bin/ps")) skip("It needs ps.");
  const { shell, model } = await desk([answer("**Done**")]);
  const terminal = shell(`set -m; ${FENCELINE} run Go ${model.join(" ")} & wait $!`);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain("**Done**");
});

test("NO_COLOR leaves out every style", async () => {
  const { converse } = await desk([op("EDIT (a.txt) <1>", "uno"), answer("# Done\n\nSee `a.txt`.")], {
    env: { NO_COLOR: "1" },
  });
  const terminal = await converse();
  terminal.send("Go");
  await terminal.sees("Write this?");
  await terminal.say("y", "See `a.txt`.");
  expect(
    terminal
      .raw()
      .split("\x1b")
      .filter((sequence) => /^\[[\d;]*m/.test(sequence)),
  ).toEqual([]);
});

test("in a pipe the answer is exactly its text, and there is no conversation", async () => {
  const { shell, model, root } = await desk([answer("# A **plain** answer")]);
  const terminal = shell(
    `${FENCELINE} run Go ${model.join(" ")} | cat > out; ${FENCELINE} | head -1; ${FENCELINE} --continue > /dev/null`,
    { env: { NO_COLOR: "1" } },
  );
  expect(await terminal.exited).toBe(2);
  expect(readFileSync(join(root, "out"), "utf8")).toBe("# A **plain** answer\n");
  expect(terminal.text()).toMatch(/Usage: fenceline.*A conversation needs a terminal/s);
  expect(terminal.raw()).not.toContain("\x1b[?");
});

test("indexing shows its progress, and can be cancelled", async () => {
  // It answers only for the query, so the index stays unfinished.
  const embeddings = createServer(async (request, response) => {
    if ((await text(request)).includes("retry"))
      response.end(JSON.stringify({ data: [{ index: 0, embedding: [1, 0] }] }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => embeddings.close().closeAllConnections());
  await once(embeddings, "listening");
  const embedder = { name: "slow", baseUrl: `http://127.0.0.1:${embeddings.address().port}/v1` };
  const { converse } = await desk([op("FIND (*.txt) ~retry delay")], { tree: { "a.txt": "one\n", "b.txt": "two\n" } });
  const terminal = await converse(["--set", `embedder=${JSON.stringify(embedder)}`]);
  terminal.send("Search");
  await terminal.sees(/Indexing ┄+ 0 of 2/);
  terminal.type(KEY.ctrlC);
  await terminal.sees("Cancelled.");
  await terminal.loses("Indexing");
});
