// Makes docs/images/console.png. The model is scripted; the engine, the files, the tests and the browser are real.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scriptedModel } from "../dist/testing.js";
import { launchChromium, stage, TOKEN } from "./console-stage.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const op = (heading, body) => `\`\`\`${heading}\n${body ? `${body}\n` : ""}\`\`\`\n`;

const script = [
  op("READ (src/cart.js)") + op("READ (test/cart.test.js)"),
  op("sh <!-- see what fails -->", "node --test --test-reporter=tap | grep -E '^(not )?ok'"),
  op("SEND", "`total()` takes the coupon off the **shipping** as well as the goods.") +
    op(
      "EDIT (src/cart.js) <16,17> <!-- discount the goods, then add shipping -->",
      "  return goods - discount(goods, coupon) + shippingFor(goods);",
    ),
];

const home = mkdtempSync(join(tmpdir(), "fenceline-screenshot-"));
const root = join(home, "shop");
cpSync(here("../examples/shop"), root, { recursive: true });
const { engine, url, close } = await stage({ home, root, model: scriptedModel(script, { contextWindow: 200_000 }) });
const browser = await launchChromium();
try {
  await engine.workspace({ root, name: "cart-coupons" });
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, deviceScaleFactor: 1.5 });
  await page.goto(`${url}#token=${TOKEN}`);
  await page.getByLabel("Message").fill("Make the failing cart test pass.");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Accept" }).click();
  for (const text of ["Change this file?", "Needs you", "as well as the goods"]) await page.getByText(text).waitFor();
  await page.mouse.move(0, 0);
  await page.keyboard.press("Escape");
  await page.evaluate(() => document.activeElement.blur());
  await page.screenshot({ path: here("../docs/images/console.png") });
} finally {
  await browser.close();
  await close();
  rmSync(home, { recursive: true, force: true });
}
