// Rewrites the table in docs/settings.md from the declarations in the source.
//   node scripts/settings-table.mjs
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { SETTINGS } from "../dist/core.js";

const PAGE = fileURLToPath(new URL("../docs/settings.md", import.meta.url));

const shown = (value) => (value === undefined ? "" : `\`${JSON.stringify(value).replaceAll('","', '", "')}\``);
const classOf = ({ class: kind, merge, range }) =>
  [kind !== "operational" && kind, merge !== "replace" && merge, range?.join(" to ")].filter(Boolean).join(", ");
const rows = Object.entries(SETTINGS).map(
  ([name, declared]) => `| \`${name}\` | ${shown(declared.default)} | ${declared.about} | ${classOf(declared)} |`,
);

export const table = `| Setting | Default | What it is | As a limit |\n| --- | --- | --- | --- |\n${rows.join("\n")}\n`;

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(/^\| Setting \|.*/ms, () => table),
  );
}
