import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { System } from "../../core/ports/system.ts";
import { encode } from "../../core/text/encoding.ts";
import { systemOn } from "../system/portable.ts";

export const edgeSystem: System = systemOn({
  randomInt: (limit) => (crypto.getRandomValues(new Uint32Array(1))[0] ?? 0) % limit,
  // The platform's own hash is asynchronous.
  hasher() {
    const hash = sha256.create();
    return {
      update: (content) => hash.update(typeof content === "string" ? encode(content) : content),
      hex: () => bytesToHex(hash.digest()),
    };
  },
});
