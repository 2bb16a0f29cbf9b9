import { unwrap } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { streamNames } from "../journal/stream.ts";
import type { WorkspaceState } from "../state/workspace.ts";
import { CLIENT } from "../workers/session.ts";
import type { Handle } from "../workspace/handle.ts";
import { ABANDONED } from "../workspace/program.ts";

/** The handles that are waiting for a lease to run out. */
const watching = new WeakSet<Handle>();

function endProgram({ session }: Handle): Promise<void> {
  return session.holding(async () => {
    const client = await session.worker(CLIENT);
    // Under the lease, a program that is not running here is running nowhere.
    if (client.state.loop && !client.isRunning) await client.drive(client.state.loop, undefined, ABANDONED);
  });
}

/** A holder that lets its lease run out is dead. */
async function endOnceLapsed(
  handle: Handle,
  { holder, expiresAt }: { holder: string; expiresAt: number },
): Promise<void> {
  const { storage, system, patience } = handle.services;
  await waitFor(undefined, expiresAt - system.now(), system, patience.signal);
  if (patience.signal.aborted) return;
  const lease = unwrap(await storage.lease(streamNames.workspace(handle.id)));
  if (lease?.holder !== holder || lease.expiresAt === expiresAt) await endProgram(handle);
}

/**
 * Nobody resumes a client's program, so opening the workspace ends one whose process died, and stops its commands.
 * Opening never waits for a lease, and does not fail over this: the next to open it tries again.
 */
export async function endAbandonedProgram(handle: Handle, { live, checkout }: WorkspaceState): Promise<void> {
  const { storage, system, root } = handle.services;
  if (!live.has(CLIENT) || checkout !== root.identity || watching.has(handle)) return;
  const lease = handle.holdsLease ? undefined : await storage.lease(streamNames.workspace(handle.id));
  if (lease && !lease.ok) return;
  if (!lease?.value || lease.value.expiresAt <= system.now()) return endProgram(handle).catch(() => undefined);
  watching.add(handle);
  void endOnceLapsed(handle, lease.value)
    .catch(() => undefined)
    .finally(() => watching.delete(handle));
}
