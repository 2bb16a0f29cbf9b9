import type { Problem } from "../contracts/result.ts";
import type { WorkerFact } from "../journal/facts.ts";
import type { Loop } from "../state/loop.ts";

/** Follows one stretch of work on a loop, and changes nothing. */
export interface Observer {
  /** The fact has been folded into the loop, and is not stored yet. */
  see(fact: WorkerFact): void;
  /** `reason` is why the loop has stopped, if it has not ended. */
  close(reason: Problem | undefined): void;
}

export interface Observed {
  workspace: string;
  worker: string;
  loop: Loop;
  /** That of the loop which gets this one's result. */
  above?: Observer;
}

/** Gives no promise while nobody is looking, so that a loop need not wait for one. */
export type Observe = (observed: Observed) => Promise<Observer | undefined> | undefined;
