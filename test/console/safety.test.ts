import { expect, test } from "vitest";
import { served } from "../server/support.ts";
import { user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { checkout } from "../support/scratch.ts";
import { opened, server, TOKEN, tab } from "./support.ts";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const FILE = "<b>invoice\u202etxt.sh";

/** Elements that only outside text could have put into the page. */
const intruders = (page) => page.locator("main :is(img, script, iframe, style, b, [style], [onerror])").count();

test("hostile text in a file's name, a diff, a command, its output and an answer stays text", async () => {
  const lines = [
    MARKUP,
    "if (admin\u200b) \u2066allow\u2069\u{e0041}",
    "++ b/other.txt",
    "@@ -1,1 +1,1 @@",
    "\x1b[2Ja\u00a0b",
  ];
  const reply = [
    `${MARKUP} \u202eturned 👩‍💻 &lt;b&gt;`,
    "![tracker](http://127.0.0.1:1/pixel.png) [click](javascript:alert(3)) [home](#token=stolen)",
    "[https://good.example](https://other.example/x)",
    `${">".repeat(500)} deep`,
    `${"*a ".repeat(3_000)}b${"*".repeat(3_000)}`,
  ];
  const script = [
    op("EDIT (*.sh) /old/", lines.join("\n")),
    op('sh [{"env":{"A":"x\\ny"}}] <!-- <b>safe</b> -->', "head -1 *.sh # \u202eok") + op("WAIT"),
    answer(reply.join("\n\n")),
  ];
  const { page, say, sees, button, request, read, open } = await opened(script, { tree: { [FILE]: "-- old\n" } });
  await say(`Fix ${MARKUP}`);
  await sees("Change this file?");
  expect(await request.locator(".line .source").allTextContents()).toEqual([
    "Changed: <b>invoiceU+202Etxt.sh",
    "-- old",
    `-- ${MARKUP}`,
    "if (adminU+200B) U+2066allowU+2069 U+E0041",
    "++ b/other.txt",
    "@@ -1,1 +1,1 @@",
    "U+001B[2JaU+00A0b",
  ]);
  expect([await request.locator(".added").count(), await intruders(page)]).toEqual([5, 0]);
  await button("Accept").click();

  await sees("Run this?");
  expect(read(FILE)).toBe(`-- ${lines.join("\n")}\n`);
  expect(await request.locator(".source, dd").allTextContents()).toEqual([
    "head -1 *.sh # U+202Eok",
    "sh",
    "A=xU+000Ay",
  ]);
  expect(await intruders(page)).toBe(0);
  await button("Accept").click();

  await sees(/^Done/);
  expect(await page.locator(".output .source").allTextContents()).toEqual([`-- ${MARKUP}`]);
  expect(await page.locator(".speech p").first().textContent()).toBe(`${MARKUP} U+202Eturned 👩‍💻 <b>`);
  const links = await page.locator(".markdown a").evaluateAll((all) => all.map((a) => [a.href, a.textContent, a.rel]));
  expect(links).toEqual(
    ["http://127.0.0.1:1/pixel.png", "https://other.example/x"].map((href) => [href, href, "noopener noreferrer"]),
  );

  for (const name of ["Conversation", "Context"]) {
    await open(name);
    await page.getByRole("region", { name }).locator("summary").first().waitFor();
    await page.locator("summary").evaluateAll((all) => all.map((one) => one.parentElement.setAttribute("open", "")));
    await sees("U+200B");
    expect(await intruders(page)).toBe(0);
    expect(await page.locator("body").textContent()).not.toMatch(/[\u202e\u200b\u2066]/);
  }
});

test("the page's policy refuses markup and outside requests, should the console ever try them", async () => {
  const { url } = await server([]);
  const { page, faults } = await tab(url);
  const other = (await server([])).url;
  await expect(page.evaluate(() => Object.assign(document.body, { innerHTML: "<b>" }))).rejects.toThrow("TrustedHTML");
  await expect(page.evaluate((to) => fetch(to, { mode: "no-cors" }), other)).rejects.toThrow("Failed to fetch");
  await expect.poll(() => faults.join()).toMatch(/TrustedHTML.*connect-src/s);
  faults.length = 0;
});

test("a double click does not decide the next proposal too", async () => {
  const { say, sees, button, read } = await opened([
    op("EDIT (a.txt) <1>", "two"),
    op("sh", "echo x > a.txt"),
    answer(),
  ]);
  await say("Go.");
  await button("Accept").click();
  await sees("Run this?");
  await button("Accept").dispatchEvent("click", { detail: 2 });
  await button("Reject…").click();
  await button("Reject").click();
  await sees(/^Done/);
  expect(read("a.txt")).toBe("two\n");
});

test("the token of `fenceline serve` leaves the address at once, and is in no log or history", async () => {
  const { url, token, seen } = await served(user(checkout()), [], {});
  const { page, sees, button } = await tab(`${url}/#token=${token}`);
  await sees("What should it work on?");
  const visited = await page.evaluate(() => navigation.entries().map((entry) => entry.url));
  expect([page.url(), ...visited, seen.stdout, await page.content()].join()).not.toContain(token);
  await page.reload();
  await button("Sign out").click();
  await page.reload();
  await page.getByLabel("Token").waitFor();
  await page.goto(`${page.url()}&token=${token}`);
  await sees("What should it work on?");
  expect(page.url()).not.toContain(token);
});

test("under a host's path, a tenant who is signed in by a cookie sees its own workspaces alone", async () => {
  const authenticate = ({ req }) => (req.header("cookie") === "user=one" ? { owner: "one" } : undefined);
  const { url, engine, root } = await server([answer("Hello.")], { mount: "/tools/agent", authenticate });
  await engine.workspace({ root, name: "private" });
  const { page, say, sees } = await tab(url);
  await page.getByLabel("Token").waitFor();
  await page.context().addCookies([{ name: "user", value: "one", url }]);
  await page.reload();
  await say("Hi.");
  await sees("Hello.");
  expect(await page.locator(".place .label").allInnerTexts()).toEqual(["Default"]);
  await page.goto(`${url}#/?workspace=private`);
  await sees("There is no workspace named private.");
  await page.goto(`${url}#/?workspace=private&token=${TOKEN}`);
  await sees("What should it work on?");
});
