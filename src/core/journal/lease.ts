import { fail, ok, type Problem, problem, type Result, unwrap } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";

const POLL_MS = 100;
const RENEWALS = 3;

export interface LeasePorts {
  storage: Storage;
  system: System;
  leaseMs: number;
}

/** Whether a live process holds a lease. A live holder renews it, so a dead one's is known by running out. */
export async function isHeld(name: string, { storage, system, leaseMs }: LeasePorts): Promise<boolean> {
  const first = unwrap(await storage.lease(name));
  // Counted in polls, so that a clock set back cannot make the wait endless.
  for (let lease = first, polls = 0; lease && lease.expiresAt > system.now(); polls++) {
    if (lease.expiresAt !== first?.expiresAt || polls * POLL_MS > 2 * Math.max(leaseMs, 10_000)) return true;
    await waitFor(undefined, Math.min(POLL_MS, lease.expiresAt - system.now()), system);
    lease = unwrap(await storage.lease(name));
  }
  return false;
}

/** Takes a lease and keeps it renewed. Gives the function that lets it go. */
export async function takeLease(
  { name, holder }: { name: string; holder: string },
  ports: LeasePorts,
  onLost: (cause: Problem) => void,
): Promise<Result<() => Promise<void>>> {
  const { storage, system, leaseMs } = ports;
  const acquire = () => storage.acquire({ name, holder, expiresAt: system.now() + leaseMs }, system.now());
  for (;;) {
    const lease = await acquire();
    if (!lease.ok) return lease;
    if (lease.value.holder === holder) break;
    if (await isHeld(name, ports)) {
      return fail(409, "busy", `Another process is working on ${name}.`, {
        recovery: "Wait for it to finish, or stop it.",
        retryable: true,
      });
    }
  }

  let renewal: Promise<void> | undefined;
  const renew = async (): Promise<void> => {
    const lease = await acquire();
    if (lease.ok && lease.value.holder !== holder)
      onLost(problem(409, "lease-lost", `Another process has taken over ${name}.`));
    else cancel = schedule();
  };
  const schedule = (): (() => void) =>
    system.after(leaseMs / RENEWALS, () => {
      renewal = renew();
    });
  let cancel = schedule();
  return ok(async () => {
    cancel();
    await renewal;
    cancel();
    await storage.release(name, holder);
  });
}
