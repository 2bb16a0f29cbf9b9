// Writes the licences of the packages that the build copied into dist/, since they are not installed beside it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

// The bundler heads each module with its path. Those inside the console's script are listed in `//!` comments.
const BUNDLED = /^\/\/!? (\S*node_modules\/((?:@[^/]+\/)?[^/]+))\//gm;

const code = readdirSync("dist").flatMap((name) =>
  name.endsWith(".js") ? [readFileSync(`dist/${name}`, "utf8")] : [],
);
const folders = new Map([...code.join("\n").matchAll(BUNDLED)].map(([, folder, name]) => [name, folder]));
const notices = [...folders].sort().map(([name, folder]) => {
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} is bundled, and has no licence file.`);
  return `# ${name}\n\n${readFileSync(`${folder}/${licence}`, "utf8").trim()}\n`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join("\n"));
