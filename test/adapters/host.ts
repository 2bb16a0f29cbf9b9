// Programs for the tests that need a second process. Each prints its result as JSON.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "@libsql/client/sqlite3";
import { systemShell } from "../../src/adapters/exec/shell.ts";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { unwrap } from "../../src/core/contracts/result.ts";

const print = (value: unknown) => console.log(JSON.stringify(value));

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
    const running = await systemShell({ root: process.cwd(), env: process.env, secrets: [] }).start({
      program: { source },
      cwd: "",
      envAllow: ["PATH"],
      env: {},
      killGraceMs: 100,
      onOutput(_, text) {
        output += text;
        if (wait) return;
        print(output);
        process.exit(0);
      },
    });
    await unwrap(running).exitCode;
    print(output);
  },
};

const [name, ...args] = process.argv.slice(2);
await programs[name](...args);
