import type { Result } from "../../core/contracts/result.ts";
import type { Bounds, Produced, Program } from "../../core/ports/sandbox.ts";

export interface Job extends Pick<Program, "digest" | "backend"> {
  input: string;
  bounds: Bounds;
  /** Changes when programs are to be forgotten. */
  generation: number;
  /** Sent only to a worker that lacks them. */
  bytes?: Uint8Array;
}

export interface PolicyWorker {
  /** Gives undefined if it needs the program's bytes. */
  run(job: Job): Promise<Result<Produced | undefined>>;
}

/** A run whose backend is ready. It is synchronous, so that a time limit can cut it short at any point. */
export type Ready = (input: string) => Produced;

/** Does the work that does not count against a run's time. */
export type Prepare = (bounds: Bounds) => Promise<Ready>;

export const PAGE_BYTES = 65_536;
