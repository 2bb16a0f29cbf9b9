import { scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { finish, flowOf, passage, step } from "../flows/steps.ts";
import { byRole, roomOf, verdict } from "../rooms/cast.ts";
import { gate } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { governing, rule, table } from "../support/policy.ts";
import { inspector } from "./looks.ts";
import { opened, priced, TOKEN } from "./support.ts";

const SLOW = { timeout: 240_000 };
const HOSTILE = "<img src=x onerror=alert(1)> ![x](http://127.0.0.1:1/x.png) \u202e";

/** A tab on the Flows page of a workspace `w`. The reply with the index `halt` streams its start, then waits for `held`. */
async function watching(script, halt = -1) {
  const [held, scripted] = [gate(), scriptedModel(script, { contextWindow: 40_000 })];
  async function generate(request) {
    if (scripted.packets.length === halt) {
      const timer = setInterval(() => request.onDelta("text", "Well, "), 100);
      await Promise.race([held.opened, new Promise((done) => request.signal.addEventListener("abort", done))]);
      clearInterval(timer);
    }
    return scripted.generate(request);
  }
  const served = await opened({ ...scripted, generate });
  const { url, root, page, sees } = served;
  async function act(kind: string, fields: object, workspace?: string) {
    const response = await fetch(`${url}agui`, {
      method: "POST",
      headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({
        threadId: "main",
        runId: "r",
        forwardedProps: { plurnk: { workspace, action: { kind, ...fields } } },
      }),
    });
    expect(await response.text()).toContain('"ok":true');
  }
  await sees("What should it work on?");
  await act("workspace.create", { name: "w", root });
  await page.goto(`${url}#/?workspace=w&page=flows`);
  await sees("No flows or rooms yet");
  const start = async (kind: string, definition: object, input: string, id = "u") => {
    await act(`${kind}.run`, { [kind]: definition, input, id }, "w");
    await page.goto(`${url}#/?workspace=w&page=flows&at=${id}`);
  };
  const card = (title: string) =>
    page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true }) });
  const reads = (place, text: RegExp) => expect.poll(() => place.innerText(), { timeout: 15_000 }).toMatch(text);
  return { ...served, ...(await inspector(page)), held, start, card, reads, head: page.locator(".undertaking") };
}

test("a flow shows its steps as they run, through a reload and a proposal, to its product", SLOW, async () => {
  const script = [
    priced(`A **lease** is a lock that runs out. ${HOSTILE}`, "0.01"),
    priced('{"score": 2, "say": "*Too* short"}', "0.02"),
    priced(op("EDIT (a.txt) <1>", "two") + answer("Written to `a.txt`."), "0.03"),
  ];
  const { page, start, card, reads, head, held, check, faults, open, sees, button, read } = await watching(script, 1);
  await check("flows-empty");
  const steps = [
    passage("draft", { prompt: { $eval: "input" }, instructions: "Be brief." }),
    passage("critique", { prompt: { $eval: "draft" }, output: { type: "object" } }),
    step("branch", { if: "critique.score < 5", to: "write" }),
    passage("polish"),
    passage("write", { mode: "loop", prompt: { $eval: "critique" } }),
    step("offer", { "step/id": "both", "hook/id": "score-candidate", among: ["write", "draft"] }),
    step("decision", { "step/id": "rank", "hook/id": "score-candidate", "offer/ref": "$both" }),
    step("fan-in", { "step/id": "best", strategy: "first", among: ["write", "draft"], "order/from": "rank" }),
    finish("best"),
  ];
  await start(
    "flow",
    flowOf(steps, { "flow/id": "explain", capabilities: ["access:mutate", "hook:score-candidate"] }),
    `Explain leases. ${HOSTILE}`,
  );
  await reads(card("critique#1"), /Working.*Well, /s);
  await reads(card("write"), /Not yet/);
  await card("draft#1").getByText("Text").click();
  await reads(card("draft#1"), /\$0\.01.*Done.*A lease is.*<img src=x.*U\+202E/s);
  await check("flow-running");

  await page.reload();
  const again = await inspector(page);
  await reads(card("critique#1"), /Working/);
  const polled = page.waitForResponse((response) =>
    /undertaking\.read.*"after":1/.test(response.request().postData() ?? ""),
  );
  expect(await (await polled).text()).not.toMatch(/Explain leases|runs out/);
  held.open();
  await reads(head, /Needs you/);
  await again.check("flow-asking");
  await open("Decide in its conversation");
  await sees("This is part of the flow");
  await again.check("passage-proposal");
  await button("Accept").click();
  await open("explain");
  await reads(head, /3 requests · \$0\.06.*Done/s);
  await reads(card("Product"), /draft#1, critique#1, write#1, best#1.*Written to a\.txt/s);
  await reads(card("rank#1"), /Ranked write, draft, by the distribution's default/);
  await reads(card("polish"), /Not run/);
  expect(read("a.txt")).toBe("two\n");
  await again.check("flow-done");

  await open("critique-1");
  await sees('"*Too* short"');
  await again.check("call-conversation");
  await open("Context");
  await sees("Answer with one JSON value");
  await reads(page.locator(".reply"), /"score": 2/);
  await again.check("call-context");
  await open("Usage");
  await reads(page.locator("tbody"), /4,000.*\$0\.02/s);
  await again.check("call-usage");
  expect(await page.locator("main img").count()).toBe(0);
  expect([...faults, ...again.faults]).toEqual([]);
});

test("a room shows its bids, who has the floor and why, each turn and the answer", SLOW, async () => {
  const script = [
    JSON.stringify({ price: 0.5, confidence: 0.6 }),
    JSON.stringify({ price: 0.25, confidence: 0.9 }),
    priced(`Mind **double charges**. ${HOSTILE}`, "0.01"),
    priced("Retry with an idempotency key:\n\n1. Wait.\n2. Send the same key.", "0.02"),
    priced(verdict(2, "That settles it."), "0.01"),
  ];
  const { page, engine, start, card, reads, head, held, check, faults, open } = await watching(script, 3);
  await (await governing(engine)).activate(byRole("reviewer", "implementer", "chair"), { name: "order" });
  const bidders = ["north", "south"].map((id) => ({ "participant/id": id, role: "implementer" }));
  const room = roomOf([...bidders, { role: "reviewer", overlays: ["brief"] }, "chair"], {
    "room/id": "review",
    "bids/role": "implementer",
  });
  await start("room", room, "How should we retry a failed payment?");
  await reads(card("2. south"), /Working.*Has the floor, by the operator's policy.*Well, /s);
  await reads(card("1. reviewer"), /double charges.*<img src=x.*U\+202E/s);
  await reads(card("south"), /bids \$0\.25, 90% sure.*Won/s);
  await reads(page.locator("main"), /outbid.*reviewer \+ brief.*south has the task, by the distribution's default/s);
  await card("2. south").scrollIntoViewIfNeeded();
  await check("room-running");
  held.open();
  await reads(head, /Done/);
  await reads(card("Answer"), /turn 2 of south, accepted by chair.*idempotency key/s);
  await reads(card("3. chair"), /Accepts turn 2.*That settles it/s);
  await head.scrollIntoViewIfNeeded();
  await check("room-done");
  expect(await page.locator("main img").count()).toBe(0);
  await open("Flows");
  await reads(card("review"), /room · u.*Done/s);
  await check("flows");
  expect(faults).toEqual([]);
});

test("one that policy stops says why, and can be resumed or cancelled", SLOW, async () => {
  const { engine, page, start, reads, head, button, check, faults, open, sees } = await watching(["never"], 0);
  const { activate, operator } = await governing(engine);
  await activate(
    { "wait.json": table("admit-participant", rule({ kind: "restrict", verdict: "defer" })) },
    { name: "wait" },
  );
  await start("room", roomOf(["implementer", "chair"]), "Which way?");
  await reads(page.locator("main .trouble"), /not let this room open yet.*decision\/denied at admit-participant, by /s);
  await check("room-stopped");
  await open("decision/denied");
  await sees("An admitted decision said no");
  await page.goBack();

  await operator.revoke("wait");
  await button("Resume").click();
  await sees("Has the floor");
  await button("Cancel").click();
  await reads(head, /Cancelled/);
  expect(await head.getByRole("button").count()).toBe(0);
  expect(faults).toEqual([]);
});
