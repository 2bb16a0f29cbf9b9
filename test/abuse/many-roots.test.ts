import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";

const FIND = "```EDIT (b.txt)\nneedle\n```\n```FIND (*) ~needle\n```";

const dist = (name: string) => JSON.stringify(new URL(`../../dist/${name}.js`, import.meta.url));

const onNode = (script: string) =>
  JSON.parse(execFileSync("node", ["--expose-gc", "--input-type=module", "-e", script], { encoding: "utf8" }));

test("the files of workspaces that were removed do not stay in memory", () => {
  const kept = onNode(`
    const { createEngine, unstorageFiles } = await import(${dist("node")});
    const { createStorage } = await import("unstorage");
    const engine = await createEngine({ storage: ":memory:" });
    const given = [];
    async function use(name) {
      const files = unstorageFiles(createStorage());
      given.push(new WeakRef(files));
      const workspace = await engine.workspace({ name, files });
      if (given.length <= 3) await workspace.do(${JSON.stringify(FIND)});
      await engine.remove(name);
    }
    const collect = () => new Promise((resolve) => setTimeout(resolve)).then(() => gc());
    for (let count = 0; count < 20; count++) await use("w" + count);
    await collect();
    await engine.workspace();
    // Closing a search takes a word with its thread.
    for (let polls = 0; polls < 100 && given.filter((held) => held.deref()).length > 2; polls++)
      await new Promise((resolve) => setTimeout(resolve, 50)).then(collect);
    console.log(given.filter((held) => held.deref()).length);
    await engine.close();`);
  expect(kept).toBeLessThan(3);
});

test("only the four roots that were searched last keep a thread for their index", () => {
  const roots = Array.from({ length: 6 }, () => scratch({ "a.txt": "needle\n" }));
  const seen = onNode(`
    const { createEngine } = await import(${dist("node")});
    const [roots, home, find] = ${JSON.stringify([roots, scratch(), "```FIND (*) ~needle\n```"])};
    const threads = [];
    process.on("worker", (thread) => threads.push(thread));
    const settings = { git: false, include: ["*"] };
    const engine = await createEngine({ storage: home + "/journal.db", env: { HOME: home }, settings });
    const statuses = [];
    for (const root of [...roots, roots[0]])
      statuses.push((await (await engine.workspace({ root })).do(find))[0].status);
    const live = () => threads.filter(({ threadId }) => threadId !== -1).length;
    for (let polls = 0; live() > 4 && polls < 1000; polls++) await new Promise((resolve) => setTimeout(resolve, 10));
    console.log(JSON.stringify({ statuses, live: live() }));
    await engine.close();`);
  expect(seen).toEqual({ statuses: Array(7).fill(200), live: 4 });
});
