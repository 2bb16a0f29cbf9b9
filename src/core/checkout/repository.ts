import { withPath } from "../address/globs.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Git, GitStatus } from "../ports/git.ts";

/** What git last said about a root. The workspaces on that root share it, so fifty agents ask once. */
export class Repository {
  readonly git: Git;
  status: GitStatus | undefined;
  readonly #wide: boolean;
  #tracked: { stamp: string; paths: Promise<Result<string[]>> } | undefined;
  #running: Promise<void> | undefined;
  #next: Promise<void> | undefined;

  constructor(git: Git, wide: boolean) {
    this.git = git;
    this.#wide = wide;
  }

  /** Sorted, and the same array for as long as the index and HEAD stay as they are. */
  async tracked(): Promise<Result<string[]>> {
    const stamp = this.git.stamp();
    if (this.#tracked?.stamp !== stamp) {
      const paths = this.git.tracked(this.#wide).then((listed) => (listed.ok ? ok(listed.value.sort()) : listed));
      this.#tracked = { stamp, paths };
    }
    const tracked = await this.#tracked.paths;
    if (!tracked.ok) this.#tracked = undefined;
    return tracked;
  }

  /** Callers who arrive while git is running share one further run, since that one may predate what they changed. */
  refreshStatus(): Promise<void> {
    if (this.#running) {
      this.#next ??= this.#running.then(() => {
        this.#next = undefined;
        return this.refreshStatus();
      });
      return this.#next;
    }
    this.#running = this.git.status(this.#wide).then((status) => {
      this.status = status.ok ? status.value : undefined;
      this.status?.unstaged.sort();
      this.status?.untracked.sort();
      this.#running = undefined;
    });
    return this.#running;
  }

  /** Keeps the status true after the engine's own write, without waiting for git. */
  wrote(path: string, tracked: boolean, exists: boolean): void {
    // A run that is under way may not have seen this write.
    if (this.#running) void this.refreshStatus();
    if (!this.status) return;
    const key = tracked ? "unstaged" : "untracked";
    const paths = withPath(this.status[key], path, tracked || exists);
    if (paths !== this.status[key]) this.status = { ...this.status, [key]: paths };
  }
}
