import { isKind, type Problem, type Result } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";

const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [100, 5_000];

export interface PatientStorage extends Pick<Storage, "append" | "read" | "putBlob" | "getBlob"> {
  /** The same waiting for any other work on the database. */
  insist(work: () => Promise<Result<void>>): Promise<Result<void>>;
}

export interface Patience {
  system: System;
  limitMs: number;
  /** Ends the waiting, when the engine closes. */
  signal: AbortSignal;
  onWait?(cause: Problem): void;
}

/**
 * Storage that waits out a database that cannot be reached, so work stands still and then goes on. A batch is sent
 * again under its own id, so one whose answer was lost is not stored twice.
 */
export function patient(storage: Storage, { system, limitMs, signal, onWait }: Patience): PatientStorage {
  const retrying =
    <Args extends unknown[], T>(call: (...args: Args) => Promise<Result<T>>) =>
    async (...args: Args): Promise<Result<T>> => {
      for (let [waited, waitMs] = [0, FIRST_WAIT_MS]; ; waitMs = Math.min(waitMs * 2, LONGEST_WAIT_MS)) {
        const result = await call.apply(storage, args);
        if (result.ok || !isKind(result.problem, "storage-unreachable") || waited >= limitMs || signal.aborted)
          return result;
        if (waited === 0) onWait?.(result.problem);
        await waitFor(undefined, waitMs, system, signal);
        waited += waitMs;
      }
    };
  const { append, read, putBlob, getBlob } = storage;
  return {
    append: retrying(append),
    read: retrying(read),
    putBlob: retrying(putBlob),
    getBlob: retrying(getBlob),
    insist: (work) => retrying(work)(),
  };
}
