// Bundling declarations loses the `type` of an `export type`. A class or a schema would then pass for a value that can be
// imported, and fail only at run time. This puts it back on every name that an entry point's JavaScript does not export.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const entries = readdirSync("dist").flatMap((name) => /^(.+)\.d\.ts$/.exec(name)?.[1] ?? []);
for (const entry of entries.filter((name) => existsSync(`dist/${name}.js`))) {
  const values = await import(`../dist/${entry}.js`);
  const mark = (item) => (item.startsWith("type ") || item.split(" ").at(-1) in values ? item : `type ${item}`);
  const path = `dist/${entry}.d.ts`;
  const text = readFileSync(path, "utf8");
  writeFileSync(
    path,
    text.replace(/(?<=^export \{ ).+?(?= \})/gm, (list) => list.split(", ").map(mark).join(", ")),
  );
}
