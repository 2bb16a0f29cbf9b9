import type { Result } from "../contracts/result.ts";

/** Where a checkout stands. With no `branch`, HEAD is detached. */
export interface Position {
  branch?: string;
  commit: string;
}

/** The git writes that giving a child its own branch takes. It runs no program that the repository names. */
export interface Branching {
  /** `changes` counts what is staged, unstaged, or untracked and not ignored, in the whole repository. */
  inspect(): Promise<Result<Position & { changes: number }>>;
  /** Whether these branches can all be made: 400 for a bad name, 409 for one in use, 501 if a checkout needs filters. */
  check(branches: readonly string[]): Promise<Result<void>>;
  /** Undefined if there is no such branch. */
  tipOf(branch: string): Promise<Result<string | undefined>>;
  /** Checks it out, overwriting nothing. A branch that is not there is made at `commit`; one that is, is not moved. */
  switchTo(position: Position): Promise<Result<void>>;
}
