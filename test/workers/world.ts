import { type Branching, type Executor, fail, ok, type Ports, type Storage, type System } from "fenceline/core";
import { memoryStorage } from "fenceline/testing";
import { system as realSystem } from "../../src/adapters/system/index.ts";

/** A seeded source of choices (mulberry32). */
export function dice(seed: number) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  return {
    below,
    chance: (share: number) => next() < share,
    pick: <T>(items: readonly T[]) => items[below(items.length)],
  };
}
export type Dice = ReturnType<typeof dice>;

/** Longer than any simulation, so that a lease's renewal never passes for progress. */
export const FOREVER = 1e12;

const silence = new Promise<never>(() => {});
const absent = async () => fail(404, "not-found", "There are no files here.");

/** Ports on which nothing happens until `step` picks it: no timer fires, no command ends, and no slow call returns. */
export function world(random: Dice) {
  const [database, leases] = [memoryStorage(), [] as { name: string; holder: string }[]];
  const git = { branch: "main", changes: 0, branches: new Set(["main"]) };
  /** How often each command has been started, and which are running. */
  const jobs = { starts: new Map<string, number>(), running: new Set<string>() };
  let [waiting, timers] = [[] as (() => void)[], new Set<{ at: number; callback(): void }>()];
  let [now, ids, life] = [0, 0, 0];

  const later = () => new Promise<void>((resolve) => waiting.push(resolve));

  /** The ports of one process. Once it has crashed, nothing that it calls has any effect, or returns. */
  function ports(): Ports {
    const own = life;
    const slow = <T extends object>(port: T, share: number): T =>
      Object.fromEntries(
        Object.entries(port).map(([name, call]) => [
          name,
          async (...args: unknown[]) => {
            if (own === life && random.chance(share)) await later();
            const result = await (own === life ? call(...args) : silence);
            if (own === life && random.chance(share)) await later();
            return own === life ? result : silence;
          },
        ]),
      ) as T;

    const system: System = {
      now: () => now,
      uptime: () => now,
      after(ms, callback) {
        const timer = { at: now + ms, callback };
        if (own === life && ms < FOREVER / 10) timers.add(timer);
        return () => timers.delete(timer);
      },
      randomId: (length) => String(++ids).padStart(length, "0"),
      digest: realSystem.digest,
      hasher: realSystem.hasher,
    };
    const storage: Storage = {
      ...database,
      acquire(lease, at) {
        leases.push(lease);
        return database.acquire(lease, at);
      },
      close: async () => {},
    };
    const job: Executor = {
      name: "job",
      summary: "Ends when it is told to.",
      document: () => "",
      prepare: async ({ body }) =>
        ok({
          effect: "host",
          command: body,
          channels: ["stdout"],
          async start() {
            if (own !== life) return silence;
            jobs.starts.set(body, (jobs.starts.get(body) ?? 0) + 1);
            jobs.running.add(body);
            const stop = async () => {
              if (jobs.running.delete(body) && random.chance(0.5)) await later();
            };
            const ended = later().then(() => {
              if (jobs.running.delete(body) && git.branch !== "main") git.changes = random.below(2);
              return { exitCode: random.below(2) };
            });
            return ok({ ended, stop });
          },
        }),
    };
    const branching: Branching = {
      inspect: async () => ok({ branch: git.branch, commit: "0", changes: git.changes }),
      check: async (names) =>
        names.some((name) => git.branches.has(name)) ? fail(409, "taken", "Taken.") : ok(undefined),
      tipOf: async (name) => ok(git.branches.has(name) ? "0" : undefined),
      async switchTo({ branch = "" }) {
        git.branches.add(branch);
        git.branch = branch;
        return ok(undefined);
      },
    };
    const nothing = async () => undefined;
    return {
      system,
      storage: slow(storage, 0.15),
      formats: { project: nothing, readable: nothing, parseIssues: nothing, summary: () => undefined },
      openSearch: () => ({ locate: absent, find: absent, close: nothing }),
      openKit: () => ({ executors: [job], tools: [], connectors: [], families: [] }),
      openDisk: (path) =>
        ok({
          path,
          files: { locate: absent, read: absent, write: absent, walk: absent, sizes: async () => [] },
          git: {
            tracked: async () => ok([]),
            ignored: async () => ok([]),
            status: absent,
            stamp: () => "",
            branching: slow(branching, 0.3),
          },
        }),
    };
  }

  return {
    database,
    git,
    jobs,
    later,
    ports,
    /** Lets one thing happen. Returns false if there is none. */
    step() {
      const [timer] = [...timers].sort((a, b) => a.at - b.at);
      if (timer && (waiting.length === 0 || random.chance(0.1))) {
        now = Math.max(now, timer.at);
        timers.delete(timer);
        timer.callback();
        return true;
      }
      const [event] = waiting.splice(random.below(waiting.length), 1);
      event?.();
      return event !== undefined;
    },
    /** The process dies, with its commands, and its leases run out. */
    async crash() {
      life++;
      [waiting, timers] = [[], new Set()];
      jobs.running.clear();
      for (const { name, holder } of leases.splice(0)) await database.release(name, holder);
    },
  };
}
