import { waitFor } from "../contracts/waiting.ts";
import type { System } from "../ports/system.ts";

const STRETCH_MS = 25;

/** For a long job whose steps never really wait. Called between them, it lets other workers and the lease's timer run. */
export function pacer(system: System): () => Promise<void> {
  let rested = system.now();
  return async () => {
    if (system.now() - rested < STRETCH_MS) return;
    await waitFor(undefined, 0, system);
    rested = system.now();
  };
}
