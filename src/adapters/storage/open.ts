import * as v from "valibot";
import { isRecord } from "../../core/contracts/json.ts";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Storage } from "../../core/ports/storage.ts";
import type { Unstorage } from "../files/unstorage.ts";
import { blobStore } from "./blob-store.ts";
import type { Database } from "./database.ts";
import type { Packing } from "./packing.ts";
import type { Server } from "./remote.ts";
import { sqlStorage } from "./sql-storage.ts";

/** Where the journal is kept, when a URL alone does not say enough. */
export interface StorageOptions extends Server {
  /** Keeps large blobs, such as the whole of a file that was deleted, out of the database. */
  blobs?: Unstorage;
}

const Options = v.strictObject({
  url: v.string(),
  authToken: v.optional(v.string()),
  timeoutMs: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 31 - 1))),
  blobs: v.optional(v.custom((store) => isRecord(store) && typeof store.setItemRaw === "function")),
});

export const isStorage = (choice: unknown): choice is Storage =>
  isRecord(choice) && typeof choice.append === "function";

/** What a runtime has to open storage with. */
export interface Driver {
  connect(server: Server): Promise<Result<Database>>;
  packing: Packing;
}

/** With no `authToken`, the token comes from `env`. */
export async function openWith(
  { connect, packing }: Driver,
  location: string | StorageOptions,
  env: Readonly<Record<string, string | undefined>>,
): Promise<Result<Storage>> {
  const options = typeof location === "string" ? { url: location } : location;
  // The library's own message quotes the value, which may be the token.
  const [issue] = v.safeParse(Options, options).issues ?? [];
  if (issue) {
    return fail(
      400,
      "invalid-database",
      `The option ${["storage", issue.path?.[0].key].filter(Boolean).join(".")} is missing, unknown or not valid.`,
      {
        recovery: "Give a URL, or { url, authToken?, timeoutMs?, blobs? } where blobs is an unstorage instance.",
      },
    );
  }
  const { blobs, authToken = env.FENCELINE_DB_TOKEN, ...server } = options;
  const store = blobs && blobStore(blobs);
  // Later on, a store that fails is waited for. So one that is set up wrongly has to be found out now.
  const probed = await store?.get("");
  if (probed && !probed.ok) return probed;
  const database = await connect({ ...server, authToken });
  return database.ok ? ok(sqlStorage(database.value, packing, store)) : database;
}
