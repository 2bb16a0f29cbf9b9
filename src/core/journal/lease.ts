import { done, fail, ok, type Problem, type Result, unwrap } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";

const POLL_MS = 100;
const RENEWALS = 3;
/** A lease runs out a little early, so that the next holder is at work by the time `leaseMs` has passed. */
const TERM = 0.9;

export interface LeasePorts {
  storage: Storage;
  system: System;
  leaseMs: number;
}

/** A holder is an id, and then the URL of its instance if it has one. */
export const holderName = (id: string, url: string | undefined): string => (url ? `${id} ${url}` : id);

export const urlOfHolder = (holder: string): string | undefined => holder.split(" ")[1];

/** The live process that holds a lease, if any. A live holder renews it, so a dead one's is known by running out. */
export async function liveHolder(name: string, { storage, system, leaseMs }: LeasePorts): Promise<string | undefined> {
  const first = unwrap(await storage.lease(name));
  // Counted in polls, so that a clock set back cannot make the wait endless.
  for (let lease = first, polls = 0; lease && lease.expiresAt > system.now(); polls++) {
    if (lease.expiresAt !== first?.expiresAt || polls * POLL_MS > 2 * Math.max(leaseMs, 10_000)) return lease.holder;
    await waitFor(undefined, Math.min(POLL_MS, lease.expiresAt - system.now()), system);
    lease = unwrap(await storage.lease(name));
  }
  return undefined;
}

export interface HeldLease {
  /** Whether its time has run out since it was last renewed, as after the process was paused. Another may then have it. */
  readonly lapsed: boolean;
  renew(): Promise<Result<void>>;
  release(): Promise<void>;
}

/** Takes a lease and keeps it renewed. */
export async function takeLease(
  { name, holder }: { name: string; holder: string },
  ports: LeasePorts,
  onLost: (cause: Problem) => void,
): Promise<Result<HeldLease>> {
  const { storage, system, leaseMs } = ports;
  let validUntil = 0;
  const acquire = async (): Promise<Result<boolean>> => {
    const expiresAt = system.now() + Math.floor(leaseMs * TERM);
    const lease = await storage.acquire({ name, holder, expiresAt }, system.now());
    if (lease.ok && lease.value.holder === holder) validUntil = expiresAt;
    return lease.ok ? ok(lease.value.holder === holder) : lease;
  };
  for (let taken = await acquire(); !(taken.ok && taken.value); taken = await acquire()) {
    if (!taken.ok) return taken;
    const other = await liveHolder(name, ports);
    const recovery = "Wait for it to finish, or stop it.";
    if (other)
      return fail(409, "busy", `Another process is working on ${name}.`, {
        recovery,
        retryable: true,
        holder: urlOfHolder(other),
      });
  }

  const lost = fail(409, "lease-lost", `Another process has taken over ${name}.`);
  const renew = async (): Promise<Result<void>> => {
    // Once it has lapsed, another may have come and gone, and taking it afresh would hide that.
    const current = system.now() < validUntil ? undefined : await storage.lease(name);
    if (current && !current.ok) return current;
    const kept = current && current.value?.holder !== holder ? ok(false) : await acquire();
    return kept.ok ? (kept.value ? done : lost) : kept;
  };
  let [renewal, released]: [Promise<void> | undefined, boolean] = [undefined, false];
  const schedule = (): (() => void) =>
    system.after(leaseMs / RENEWALS, () => {
      renewal = renew().then((renewed) => {
        if (renewed === lost) onLost(lost.problem);
        else if (!released) cancel = schedule();
      });
    });
  let cancel = schedule();
  return ok({
    get lapsed() {
      return system.now() >= validUntil;
    },
    renew,
    async release() {
      released = true;
      cancel();
      await renewal;
      await storage.release(name, holder);
    },
  });
}
