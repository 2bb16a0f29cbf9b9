// With SCREENSHOTS=folder, this also saves a picture of every screen in every look.
import { join } from "node:path";
import axe from "axe-core";

export const LOOKS = [
  ["wide", "light"],
  ["wide", "dark"],
  ["narrow", "light"],
  ["narrow", "dark"],
];
export const SIZES = { wide: { width: 1200, height: 800 }, narrow: { width: 360, height: 740 } };

const overflowing = () =>
  [document.documentElement, ...document.querySelectorAll(".scroller, .header")]
    .filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth)
    .map(({ className }) => `${className} scrolls sideways`);

/** `check` adds to `faults` whatever axe finds on the present screen, and whatever does not fit it. */
export async function inspector(page) {
  await page.evaluate(axe.source);

  const faults = [];
  async function check(screen: string, looks = LOOKS) {
    for (const [size, colorScheme] of looks) {
      await page.setViewportSize(SIZES[size]);
      await page.emulateMedia({ colorScheme });
      await page.evaluate(() => document.querySelector(":focus")?.scrollIntoView({ block: "nearest" }));
      const { violations } = await page.evaluate("axe.run()");
      const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ target }) => target).join(" | ")}`);
      const name = `${screen}-${size}-${colorScheme}`;
      faults.push(...[...found, ...(await page.evaluate(overflowing))].map((fault) => `${name} ${fault}`));
      if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
    }
    await page.setViewportSize(SIZES.wide);
  }

  return { check, faults };
}
