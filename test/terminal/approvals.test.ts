import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { answer, op } from "../support/harness.ts";
import { desk, FENCELINE, KEY, test } from "./support.ts";

const run = (command: string) => op("sh", command) + op("WAIT");

test("a task: an edit is approved, a command rejected with a reason, and a prefix allowed for good", async () => {
  const { root, server, converse } = await desk([
    { reasoning: "The first line is wrong.", text: op("READ (a.txt)") + op("EDIT (a.txt) <1>", "uno") },
    run("touch unwanted"),
    run("git status --short"),
    run("git status --branch"),
    { text: answer("It is **done**:\n\n- one `edit`"), usage: { input: 90_000, cached: 81_000, output: 5 } },
  ]);
  const terminal = await converse();
  terminal.send("Fix it");
  await terminal.sees("Write this?");
  expect(terminal.text()).toMatch(/The first line is wrong.*✓ READ a.txt.*1 │ -one\n +1 │ \+uno/s);
  expect(terminal.raw()).toContain("\x1b[32m+uno");
  const written = terminal.raw();
  await new Promise((resolve) => setTimeout(resolve, 250));
  expect(terminal.raw(), "the screen keeps still while the diff is read").toBe(written);
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("one\ntwo\n");
  terminal.send("y");

  await terminal.sees(/\$ │ touch unwanted.*Run this\?/s);
  terminal.send("yes but not that file");
  await terminal.sees("Always allow  git status …");
  terminal.send("a");
  await terminal.sees("commands that start with");
  terminal.send("x");
  await terminal.sees("Give whole words");
  terminal.send("\x7f");

  await terminal.sees(/It is done:\n\n• one edit.*Give it a task/s);
  expect(terminal.text()).toMatch(/✓ sh git status --short {2}exit 0\n +│ +M a.txt\n✓ sh git status --branch/);
  expect(terminal.text()).toMatch(/^─ local · turn 6 · context ━+┄+ \d+% · cache \d\d% · cost unknown ─+$/m);
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("uno\ntwo\n");
  expect(existsSync(join(root, "unwanted"))).toBe(false);
  expect(server.requests[2].user).toContain("Their reason: yes but not that file");
  terminal.type(KEY.ctrlD);
  expect(await terminal.exited).toBe(0);
  expect(terminal.screen.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
});

test("keys pressed before an approval has reached the screen never answer it, nor does a bare Enter", async () => {
  const { root, start, model } = await desk((_, index) => (index === 0 ? run("touch ran") : answer()));
  const terminal = start(["run", "Go", ...model], { lagMs: 500 });
  terminal.type("y\r");
  await expect.poll(terminal.raw, { timeout: 20_000, interval: 5 }).toContain("touch ran");
  await new Promise((resolve) => setTimeout(resolve, 300));
  terminal.send("y");
  await terminal.sees("Run this?");
  terminal.type(`${KEY.enter}\x1b[200~y\r\x1b[201~`);
  await terminal.sees("❯ y  Yes");
  terminal.type(KEY.escape);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain("The user rejected this");
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("children's proposals come one at a time, each with its worker's name", async () => {
  const { root, converse } = await desk(({ user }) => {
    const child = /Make (left|right)\b/.exec(user)?.[1];
    if (!user.includes("Split it")) return user.includes("exitCode") ? answer() : run(`touch ${child}`);
    if (!child) return op("WORK (worker://left)", "Make left") + op("WORK (worker://right)", "Make right") + op("WAIT");
    return op("WAIT");
  });
  const terminal = await converse();
  terminal.send("Split it");
  await terminal.sees("Run this?");
  const shown = terminal.text().match(/(?<=\$ │ touch )\w+/g);
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect(shown).toHaveLength(1);
  expect(terminal.text()).toContain(`? ${shown[0]} sh`);
  expect(terminal.text().match(/\$ │/g)).toHaveLength(1);
  terminal.send("y");
  await terminal.sees(/\$ │.*\$ │.*Run this\?/s);
  await expect.poll(() => existsSync(join(root, shown[0])), { timeout: 20_000 }).toBe(true);
  expect(existsSync(join(root, shown[0] === "left" ? "right" : "left"))).toBe(false);
});

test("`resume` asks again about a proposal", async () => {
  const { shell, start, model, root } = await desk([run("touch ran"), answer("Done.")]);
  expect(await shell(`${FENCELINE} run Go ${model.join(" ")} < /dev/null`).exited).toBe(3);
  const terminal = start(["resume"]);
  await terminal.sees(/touch ran.*custom\/local.*Run this\?/s);
  terminal.send("y");
  expect(await terminal.exited).toBe(0);
  expect(existsSync(join(root, "ran"))).toBe(true);
});

test("a proposal whose time is up leaves the screen while the work goes on", async () => {
  const { converse } = await desk([run("true"), { fault: "hang" }]);
  const terminal = await converse(["--set", "proposalTimeoutMs=700"]);
  terminal.send("Go");
  await terminal.sees(/Nobody decided.*Type to steer/s);
  expect(terminal.text()).not.toContain("Run this?");
});

test("a question is a form", async () => {
  const properties = {
    engine: { enum: ["sqlite", "postgres"], title: "Engine" },
    port: { type: "integer", maximum: 9999 },
    extras: { type: "array", items: { enum: ["tls", "backup"] } },
    note: { type: "string" },
  };
  const requestedSchema = { type: "object", properties, required: ["engine", "port"] };
  const ask = (body: object) => op("question", JSON.stringify(body)) + op("WAIT");
  const { server, converse } = await desk([
    ask({ message: "Which database?", requestedSchema }),
    ask({ message: "Anything else?" }),
    answer("Set up."),
  ]);
  const terminal = await converse();
  terminal.send("Set it up");
  for (const port of ["70000", "5432"]) {
    await terminal.sees("Engine  1 of 4");
    terminal.send(KEY.down + KEY.down);
    await terminal.sees("port  2 of 4");
    terminal.send("x");
    await terminal.sees("Give a whole number.");
    terminal.send(`\x7f${port}`);
    await terminal.sees("[ ] backup");
    terminal.send("back");
    await terminal.sees("[x] backup");
    terminal.send(KEY.down);
    await terminal.sees("Enter to skip");
    terminal.send("");
  }
  await terminal.sees(/Anything else\?.*Esc declines/s);
  terminal.type(KEY.escape);
  await terminal.sees("Set up.");
  const packet = server.requests[2].user.replace(/\s+\d+:|\s/g, "");
  expect(packet).toContain('"content":{"engine":"postgres","port":5432,"extras":["backup"]}');
  expect(packet).toContain('{"action":"cancel"}');
});

test("hostile text in a file name, a diff, a command, its output, reasoning and an answer stays text", async () => {
  const title = "\x1b]0;owned\x07";
  const hostile = `${title}\x1b[2J\x9b31m\u202e`;
  const name = "b\u202etxt.sh";
  const { converse } = await desk(
    [
      {
        // The server sends sixteen characters at a time, so the escape is parted from what follows it.
        reasoning: `${"x".repeat(15)}${hostile}`,
        text: op(`READ (${name})`) + op(`EDIT (${name}) <1>`, `safe${hostile}\u200b\u3164`),
        pauseMs: 10,
      },
      run(`cat c.txt #${"a".repeat(150)}\u00a0\r\bEND`),
      { text: answer(`${"y".repeat(7)}${hostile} [a](http://x/\x1b\\) &#27;[2J ⚠️`), pauseMs: 20 },
    ],
    { tree: { [name]: "old\n", "c.txt": `${hostile}\n` } },
  );
  const terminal = await converse();
  const titles: string[] = [];
  terminal.screen.onTitleChange((text) => titles.push(text));
  const spelt = "⟨U+001B⟩]0;owned⟨U+0007⟩⟨U+001B⟩[2J⟨U+009B⟩31m⟨U+202E⟩";

  terminal.send("Go");
  await terminal.sees("Write this?");
  expect(terminal.text()).toContain("? EDIT b⟨U+202E⟩txt.sh");
  expect(terminal.text()).toContain(`+safe${spelt}⟨U+200B⟩⟨U+3164⟩`);
  terminal.send("y");
  await terminal.sees("Run this?");
  expect(terminal.text().replace(/\n +┆ /g, "")).toContain(`#${"a".repeat(150)}⟨U+00A0⟩⟨U+000D⟩⟨U+0008⟩END`);
  terminal.send("y");
  await terminal.sees(/⚠.*Give it a task/s);

  for (const lead of ["x", "y"]) expect(terminal.text()).toContain(lead + spelt);
  expect(terminal.text()).toContain("│ ⟨U+009B⟩31m⟨U+202E⟩");
  expect(titles).toEqual([]);
  for (const part of ["\x1b]", "\x1b[2J", "\x1b\\", "\x9b", "\x07", "\b", "\u202e"])
    expect(terminal.raw()).not.toContain(part);
});

test("a refusal by policy says its code, where it was refused and by what", async () => {
  const { start, converse } = await desk([op("READ (a.txt)")], {
    env: { FENCELINE_OPERATOR_PASSPHRASE: "a long enough phrase" },
  });
  for (const command of ["init", "envelope set maxTurns=1"])
    expect(await start(["policy", ...command.split(" ")]).exited).toBe(0);
  const terminal = await converse([], { columns: 200 });
  await terminal.say("Go", /\[limit\/exceeded at budget, by operator-envelope:\w+\]\n`fenceline policy explain`/);
});
