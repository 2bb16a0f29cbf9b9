import { createHash, randomInt } from "node:crypto";
import type { System } from "../../core/ports/system.ts";
import { systemOn } from "./portable.ts";

export const system: System = systemOn({
  randomInt,
  hasher() {
    const hash = createHash("sha256");
    return { update: (content) => hash.update(content), hex: () => hash.digest("hex") };
  },
});
