import type { Result } from "../contracts/result.ts";
import type { Branching } from "./branching.ts";

/** A checkout's branch, and the paths that have changed. */
export interface GitStatus {
  /** Undefined when HEAD is detached. */
  branch?: string;
  upstream?: { name: string; ahead: number; behind: number };
  staged: string[];
  unstaged: string[];
  /** Each untracked file that is not ignored. */
  untracked: string[];
}

/**
 * Read-only questions about the repository that holds the root. Paths are root-relative. It runs no program that the
 * repository names and writes nothing under `.git`. Failures are 422 `not-a-checkout` and 424 `git-missing`.
 */
export interface Git {
  /** Tracked files that belong in the working tree, in git's order, each once. `wide` adds those above the root. */
  tracked(wide: boolean): Promise<Result<string[]>>;
  status(wide: boolean): Promise<Result<GitStatus>>;
  /** Those of `paths` that the repository ignores, or would if they existed. */
  ignored(paths: readonly string[]): Promise<Result<string[]>>;
  /** Changes whenever the index or HEAD does. It starts no process, so it can be asked every turn. */
  stamp(): string;
  /** The exception, which does write. Without it no child can be given a branch. */
  branching?: Branching;
}
