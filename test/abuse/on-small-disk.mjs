// Runs in a mount namespace of its own: node on-small-disk.mjs SCENE FOLDER. It prints what it saw, as JSON.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { createEngine } from "fenceline";
import { scriptedModel } from "fenceline/testing";

const [scene, home] = process.argv.slice(2);
const disk = join(home, "disk");
mkdirSync(disk);
execFileSync("mount", ["-t", "tmpfs", "-o", "size=4m", "small", disk]);

const filler = join(disk, "filler");
function fill() {
  const { bavail, bsize } = statfsSync(disk);
  writeFileSync(filler, Buffer.alloc(bavail * bsize));
}
const free = () => rmSync(filler);
const remount = (mode) => () => execFileSync("mount", ["--options-mode=ignore", "-o", `remount,${mode}`, disk]);

const [root, storage] = scene.includes("database")
  ? [join(home, "project"), join(disk, "journal.db")]
  : [join(disk, "project"), join(home, "journal.db")];
const [spoil, mend] = scene.includes("read-only") ? [remount("ro"), remount("rw")] : [fill, free];
mkdirSync(root);
writeFileSync(join(root, "a.txt"), "one\n");
execFileSync("sh", ["-c", "git init -q && git add -A"], { cwd: root });

const append = (line) => `\`\`\`EDIT (a.txt) <-1>\n${line}\n\`\`\`\n`;
let replies = [];
const model = scriptedModel(() => replies.shift()?.() ?? "```KILL\ndone\n```");
const open = (at = storage) => createEngine({ storage: at, model, env: { PATH: process.env.PATH, HOME: home } });
const run = (workspace, reply) => {
  replies = [reply];
  return workspace.run("Add a line.", { proposals: "accept" }).result;
};
const text = () => readFileSync(join(root, "a.txt"), "utf8");

let engine = await open();
let workspace = await engine.workspace({ root, name: "w" });
await run(workspace, () => append("two"));
const committed = await workspace.log();

const failed = await run(workspace, () => {
  spoil();
  return append("lost");
});
const { problem } = failed.problem ? failed : (await workspace.log()).findLast((row) => row.op === "EDIT");
const during = { problem, text: text(), files: readdirSync(root).sort() };

mend();
workspace = await engine.workspace({ name: "w" });
const { status } = await run(workspace, () => append("three"));
await engine.close();

engine = await open();
const kept = (await (await engine.workspace({ name: "w" })).log()).slice(0, committed.length);
await engine.close();

const copy = join(disk, "copy.db");
copyFileSync(storage, copy);
spoil();
const opening = await open(copy).catch((error) => error);
console.log(JSON.stringify({ during, after: { status, text: text() }, committed, kept, opening: opening.problem }));
