import { createCipheriv } from "node:crypto";
import { join } from "node:path";
import { createClient } from "@libsql/client/web";
import { onTestFinished } from "vitest";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { serveHrana } from "../support/hrana-server.ts";
import { scratch } from "../support/scratch.ts";

export const TOKEN = "canary-token";

/** A database server that is stopped when the test ends. `storage` is the engine's option for it. */
export async function hranaServer({ scheme = "http" } = {}) {
  const path = join(scratch(), "served.db");
  const server = await serveHrana(path, TOKEN);
  onTestFinished(server.stop);
  return Object.assign(server, { path, storage: { url: `${scheme}://127.0.0.1:${server.port}`, authToken: TOKEN } });
}

export const isCommit = (sql: string) => sql.includes("INSERT INTO records");

/** Bytes that do not compress, and are the same every time. */
export const noise = (length: number, seed = 0) =>
  createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(length));

/** Storage on the server at FENCELINE_TEST_DB_URL, with nothing in it. A database that has been put to use is refused. */
export async function emptiedRealServer() {
  const options = { url: process.env.FENCELINE_TEST_DB_URL as string, authToken: process.env.FENCELINE_TEST_DB_TOKEN };
  const storage = unwrap(await openLibsql(options));
  if (unwrap(await storage.list("workspace/")).length > 0) throw new Error("This database holds workspaces.");
  const client = createClient(options);
  const emptying = ["records", "streams", "blobs", "pieces", "leases"].map((table) => `DELETE FROM ${table}`);
  await client.batch(emptying, "write").finally(() => client.close());
  return storage;
}
