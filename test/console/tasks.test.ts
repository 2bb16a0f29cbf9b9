import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { scratch } from "../support/scratch.ts";
import { halting, opened, priced, server, tab } from "./support.ts";

/** A command that prints, waits until there is a file named `go`, and prints again. */
const WAITING = op("sh", "echo fir''st; until [ -e go ]; do sleep 0.05; done; echo sec''ond") + op("WAIT");

test("a task with an approval and a rejection, by keyboard alone", async () => {
  const script = [op("EDIT (a.txt) <1>", "two"), op("sh", "echo lost > a.txt"), answer("Changed **one** line.")];
  const { page, sees, read, model } = await opened(script);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await sees("What should it work on?");
  await press("Escape", "/");
  await page.keyboard.type("Change it.");
  await press("Shift+Enter", "N", "Enter");
  await sees("Change this file?");
  expect(await page.locator(".diff :is(.removed, .added) .source").allTextContents()).toEqual(["one", "two"]);
  await expect.poll(() => page.title()).toMatch(/^Needs you/);
  expect(read("a.txt")).toBe("one\n");
  await press("Escape", "Tab", "Enter");

  await sees("Run this?");
  await expect.poll(() => page.locator(".request:focus").count()).toBe(1);
  await press("Enter", "Tab", "Tab", "Enter");
  await page.keyboard.type("Leave it be");
  await press("Enter");
  await sees(/^Done/);
  await sees("Their reason: Leave it be");
  expect([read("a.txt"), await page.locator(".speech strong").textContent()]).toEqual(["two\n", "one"]);
  expect(model.packets.at(-1).user).toMatch(/1:Change it\.\n2:N\n.*Leave it be/s);
  await press("2");
  await sees("What the model saw");
});

test("a reload loses no proposal, typed text, output or row", async () => {
  const { page, say, sees, button, request, root } = await opened([WAITING, answer("Over.")]);
  await say("Run it.");
  await button("Reject…").click();
  await request.getByRole("textbox").fill("Half a thought");
  await page.getByLabel("Message").fill("Unsent");
  await page.reload();
  expect(await request.getByRole("textbox").inputValue()).toBe("Half a thought");
  expect(await page.getByLabel("Message").inputValue()).toBe("Unsent");
  await button("Back").click();
  await button("Accept").click();

  await sees(/^first$/);
  await page.reload();
  await sees(/^first$/);
  await sees(/^running$/);
  writeFileSync(join(root, "go"), "");
  await sees(/^Done/);
  expect(await page.locator(".output .source").allTextContents()).toEqual(["first", "second"]);
  const live = await page.locator(".scroller").textContent();
  await page.reload();
  await sees(/^Done/);
  expect(await page.locator(".scroller").textContent()).toBe(live);
});

test("words show as they stream, typing steers, and a reload meanwhile misses nothing", async () => {
  const held = gate();
  const { page, say, sees, model } = await opened(halting([op("READ (a.txt)"), answer("Read.")], held.opened));
  await say("Look.");
  await sees("```READ (a.t");
  await say("And be brief.");
  await page.reload();
  await sees("Not seen by the model yet");
  held.open();
  await sees(/^Done/);
  expect(await page.locator(".prompt").allTextContents()).toEqual(["Look.", "And be brief."]);
  expect(model.packets[1].user).toContain("And be brief.");
});

test("an amended proposal writes the person's text, with the file's own line endings", async () => {
  const tree = { "a.txt": "one\r\ntwo\r\n" };
  const { say, sees, button, request, read } = await opened([op("EDIT (a.txt) <1>", "1"), answer()], { tree });
  await say("Go.");
  await button("Amend…").click();
  expect(await request.getByRole("textbox").inputValue()).toBe("1\ntwo\n");
  await request.getByRole("textbox").fill("1\ntwo\nthree\n");
  expect(await request.locator(".diff").last().locator(".added .source").allTextContents()).toEqual(["threeU+000D"]);
  await button("Accept with my changes").click();
  await sees(/^amended$/);
  expect(read("a.txt")).toBe("1\r\ntwo\r\nthree\r\n");
});

test("questions are forms, and an answer that does not fit can be put right", async () => {
  const properties = { db: { enum: ["sqlite", "postgres"] }, size: { type: "integer" }, sure: { type: "boolean" } };
  const ask = (message, requestedSchema?) => op("question", JSON.stringify({ message, requestedSchema })) + op("WAIT");
  const { say, sees, button, request, model } = await opened([
    ask("Which?", { type: "object", properties, required: ["db"] }),
    ask("Name it."),
    answer(),
  ]);
  await say("Go.");
  await request.getByLabel("postgres").check();
  await request.getByLabel("size").fill("2.5");
  await button("Answer").click();
  await sees("does not fit the question");
  await request.getByLabel("size").fill("2");
  await button("Answer").click();
  await request.getByRole("textbox", { name: "Answer" }).fill("42");
  await button("Answer").click();
  await sees(/^Done/);
  const seen = model.packets.at(-1).user.replace(/\n\d+:\s*/g, "");
  expect(seen).toContain('"content": {"db": "postgres","size": 2}');
  expect(seen).toContain('"content": "42"');
});

test("a second tab follows the first, and drops a proposal that was answered there", async () => {
  const first = await opened([op("EDIT (a.txt) <1>", "two"), WAITING]);
  await first.sees("What should it work on?");
  const second = await tab(first.link);
  await first.say("Go.");
  await second.sees("Change this file?");
  await first.button("Accept").click();
  await second.sees("Run this?");
  await second.button("Accept").click();
  await second.sees(/^first$/);
  await second.button("Stop").click();
  await first.sees(/^Cancelled/);
  expect(await first.request.count()).toBe(0);
});

test("a worker's proposal is decided from its thread, and the tree leads to its own log", async () => {
  const replies = {
    main: [op("WORK (worker://fixer)", "Fix a.txt.") + op("WAIT"), answer("All done.")],
    fixer: [op("EDIT (a.txt) <1>", "two"), answer("Fixed.")],
  };
  const { page, say, sees, button, open, request, read } = await opened(({ worker }) => replies[worker].shift());
  await say("Go.");
  await request.getByText("from fixer").waitFor();
  await button("Accept").click();
  await sees("All done.");
  expect(await page.locator(".tree .tree a").allInnerTexts()).toEqual(["fixer"]);
  await open("fixer");
  await sees("Fix a.txt.");
  expect([await page.locator(".op").allTextContents(), read("a.txt")]).toEqual([["EDIT"], "two\n"]);
});

test("each turn shows what the model saw and what it cost", async () => {
  const script = [priced(op("READ (a.txt)"), "0.25"), priced(op("FOLD (log:///1/2/2)"), "0.5"), priced(answer(), "1")];
  const { page, say, sees, open, button, model } = await opened(script);
  await say("Go.");
  await sees("Done · 3 requests · $1.75");
  await open("Usage");
  await sees("Cost by turn");
  expect(await page.locator("tbody td:last-child").allTextContents()).toEqual(["$1.00", "$0.50", "$0.25"]);
  const bars = page.getByRole("img", { name: "Cost by turn" }).locator("rect");
  expect(await bars.evaluateAll((all) => all.map((bar) => bar.getAttribute("height")))).toEqual(["0.25", "0.5", "1"]);

  await bars.nth(1).click();
  const row = page.locator(".operation", { hasText: "1/2/2/READ" });
  await row.click();
  const text = (await row.locator(".source").allTextContents()).join("\n");
  expect(model.packets[1].user).toContain(`\n\n${text}\n\n`);
  expect(text).toMatch(new RegExp(` · ${await row.locator(".amount").textContent()}\n.*one$`, "s"));
  await button("Next turn").click();
  await row.getByText("folded").waitFor();
});

test("a long log opens at its end, and earlier rows come without moving the view", async () => {
  const notes = (turn) => Array.from({ length: 20 }, (_, index) => op("NOTE", `note ${20 * turn + index}`)).join("");
  const { engine, root, link } = await server((_, turn) =>
    turn < 8 ? notes(turn) + op("READ (a.txt)") : answer("The end."),
  );
  await (await engine.workspace({ root })).run("Take notes.").result;
  const { page, button, sees } = await tab(link);
  await sees("The end.");
  const top = async (text) => (await page.getByText(text, { exact: true }).boundingBox()).y;
  await expect.poll(() => top("The end.")).toBeLessThan(800);
  expect(await page.locator(".operation").count()).toBeLessThan(100);

  await button("Show earlier").scrollIntoViewIfNeeded();
  const before = await top("note 80");
  await button("Show earlier").click();
  await sees("Take notes.");
  await expect.poll(async () => Math.abs((await top("note 80")) - before)).toBeLessThan(2);
  const shown = await page.locator(".subject .words").allTextContents();
  expect(shown).toEqual(Array.from({ length: 160 }, (_, index) => `note ${index}`));
  await button("↓ Latest").click();
  await expect.poll(() => top("The end.")).toBeLessThan(800);
});

test("it says when the server is away, and a proposal is still there when it is back", async () => {
  const storage = join(scratch(), "db");
  const { page, say, sees, button, close, url, root, read } = await opened([op("EDIT (a.txt) <1>", "two")], {
    storage,
  });
  await say("Go.");
  await sees("Change this file?");
  await close();
  await page.locator("main > [role=alert]").waitFor();
  await server([answer("Back.")], { storage, root, port: Number(new URL(url).port) });
  await button("Accept").click();
  await sees("Back.");
  expect([await page.getByRole("alert").count(), read("a.txt")]).toEqual([0, "two\n"]);
});

test("a task that is parked on its provider says why, and is woken by Resume but not by a reload", async () => {
  const problem = { type: "urn:fenceline:quota", title: "Quota", status: 402, detail: "The quota is spent." };
  const { page, say, sees, button, model } = await opened([{ failure: { kind: "quota", problem } }, answer("Paid.")]);
  await say("Go.");
  await sees("The quota is spent.");
  await page.reload();
  await sees("Paused");
  expect(model.packets).toHaveLength(1);
  await button("Resume").click();
  await sees("Paid.");
});

test("a refused prompt stays in its box, and a failed task says why", async () => {
  const { page, say, sees, button } = await opened([], { settings: { maxRequestBytes: 2_000 } });
  await page.getByLabel("Message").fill("x".repeat(3_000));
  await button("Send").click();
  await sees("The body is over 2000 bytes.");
  expect(await page.getByLabel("Message").inputValue()).toHaveLength(3_000);
  await say("Go.");
  await sees("The script has no reply 1.");
});
