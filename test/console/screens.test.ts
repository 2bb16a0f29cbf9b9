import { expect, test } from "vitest";
import { gate } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { inspector, LOOKS, SIZES } from "./looks.ts";
import { halting, priced, server, TOKEN, tab } from "./support.ts";

const ANSWER = `## The total is fixed

A coupon now applies to **goods only**, in \`total()\`. See [the notes](https://example.com/notes).

1. Shipping is added last.
2. Nothing else changed.

| Order | Before | After |
| --- | ---: | ---: |
| Two mugs | 2610 | 2660 |

> Refunds were not checked.

\`\`\`js
return goods - discount(goods, coupon) + shippingFor(goods);
\`\`\``;

const QUESTION = {
  message: "How should the change be released?",
  requestedSchema: {
    type: "object",
    properties: {
      channel: { enum: ["stable", "beta"] },
      share: { type: "number", title: "Share of users", description: "In percent" },
      note: { type: "string" },
    },
    required: ["channel"],
  },
};

test("every screen passes axe and fits, wide and narrow, light and dark", { timeout: 240_000 }, async () => {
  const held = gate();
  const script = [
    priced(
      op("FIND (**) /total/ <!-- where it is summed -->") + op("READ (src/cart.js)") + op("READ (gone.js)"),
      "0.012",
    ),
    priced(
      op(
        "EDIT (src/cart.js) <3> <!-- discount the goods alone -->",
        "  return goods - discount(goods, coupon) + shippingFor(goods);",
      ),
      "0.004",
    ),
    priced(
      op("sh <!-- run the tests -->", "echo '3 passed'; echo 'one was slow' >&2 # \u202e\u200b") + op("WAIT"),
      "0.006",
    ),
    priced(op("FOLD (log:///1/2)") + op("question", JSON.stringify(QUESTION)) + op("WAIT"), "0.005"),
    priced(op("WORK (worker://auditor)", "Check the other callers.") + op("WAIT"), "0.007"),
    priced(answer("There are **no** other callers."), "0.002"),
    priced(answer(ANSWER), "0.009"),
  ];
  const cart =
    "export function total(items, coupon) {\n  const goods = subtotal(items);\n  return discount(goods + shippingFor(goods), coupon);\n}\n";
  const { url } = await server(halting(script, held.opened), { tree: { "src/cart.js": cart } });
  const { page, button, sees, say, open, request } = await tab(url);
  const { check, faults } = await inspector(page);

  await page.getByLabel("Token").fill("wrong");
  await button("Sign in").click();
  await sees("did not take");
  await check("sign-in");
  await page.getByLabel("Token").fill(TOKEN);
  await button("Sign in").click();
  await sees("What should it work on?");
  await check("empty");
  await button("New workspace").click();
  await page.getByLabel("Name").fill("coupons");
  await check("new-workspace");
  await button("Create").click();
  await page.getByRole("heading", { name: "coupons / main" }).waitFor();

  await say("A coupon should take nothing off the shipping. Fix it.");
  await sees("the place to start");
  await check("streaming");
  held.open();
  await sees("Change this file?");
  await check("diff");
  await button("Amend…").click();
  await request.getByRole("textbox").pressSequentially("// Checked.");
  await check("amend");
  await button("Accept with my changes").click();
  await sees("Run this?");
  await button("Reject…").click();
  await check("command");
  await button("Back").click();
  await button("Accept").click();
  await request.getByLabel("beta").check();
  await check("question");
  await button("Answer").click();
  await sees(/^Done/);
  await check("answer");
  await page.locator("summary", { hasText: "READ" }).first().click();
  await page.locator("summary", { hasText: "where it is summed" }).click();
  await page.locator(".scroller").evaluate((view) => view.scrollTo(0, 0));
  await check("operations");

  await open("Context");
  await page.locator("summary", { hasText: "1/3/1/EDIT" }).click();
  await check("context");
  await open("Usage");
  await sees("Cost by turn");
  await check("usage");
  await open("Conversation");
  await open("auditor");
  await sees("takes no prompts");
  await check("worker");
  await page.setViewportSize(SIZES.narrow);
  await button("Workspaces").click();
  await check("menu", LOOKS.slice(2));
  expect(faults).toEqual([]);
});
