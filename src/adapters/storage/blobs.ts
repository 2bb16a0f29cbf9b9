import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Storage } from "../../core/ports/storage.ts";
import type { BlobStore } from "./blob-store.ts";
import { bodiesIn, dropPieces } from "./bodies.ts";
import type { Database } from "./database.ts";
import type { Packing } from "./packing.ts";
import { blobMissing } from "./problems.ts";

/** Packed, a larger blob goes to the blob store if there is one. */
const LARGE_BYTES = 64 << 10;

/** The `body` of such a blob. Its row stays, so that an instance with no store, or another one, can say what is wrong. */
const IN_STORE = "store";

const ownerOf = (key: string): string => `blob ${key}`;

const notInStore = (key: string): Result<never> =>
  fail(
    404,
    "blob-elsewhere",
    `${JSON.stringify(key)} was put in a blob store, and this engine does not find it there.`,
    {
      recovery: "Give every engine on this database the same `blobs`.",
    },
  );

export function blobsIn(
  database: Database,
  packing: Packing,
  store: BlobStore | undefined,
): Pick<Storage, "putBlob" | "getBlob" | "deleteBlob"> {
  const { stow, restore } = bodiesIn(database, packing);

  return {
    async putBlob(key, bytes) {
      const packed = await packing.pack(bytes);
      const put = packed.length > LARGE_BYTES ? await store?.put(key, packed) : undefined;
      if (put && !put.ok) return put;
      const body = put ? ok(IN_STORE) : await stow(ownerOf(key), packed);
      if (!body.ok) return body;
      const sql = "INSERT OR REPLACE INTO blobs VALUES (?, ?)";
      const written = await database.write([{ sql, args: [key, body.value] }]);
      return written.ok ? done : written;
    },
    async getBlob(key) {
      const read = await database.read([{ sql: "SELECT body FROM blobs WHERE key = ?", args: [key] }]);
      if (!read.ok) return read;
      const column = read.value[0]?.rows[0]?.[0];
      if (column === undefined) return blobMissing(key);
      const body = column === IN_STORE ? await store?.get(key) : ok(column);
      if (body && !body.ok) return body;
      if (!body?.value) return notInStore(key);
      const bytes = await restore(ownerOf(key), body.value);
      // A copy, since what was unpacked may be a view of a shared buffer.
      return bytes.ok ? ok(new Uint8Array(bytes.value)) : bytes;
    },
    async deleteBlob(key) {
      const removed = (await store?.delete(key)) ?? done;
      if (!removed.ok) return removed;
      const row = { sql: "DELETE FROM blobs WHERE key = ?", args: [key] };
      const written = await database.write([row, dropPieces(ownerOf(key))]);
      return written.ok ? done : written;
    },
  };
}
