import type { Job } from "../contracts/pace.ts";
import type { System } from "../ports/system.ts";

const STEP_BYTES = 256 * 1024;

/** `system.digest` for content that may be large. Null stands for an absent file. */
export function* digesting(bytes: Uint8Array | null | undefined, system: Pick<System, "hasher">): Job<string | null> {
  if (!bytes) return null;
  const hasher = system.hasher();
  for (let from = 0; from < bytes.length; from += STEP_BYTES) {
    if (from > 0) yield;
    hasher.update(bytes.subarray(from, from + STEP_BYTES));
  }
  return hasher.hex();
}
