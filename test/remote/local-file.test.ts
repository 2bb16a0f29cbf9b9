import { readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "@libsql/client/sqlite3";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, test } from "vitest";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { user } from "../support/cli.ts";
import { answer, converse, op, project } from "../support/harness.ts";
import { checkout, scratch } from "../support/scratch.ts";
import { noise } from "./support.ts";

const EDIT = op("EDIT (a.txt) <-1>", "added") + answer();

/** Takes the write lock on another connection, and gives what lets it go. */
async function lock(path: string) {
  const client = createClient({ url: `file:${path}`, concurrency: 1 });
  onTestFinished(() => client.close());
  const transaction = await client.transaction("write");
  return () => transaction.rollback();
}

test("a run waits out a write lock that is taken in the middle of it", async () => {
  const storage = join(scratch(), "agent.db");
  const locking = async () => {
    setTimeout(await lock(storage), 200);
    return EDIT;
  };
  const { result, read } = await converse({ "a.txt": "a\n" }, [locking], { storage });
  expect([result.status, read("a.txt")]).toEqual([200, "a\nadded\n"]);
});

test("a lock that outlasts the wait stops a run before its effect, and what follows is really stored", async () => {
  const path = join(scratch(), "agent.db");
  let unlock = async () => {};
  const locking = async () => {
    unlock = await lock(path);
    return EDIT;
  };
  const { result, workspace, read } = await converse({ "a.txt": "a\n" }, [locking, EDIT], {
    storage: unwrap(await openLibsql(path, { busyTimeoutMs: 30 })),
    settings: { leaseMs: 300 },
  });
  expect([result.problem?.detail, read("a.txt")]).toEqual([expect.stringContaining(`${path} locked`), "a\n"]);

  await unlock();
  expect([(await workspace.resume().result).status, read("a.txt")]).toEqual([200, "a\nadded\n"]);
  const witness = await (await project({}, { storage: path })).engine.workspace({ name: workspace.name });
  expect((await witness.loops()).map(({ content }) => content)).toEqual(["done"]);
});

test("a database cut in half is named in one line, and kept", async () => {
  const { fenceline, home } = user(checkout());
  const db = join(home, "agent.db");
  await fenceline(["do", "--db", db], { input: op("EDIT (a.txt)", noise(30_000).toString("base64")) });
  truncateSync(db, statSync(db).size >> 1);
  const before = readFileSync(db);
  const { code, stderr } = await fenceline(["do", "--db", db], { input: op("READ (a.txt)") });
  expect([code, stderr.trimEnd().split("\n")]).toEqual([1, [expect.stringContaining(`${db} is cut short`)]]);
  expect(readFileSync(db).equals(before)).toBe(true);
});

test("a reply and a command's output, each 100 KB in 20,000 pieces, take well under 2 MB, which pruning frees", async () => {
  const storage = join(scratch(), "agent.db");
  const text = noise(75_000).toString("base64");
  const script = scriptedModel([
    op("sh", 'while read -r piece; do printf %s "$piece"; done < pieces') + op("WAIT"),
    answer(text),
  ]);
  const inPieces = (piece: string) => piece.match(/.{1,5}/gs) ?? [];
  const model: typeof script = {
    ...script,
    generate: (request) =>
      script.generate({
        ...request,
        onDelta: (kind, all) => inPieces(all).forEach((one) => void request.onDelta(kind, one)),
      }),
  };
  const { engine, workspace } = await project({ pieces: `${inPieces(text).join("\n")}\n` }, { storage, model });
  const { content } = await workspace.run("Go", { proposals: "accept" }).result;
  expect(content === text).toBe(true);
  expect(script.packets[1].user).toContain(text.slice(0, 100));
  expect(statSync(storage).size + statSync(`${storage}-wal`).size).toBeLessThan(2_000_000);

  await engine.prune({ olderThanMs: 0 });
  const client = createClient({ url: `file:${storage}` });
  const { rows } = await client.execute("SELECT total(length(body)) FROM records").finally(() => client.close());
  expect(rows[0][0]).toBeLessThan(1000);
});
