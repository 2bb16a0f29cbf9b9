// Programs for the tests that need a second process. Each prints its result as JSON.
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { createClient } from "@libsql/client/sqlite3";
import { builtinExecutors } from "../../src/adapters/exec/index.ts";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { unwrap } from "../../src/core/contracts/result.ts";

const print = (value: unknown) => console.log(JSON.stringify(value));

async function execute(root: string, name: string, body: string, write: (text: string) => void) {
  const executor = builtinExecutors({
    ...unwrap(openDiskFiles(root)),
    env: process.env,
    envAllow: ["PATH"],
    secrets: [],
    killGraceMs: 100,
    sandbox: process.env.SANDBOX ?? "off",
    sandboxHosts: [],
    protectedPaths: process.env.PROTECTED?.split(":") ?? [],
    workerUrl: pathToFileURL("dist/calculator-worker.js"),
  }).find((each) => each.name === name);
  const call = unwrap(await executor.prepare({ body, options: {} }));
  return unwrap(await call.start({ write: (_, text) => write(text), signal: new AbortController().signal }));
}

const programs: Record<string, (...args: string[]) => Promise<void>> = {
  async lock(path, ms) {
    const transaction = await createClient({ url: `file:${path}` }).transaction("write");
    print("locked");
    await sleep(Number(ms));
    await transaction.commit();
  },

  async sqlAndWait(path, sql) {
    const client = createClient({ url: `file:${path}` });
    await client.executeMultiple(sql);
    print("done");
    await sleep(60_000);
    client.close();
  },

  async open(path) {
    print(await openLibsql(path));
  },

  async appendAndWait(path) {
    const storage = unwrap(await openLibsql(path));
    print(await storage.append({ id: "a", appends: [{ stream: "s", position: 0, record: '"kept"' }] }));
    await sleep(60_000);
    await storage.close();
  },

  /** Competes with other processes to add ten records to one stream. */
  async compete(path, name, startAt) {
    await sleep(Math.max(0, Number(startAt) - Date.now()));
    const storage = unwrap(await openLibsql(path));
    for (let added = 0; added < 10; ) {
      const position = unwrap(await storage.read("s", 0)).length;
      const id = `${name}${added}`;
      const result = await storage.append({ id, appends: [{ stream: "s", position, record: `"${id}"` }] });
      if (result.ok || result.problem.status !== 409) unwrap(result);
      if (result.ok) added++;
    }
    await storage.close();
    print("done");
  },

  async write(root, path, size, replace) {
    const expected = replace ? readFileSync(`${root}/${path}`) : null;
    print(await unwrap(openDiskFiles(root)).files.write({ path, expected, content: new Uint8Array(Number(size)) }));
  },

  /** Leaves as soon as the command has printed, or with `wait`, when nothing is left to do. */
  async shell(source, wait) {
    let output = "";
    const run = await execute(process.cwd(), "sh", source, (text) => {
      output += text;
      if (wait) return;
      print(output);
      process.exit(0);
    });
    await run.ended;
    print(output);
  },

  /** Notes the run's remains in its root, and waits to be killed once it has printed. */
  async executeAndWait(root, name, body) {
    const run = await execute(root, name, body, print);
    writeFileSync(`${root}/remains`, run.remains);
    await sleep(60_000);
  },
};

const [name, ...args] = process.argv.slice(2);
await programs[name](...args);
