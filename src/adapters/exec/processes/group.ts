import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../../system/errors.ts";

/** A process that leads a session, and all that it starts. */
export interface ProcessGroup {
  /** Call when the leader has exited. */
  leaderExited(): void;
  /** Asks everything in it to end, forces it after `graceMs`, and resolves once it is gone. */
  stop(graceMs: number): Promise<void>;
}

const POLL_MS = 10;
const WATCH_MS = 1000;

/** Even a killed process can linger, in a system call that cannot be interrupted. */
const LONGEST_DEATH_MS = 1000;

interface Status {
  pid: number;
  parent: number;
  group: number;
  session: number;
  dead: boolean;
  /** In clock ticks since the machine started. */
  startedAt: string;
}

/** Undefined if there is no such process, or no `/proc`. */
export function statusOf(pid: number): Status | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (!stat) return undefined;
  const [state, parent, group, session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
  return {
    pid,
    parent: Number(parent),
    group: Number(group),
    session: Number(session),
    dead: state === "Z",
    startedAt: rest[15] ?? "",
  };
}

/**
 * The processes in the leader's session, where there is a `/proc` to show them. Later processes have higher ids, so
 * few entries are read; should the ids wrap round, a signal to the leader's own group still reaches its members.
 */
export function membersOf(leader: number): Status[] {
  const ids = attempt(() => readdirSync("/proc").map(Number))?.filter((id) => id >= leader) ?? [];
  return ids.flatMap((id) => statusOf(id) ?? []).filter(({ session }) => session === leader);
}

/** Signals the session. Its dead stay listed until collected, which the first process of a container may never do. */
function send(leader: number, signal: NodeJS.Signals | 0): "empty" | "dead" | "alive" {
  // For a moment after its start, a leader that `setsid` is to make one is still in this process's session.
  const own = statusOf(leader);
  if (own?.parent === process.pid && own.session !== leader && !own.dead) {
    attempt(() => process.kill(leader, signal));
    return "alive";
  }
  const members = membersOf(leader);
  // Programs such as `timeout` move to a group of their own.
  const groups = new Set([leader, ...members.map(({ group }) => group)]);
  const reached = [...groups].filter((group) => attempt(() => process.kill(-group, signal)));
  if (reached.length === 0) return "empty";
  return members.length > 0 && members.every(({ dead }) => dead) ? "dead" : "alive";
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
    const state = send(leader, name);
    if (state === "empty") {
      gone = true;
      living.delete(leader);
      if (living.size === 0) process.off("exit", killAll);
    }
    return state === "alive";
  }

  function watchLater(): void {
    setTimeout(() => {
      signal(0);
      if (!gone) watchLater();
    }, WATCH_MS).unref();
  }

  async function repeatWhileAlive(name: NodeJS.Signals | 0, limitMs: number): Promise<void> {
    const deadline = performance.now() + limitMs;
    while (signal(name) && performance.now() < deadline) await sleep(POLL_MS);
  }

  return {
    leaderExited: watchLater,
    async stop(graceMs) {
      signal("SIGTERM");
      await repeatWhileAlive(0, graceMs);
      await repeatWhileAlive("SIGKILL", LONGEST_DEATH_MS);
    },
  };
}
