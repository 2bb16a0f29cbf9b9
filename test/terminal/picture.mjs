// A terminal's screen as a PNG, drawn by Chromium.
import { chromium } from "playwright-core";

const COLOURS = ["#1b1d23", "#f0817f", "#92d08a", "#e8c572", "#7fb0f5", "#cf9bec", "#6fcbd6", "#dcdfe6"];
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];

function cellHtml(cell, hasCursor) {
  const style = [
    `width:${cell.getWidth()}ch`,
    cell.isFgPalette() && `color:${COLOURS[cell.getFgColor() % 8]}`,
    cell.isBold() && "font-weight:bold",
    cell.isDim() && "opacity:.6",
    cell.isItalic() && "font-style:italic",
    cell.isUnderline() && "text-decoration:underline",
    hasCursor && `box-shadow:inset 2px 0 ${COLOURS[7]}`,
  ];
  const text = [...(cell.getChars() || " ")].map((char) => `&#${char.codePointAt(0)};`).join("");
  return `<span style="${style.filter(Boolean).join(";")}">${text}</span>`;
}

/** The scrollback and the screen of an xterm.js terminal, from row `first` to the last that is in use. */
export function screenHtml({ buffer: { active }, cols }, first = 0) {
  const cursorRow = active.baseY + active.cursorY;
  let end = active.length;
  while (end - 1 > cursorRow && !active.getLine(end - 1).translateToString(true)) end--;
  const rows = Array.from({ length: end - first }, (_, index) =>
    Array.from({ length: cols }, (_, column) =>
      cellHtml(active.getLine(first + index).getCell(column), first + index === cursorRow && column === active.cursorX),
    ).join(""),
  );
  return `<pre>${rows.join("\n")}</pre>`;
}

/** Screens side by side. */
export async function savePicture(screens, path, scale = 2) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: QUIET });
  try {
    const page = await browser.newPage({ deviceScaleFactor: scale });
    await page.setContent(`<style>
      main { display: inline-flex; align-items: start; gap: 8px }
      pre { margin: 0; padding: 18px; border-radius: 8px; background: ${COLOURS[0]}; color: ${COLOURS[7]};
            font: 15px/19px "DejaVu Sans Mono", monospace }
      span { display: inline-block; height: 19px; vertical-align: top }
    </style><main>${screens.join("")}</main>`);
    await page.locator("main").screenshot({ path, omitBackground: true });
  } finally {
    await browser.close();
  }
}
