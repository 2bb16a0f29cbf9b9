import { availableParallelism } from "node:os";
import { serial } from "../../core/contracts/waiting.ts";
import type { Bounds, Produced, Program, Sandbox } from "../../core/ports/sandbox.ts";
import { timedOut } from "../search/problems.ts";
import { createPool } from "../search/threads/pool.ts";
import { faulted, tooSlow } from "./faults.ts";
import type { PolicyWorker } from "./job.ts";

const IDLE_MS = 300_000;

/** Runs scripts and modules in workers. Under Bun each is a process, whose end is all that stops a spinning module. */
export function threadSandbox(url: URL): Sandbox {
  const size = Math.min(4, Math.max(2, availableParallelism()));
  const pool = createPool<PolicyWorker>({ url, host: {}, size, idleMs: IDLE_MS });
  /** A program's runs take turns, so that a runaway holds one worker and not all of them. */
  const queues = new Map<string, ReturnType<typeof serial>>();
  let generation = 0;

  async function dispatch({ digest, backend, bytes }: Program, input: string, bounds: Bounds): Promise<Produced> {
    const job = { digest, backend, input, bounds, generation };
    const result = await pool.run(async (worker) => {
      const known = await worker.run(job);
      return known.ok && !known.value ? worker.run({ ...job, bytes }) : known;
    });
    if (result.ok && result.value) return result.value;
    if (!result.ok && result.problem.type === timedOut().problem.type) return tooSlow(bounds);
    return faulted(
      "unavailable",
      "The policy worker ended or could not start. Check that Fenceline is installed whole.",
    );
  }

  return {
    run(program, input, bounds) {
      const inTurn = queues.get(program.digest) ?? serial();
      queues.set(program.digest, inTurn);
      return inTurn(() => dispatch(program, input, bounds));
    },
    async retain(digests) {
      const dropped = [...queues.keys()].filter((digest) => !digests.includes(digest));
      for (const digest of dropped) queues.delete(digest);
      if (dropped.length > 0) generation += 1;
    },
  };
}
