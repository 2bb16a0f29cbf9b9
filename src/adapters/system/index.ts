import { createHash, randomInt } from "node:crypto";
import type { System } from "../../core/ports/system.ts";
import { systemOn } from "./portable.ts";

export const system: System = systemOn({
  randomInt,
  digest: (content) => createHash("sha256").update(content).digest("hex"),
});
