import { availableParallelism } from "node:os";
import type { SearchOptions } from "./options.ts";
import type { Reader } from "./scan/shelf.ts";
import { createPool, type Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";

/** Work on no more text than this is not worth a worker. */
export const INLINE_LENGTH = 1 << 18;

export const MAX_LANES = Math.min(availableParallelism(), 4);
const FILES_PER_LANE = 256;
/** Room beyond the lanes, so that runaway patterns leave workers for the rest. */
const POOL_SIZE = MAX_LANES + 6;

/** How many workers share a job on this many files. */
export const lanesFor = (files: number): number => Math.min(MAX_LANES, Math.ceil((files + 1) / FILES_PER_LANE));

export const readerOf = ({ files }: SearchOptions): Reader => ({
  locate: (path) => files.locate(path),
  read: (path) => files.read(path),
});

/** The workers that any search may borrow. */
export function sharedWorkers(options: SearchOptions): Pool<WorkerApi> {
  return createPool({ url: options.workerUrl, host: readerOf(options), size: POOL_SIZE, idleMs: 60_000 });
}
