import { expect, test } from "vitest";
import { listening, pair } from "../federation/support.ts";
import { op } from "../support/harness.ts";
import { governing, newSigner, rule, table } from "../support/policy.ts";
import { inspector } from "./looks.ts";
import { opened, server, tab } from "./support.ts";

const REASON = "Loops ran away <img src=x onerror=alert(1)> \u202e";

test("the Policy page leads with what refused, drills down, and shows no content", { timeout: 240_000 }, async () => {
  const script = [op("sh", "echo deploy CANARY"), op("READ (a.txt)")];
  const { engine, page, say, sees, open, button, request } = await opened(script, {
    settings: { maxTurns: 50, operatorNotes: "CANARY notes" },
  });
  const { check, faults } = await inspector(page);
  await open("Policy");
  await sees("No operator policy is in force");
  await check("policy-absent");

  const { policy, operator, activate } = await governing(engine);
  await expect(policy.operator(await newSigner()).envelope({ maxTurns: 9 })).rejects.toThrow("not the key");
  await operator.envelope({ maxTurns: 9 });
  await operator.envelope({ maxTurns: 2, maxChildren: 3 }, { reason: REASON });
  await operator.attention({ "prompts/max": 5 });
  await operator.derive({ "capability/id": "~reader", components: [{ "capability/id": "access:observe" }] });
  const raise = rule({ kind: "raise-risk", class: "critical" }, "context/command contains deploy");
  await activate({ "risk.json": table("classify-effect-risk", raise) }, { name: "deploys" });

  await open("Conversation");
  await say("Ship it, CANARY.");
  await expect.poll(() => request.locator(".risk").innerText()).toMatch(/critical.*classify-effect-risk/);
  await check("risk");
  await button("Accept").click();
  await sees("has used its 2 turns");
  expect(await page.locator(".citation").innerText()).toMatch(/^limit\/exceeded at budget, by operator-envelope:/);
  await page.locator(".citation a").last().click();
  await sees("Loops ran away");

  await open("Policy");
  await sees("1 of 5");
  const headings = await page.locator("main h2").allInnerTexts();
  expect(headings.join()).toMatch(/^Decisive restriction,.*Differences.*Attention,Packages,.*Peers/);
  expect(await page.locator(".decisive").innerText()).toMatch(
    /limit\/exceeded.*envelope:default, signed just now by ed25519:.*<img src=x onerror=alert\(1\)> U\+202E/s,
  );
  await check("policy");
  for (const fold of await page.locator(".folds summary").all()) await fold.click();
  await sees("superseded: maxTurns=9");
  await check("policy-more");
  const shown = [await page.locator("main").innerText()];

  await open("maxTurns");
  await sees("50 from operator-local-config");
  await expect.poll(() => page.locator(":focus").innerText()).toMatch(/^maxTurns/);
  await check("policy-setting");
  await open("All policy");
  await open("deploys");
  await open("deploys/risk.json: required table for classify-effect-risk");
  await open("classify-effect-risk");
  await open("class critical");
  await sees("operation=sh");
  await check("policy-decision");
  await page.reload();
  await sees("operation=sh");
  shown.push(await page.locator("main").innerText());
  expect(shown.join()).not.toContain("CANARY");
  expect(faults).toEqual([]);
});

test("a peer shows in its room, and on the Policy page beside registry selections", { timeout: 240_000 }, async () => {
  const { alice, workspace, hold } = await pair({ bob: { settings: { maxTurns: 7 } } });
  await (await governing(alice.engine)).operator.registry("fan-in", { deny: ["majority"] });
  expect((await hold({}, { id: "r" })).status).toBe(200);
  const url = await listening(alice.app.fetch);
  const { page, sees, open } = await tab(`${url}/#token=unused&workspace=${workspace.name}&page=flows&at=r`);
  const { check, faults } = await inspector(page);
  await sees("round 1 · on bob");
  await check("room-peer");
  await open("Policy");
  await sees(/^admitted, stock baseline.*maxTurns 7/);
  expect(await page.locator("main").innerText()).toMatch(/registry selections\n.*fan-in.*majority.*Peers\nbob/s);
  await page.getByRole("link", { name: "bob", exact: true }).focus();
  await check("policy-peers");
  await open("bob");
  await sees("self-declared");
  await check("policy-peer");
  expect(faults).toEqual([]);
});

test("a tenant is told that the Policy page is the operator's", async () => {
  const { url } = await server([], { authenticate: () => ({ owner: "acme" }) });
  const { open, page } = await tab(url);
  await open("Policy");
  expect(await page.getByRole("alert").innerText()).toContain("Only the server's operator");
});
