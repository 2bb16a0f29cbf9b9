import type { InStatement, Value } from "@libsql/client/web";
import { ok, type Result } from "../../core/contracts/result.ts";
import { type Bytes, Chunks } from "../net/fetch.ts";
import { sha256 } from "../system/sha256.ts";
import type { Database } from "./database.ts";
import type { Packing } from "./packing.ts";
import { damaged } from "./problems.ts";

/** No row holds more, so that a server's limits on a row, an answer and a transaction's time are never near. */
const PIECE_BYTES = 1 << 20;

/** A `body` column: packed bytes, or text that says where they are. */
export type Body = Bytes | string;

/**
 * Turns content into a `body` and back. What is too large for a row is stored in pieces first, a transaction each, and
 * counts only once a row names it. Pieces that no row came to name go when their `owner` does.
 */
export interface Bodies {
  stow(owner: string, packed: Bytes): Promise<Result<Body>>;
  /** A 422 if the content is damaged. */
  restore(owner: string, body: Value | Bytes | undefined): Promise<Result<Uint8Array>>;
}

export const dropPieces = (owner: string): InStatement => ({
  sql: "DELETE FROM pieces WHERE owner = ?",
  args: [owner],
});

export function bodiesIn(database: Database, { unpack }: Packing): Bodies {
  async function gather(owner: string, reference: string): Promise<Result<Bytes>> {
    const [digest = "", count] = reference.split(" ");
    const pieces: Bytes[] = [];
    while (pieces.length < Number(count)) {
      const sql = "SELECT body FROM pieces WHERE owner = ? AND digest = ? AND number = ?";
      const read = await database.read([{ sql, args: [owner, digest, BigInt(pieces.length)] }]);
      if (!read.ok) return read;
      const piece = read.value[0]?.rows[0]?.[0];
      if (!piece) return damaged(database.path);
      pieces.push(new Uint8Array(piece as ArrayBuffer));
    }
    return ok(new Chunks(pieces).join());
  }

  return {
    async stow(owner, packed) {
      if (packed.length <= PIECE_BYTES) return ok(packed);
      // Under their digest, pieces can be sent again, or by two writers at once.
      const [digest, count] = [await sha256(packed), Math.ceil(packed.length / PIECE_BYTES)];
      for (let number = 0; number < count; number++) {
        const args = [owner, digest, BigInt(number), packed.slice(number * PIECE_BYTES, (number + 1) * PIECE_BYTES)];
        const written = await database.write([{ sql: "INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?)", args }]);
        if (!written.ok) return written;
      }
      return ok(`${digest} ${count}`);
    },
    async restore(owner, body) {
      const packed = typeof body === "string" ? await gather(owner, body) : ok(new Uint8Array(body as ArrayBuffer));
      try {
        return packed.ok ? ok(await unpack(packed.value)) : packed;
      } catch {
        return damaged(database.path);
      }
    },
  };
}
