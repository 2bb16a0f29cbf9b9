import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import { encode } from "../../core/text/encoding.ts";
import { bytesUnder, storeFault, type Unstorage } from "../files/unstorage.ts";
import type { Bytes } from "../net/fetch.ts";
import { sha256 } from "../system/sha256.ts";
import { unreachable } from "./problems.ts";

/** Where large blobs go instead of the database. */
export interface BlobStore {
  put(key: string, packed: Bytes): Promise<Result<void>>;
  /** Null if it is not there. */
  get(key: string): Promise<Result<Bytes | null>>;
  delete(key: string): Promise<Result<void>>;
}

const CHECK_IT = "Check the `blobs` driver's settings and connection.";

export function blobStore(store: Unstorage): BlobStore {
  /** An item is named by a hash of its key, which no driver rewrites, refuses or mistakes for another. */
  async function withItem<T>(key: string, action: (item: string) => Promise<Result<T>>): Promise<Result<T>> {
    try {
      return await action(await sha256(encode(key)));
    } catch (error) {
      return unreachable(`The blob store failed with ${storeFault(error)}.`, CHECK_IT);
    }
  }

  return {
    put: (key, packed) =>
      withItem(key, async (item) => {
        await store.setItemRaw(item, packed);
        // A read-only driver ignores a write without saying so.
        if (await store.hasItem(item)) return done;
        return fail(403, "blobs-unwritable", "The blob store did not keep what it was given.", { recovery: CHECK_IT });
      }),
    get: (key) => withItem(key, async (item) => ok(await bytesUnder(store, item))),
    delete: (key) => withItem(key, (item) => store.removeItem(item).then(() => done)),
  };
}
