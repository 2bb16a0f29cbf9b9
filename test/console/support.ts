import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "fenceline/testing";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium, stage, TOKEN } from "../../scripts/console-stage.mjs";
import { scratch } from "../support/scratch.ts";

export { TOKEN };

const browser = await launchChromium();
afterAll(() => browser.close());

export const priced = (text: string, amount: string, inputTokens = 4_000) => ({
  text,
  usage: { inputTokens, outputTokens: 120, inputTokenDetails: { cacheReadTokens: inputTokens / 2 } },
  cost: { kind: "estimated", amount: { amount, currency: "USD" }, source: "list" },
});

/** A tab. The test fails if it throws, opens a dialog, breaks its policy, or sends anything where it should not. */
export async function tab(url: string, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1200, height: 800 }, ...options });
  const [page, faults] = [await context.newPage(), []];
  page.setDefaultTimeout(15_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => {
    const isOwn = new URL(request.url()).origin === new URL(url).origin;
    if (!isOwn || request.url().includes("token") || request.headers().referer) faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);

  const button = (name: string) => page.getByRole("button", { name, exact: true });
  return {
    page,
    faults,
    button,
    request: page.locator(".request"),
    sees: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    open: (name: string) => page.getByRole("link", { name, exact: true }).first().click(),
    async say(text: string) {
      await page.getByLabel("Message").fill(text);
      await page.keyboard.press("Enter");
      await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");
    },
  };
}

/** A server on a fresh folder. `script` is a scripted model's, or a model. */
export async function server(script, { tree = { "a.txt": "one\n" }, root = scratch(tree), ...options } = {}) {
  const [model, logs] = [script.generate ? script : scriptedModel(script, { contextWindow: 40_000 }), []];
  const staged = await stage({ home: scratch(), root, model, log: (entry) => logs.push(entry), ...options });
  onTestFinished(staged.close);
  const read = (path: string) => readFileSync(join(root, path), "utf8");
  return { ...staged, root, model, logs, read, link: `${staged.url}#token=${TOKEN}` };
}

/** A server, and a tab that is signed in to it. */
export async function opened(script, options = {}) {
  const served = await server(script, options);
  return { ...served, ...(await tab(served.link)) };
}

/** A model that streams the start of its first reply, and the rest once `held` resolves. */
export function halting(script, held: Promise<void>) {
  const model = scriptedModel(script, { contextWindow: 40_000 });
  async function generate(request) {
    if (model.packets.length === 0) {
      request.onDelta("reasoning", "The file is the place to start.");
      request.onDelta("text", "```READ (a.t");
      await held;
    }
    return model.generate(request);
  }
  return { ...model, generate };
}
