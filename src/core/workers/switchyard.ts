import { notice } from "../contracts/notice.ts";
import { done, type Failure, FencelineError, fail, ok, type Problem, type Result } from "../contracts/result.ts";
import type { BranchOutcome } from "../journal/facts.ts";
import { type HeldLease, takeLease } from "../journal/lease.ts";
import { streamNames } from "../journal/stream.ts";
import type { Branching, Position } from "../ports/branching.ts";
import type { Batch } from "../state/batches.ts";
import { plural } from "../text/characters.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";

export function branchingOf({ root }: Services): Result<Branching> {
  const branching = root.repository?.git.branching;
  if (branching) return ok(branching);
  return fail(501, "no-repository", "This workspace does not use git.", { recovery: "Delegate without a branch." });
}

const placeOf = ({ branch, commit }: Position): string => (branch ? `the branch ${branch}` : `the commit ${commit}`);

const isAt = (here: Position, { branch, commit }: Position): boolean =>
  here.branch === branch && (branch !== undefined || here.commit === commit);

const uncommitted = (changes: number): string => `has ${plural(changes, "uncommitted change")}`;

/** What keeps a checkout from being clean and at one of these places. */
function faultOf(here: Position & { changes: number }, places: readonly Position[]): string | undefined {
  if (!places.some((place) => isAt(here, place))) return `The checkout is on ${placeOf(here)}.`;
  return here.changes > 0 ? `The checkout ${uncommitted(here.changes)}.` : undefined;
}

/** Every step but the first is taken on a batch that has begun. */
function originOf({ origin }: Batch): Position {
  if (!origin) throw new Error("The batch has not begun.");
  return origin;
}

function recoveryRequired(batch: Batch, cause: string): Failure {
  const [{ worker, branch }] = batch.children;
  return fail(409, "recovery-required", `The workspace is held for the branch of worker://${worker}. ${cause}`, {
    recovery: `Commit or discard what is there, leave the checkout on ${branch} or on ${placeOf(originOf(batch))}, and carry on.`,
    retryable: true,
    branch,
  });
}

/** What a branch batch does to the checkout, under the root's lease. Nothing is ever merged, stashed or overwritten. */
export class Switchyard {
  /** Git is at work, and nobody else may be. */
  isMoving = false;
  /** This process has seen to it that the checkout is on the active child's branch. */
  isOnBranch = false;
  readonly #session: Session;
  #lease: HeldLease | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** The lease is kept afterwards only if the checkout is then on a child's branch. */
  async #moving<T>(work: (git: Branching) => Promise<Result<T>>): Promise<Result<T>> {
    const session = this.#session;
    const { storage, system, settings, root, checkout } = session.services;
    const git = branchingOf(session.services);
    if (!git.ok) return git;
    [this.isMoving, this.isOnBranch] = [true, false];
    try {
      const lease = { name: streamNames.root(root.path ?? session.id), holder: system.randomId(12) };
      const onLost = (cause: Problem): void => session.abandon(new FencelineError(cause));
      const taken = this.#lease
        ? ok(this.#lease)
        : await takeLease(lease, { storage, system, leaseMs: settings.leaseMs }, onLost);
      if (!taken.ok) return taken;
      this.#lease = taken.value;
      return await work(git.value);
    } finally {
      if (!this.isOnBranch) await this.letGo();
      checkout?.invalidate();
      this.isMoving = false;
      session.rouse();
    }
  }

  async letGo(): Promise<void> {
    const lease = this.#lease;
    [this.#lease, this.isOnBranch] = [undefined, false];
    await lease?.release();
  }

  /** Records where every branch of the batch starts from, or else why none of its children can run. */
  async begin({ children }: Batch): Promise<void> {
    const checked = await this.#moving(async (git): Promise<Result<Position>> => {
      const busy = [...this.#session.loaded.values()].find(({ streams }) => streams.live.length > 0);
      if (busy) {
        return fail(409, "stream-open", `No branch can be checked out while worker://${busy.name} has a stream open.`, {
          recovery: "WAIT for it or KILL it, then delegate again.",
        });
      }
      const possible = await git.check(children.map(({ branch }) => branch));
      const here = possible.ok ? await git.inspect() : possible;
      if (!here.ok) return here;
      const { changes, ...origin } = here.value;
      if (changes === 0) return ok(origin);
      return fail(409, "dirty-checkout", `No branch can be checked out while the repository ${uncommitted(changes)}.`, {
        recovery: "Commit them first, or delegate without a branch.",
      });
    });
    const outcome = checked.ok ? { origin: checked.value } : { refusal: checked.problem };
    this.#session.record({ type: "batch.checked", ...outcome });
  }

  /** Puts the checkout on the active child's branch. After a pause or a restart, it may be there already. */
  enter(batch: Batch): Promise<Result<void>> {
    const [origin, [{ branch, stage }]] = [originOf(batch), batch.children];
    return this.#moving(async (git) => {
      const here = await git.inspect();
      if (!here.ok) return recoveryRequired(batch, here.problem.detail);
      if (stage === "queued" || here.value.branch !== branch) {
        const fault = faultOf(here.value, [origin]);
        if (fault) return recoveryRequired(batch, fault);
        if (stage === "queued") {
          // An earlier child may have taken the name.
          const free = await git.check([branch]);
          if (!free.ok) return free;
          this.#session.record({ type: "branch.staged", stage: "entered" });
          await this.#session.journal.commit({ sync: true });
        }
        const switched = await git.switchTo({ branch, commit: origin.commit });
        if (!switched.ok) return switched;
      }
      this.isOnBranch = true;
      return done;
    });
  }

  /** Whether the active child's work is all on its branch. */
  async checkCommitted({ children: [{ branch }] }: Batch): Promise<Result<void>> {
    const git = branchingOf(this.#session.services);
    const here = git.ok ? await git.value.inspect() : git;
    const fault = here.ok ? faultOf(here.value, [{ branch, commit: here.value.commit }]) : here.problem.detail;
    if (!fault) return done;
    return fail(409, "not-finished", `The task goes on, and this answer was not delivered. ${fault}`, {
      recovery: `Commit your work on ${branch}, leave \`git status\` clean there, and answer again.`,
    });
  }

  /** Puts the checkout back where the batch found it, unless that would lose or carry along someone's work. */
  #restore(batch: Batch): Promise<Result<void>> {
    const [origin, [{ branch }]] = [originOf(batch), batch.children];
    return this.#moving(async (git) => {
      const here = await git.inspect();
      const fault = here.ok ? faultOf(here.value, [{ ...origin, branch }, origin]) : here.problem.detail;
      if (fault) return recoveryRequired(batch, fault);
      const switched = await git.switchTo(origin);
      return switched.ok ? done : recoveryRequired(batch, switched.problem.detail);
    });
  }

  /** The active child's loop is ending. Gives what its result says of its branch. */
  async leave(batch: Batch): Promise<BranchOutcome> {
    const [{ worker, branch: name }] = batch.children;
    const git = branchingOf(this.#session.services);
    const tip = git.ok ? await git.value.tipOf(name) : git;
    const restored = await this.#restore(batch);
    if (!restored.ok) {
      const { message } = new FencelineError(restored.problem);
      this.#session.audience.emit({ type: "notice", worker, notice: notice("error", "recovery_required", message) });
    }
    return { name, tip: tip.ok ? tip.value : undefined, stranded: !restored.ok || undefined };
  }

  /** Lets the batch go on if the checkout that a child left in disorder has been repaired. */
  async recover(batch: Batch): Promise<Result<void>> {
    const [{ worker }] = batch.children;
    const restored = await this.#restore(batch);
    if (restored.ok) this.#session.record({ type: "branch.closed", worker });
    return restored;
  }
}
