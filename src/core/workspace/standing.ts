import type { Problem } from "../contracts/result.ts";
import type { Worker } from "../workers/worker.ts";
import type { Handle } from "./handle.ts";
import { liveTree, type PendingRequest, pendingRequests } from "./requests.ts";

/** Where a conversation stands. `stopped`: this engine is not running its loop, and only `resume` is lacking. */
export type Standing =
  | { state: "idle" | "running" | "stopped" }
  | { state: "asking"; pending: PendingRequest[] }
  | { state: "parked"; reason: Problem };

export async function standingOf(worker: Worker, handle: Handle): Promise<Standing> {
  const [pending, tree] = [await pendingRequests(worker, handle), await liveTree(worker)];
  if (!worker.state.loop) return { state: "idle" };
  if (pending.length > 0) return { state: "asking", pending };
  if (worker.isRunning) return { state: "running" };
  const reason = tree.map(({ state }) => state.loop?.parked?.reason).find(Boolean);
  return reason ? { state: "parked", reason } : { state: "stopped" };
}
