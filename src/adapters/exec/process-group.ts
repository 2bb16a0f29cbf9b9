import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../system/errors.ts";

/** A process started with `detached`, and all that it starts. */
export interface ProcessGroup {
  /** Call when the leader has exited. */
  leaderExited(): void;
  /** Asks everything in it to end, forces it after `graceMs`, and resolves once it is gone. */
  stop(graceMs: number): Promise<void>;
}

const POLL_MS = 10;
const WATCH_MS = 1000;

/** A killed process stays listed until its parent collects it, which the first process of a container may never do. */
const LONGEST_DEATH_MS = 500;

/**
 * The groups in the leader's session. Programs such as `timeout` move to a group of their own, and only `/proc` shows
 * where. Later processes have higher ids, so few entries are read.
 */
function groupsOf(leader: number): Set<number> {
  const groups = new Set([leader]);
  for (const id of attempt(() => readdirSync("/proc")) ?? []) {
    if (!(Number(id) > leader)) continue;
    const stat = attempt(() => readFileSync(`/proc/${id}/stat`, "latin1")) ?? "";
    const [, , group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
    if (Number(session) === leader) groups.add(Number(group));
  }
  return groups;
}

/** Returns whether anything was there to receive the signal. */
function send(leader: number, signal: NodeJS.Signals | 0): boolean {
  const reached = [...groupsOf(leader)].filter((group) => attempt(() => process.kill(-group, signal)));
  return reached.length > 0;
}

const living = new Set<number>();

function killAll(): void {
  for (const leader of living) send(leader, "SIGKILL");
}

/** Takes charge of the group that `leader` heads, so that it ends with this process at the latest. */
export function adoptGroup(leader: number): ProcessGroup {
  if (living.size === 0) process.on("exit", killAll);
  living.add(leader);
  let gone = false;

  // The id of an empty group can be given to a stranger, so once it is seen empty it is never signalled again.
  function signal(name: NodeJS.Signals | 0): boolean {
    if (gone) return false;
    if (send(leader, name)) return true;
    gone = true;
    living.delete(leader);
    if (living.size === 0) process.off("exit", killAll);
    return false;
  }

  function watch(): void {
    if (signal(0)) setTimeout(watch, WATCH_MS).unref();
  }

  async function endsWithin(ms: number, repeated: NodeJS.Signals | 0): Promise<boolean> {
    const deadline = performance.now() + ms;
    while (signal(repeated)) {
      if (performance.now() >= deadline) return false;
      await sleep(POLL_MS);
    }
    return true;
  }

  return {
    leaderExited: watch,
    async stop(graceMs) {
      signal("SIGTERM");
      if (!(await endsWithin(graceMs, 0))) await endsWithin(LONGEST_DEATH_MS, "SIGKILL");
    },
  };
}
