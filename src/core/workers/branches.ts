import { type Problem, problem } from "../contracts/result.ts";
import type { OwnBranch } from "../effects/context.ts";
import type { Ending } from "../journal/facts.ts";
import { endLoop } from "../loop/closing.ts";
import type { LoopContext } from "../loop/context.ts";
import { takeTurn } from "../loop/turn.ts";
import type { Batch, BranchChild } from "../state/batches.ts";
import type { Session } from "./session.ts";
import { Switchyard } from "./switchyard.ts";
import type { Worker } from "./worker.ts";

const held = (detail: string, recovery: string): Problem => problem(409, "workspace-held", detail, { recovery });

/**
 * The gate that every turn goes through. With no branch batch it is open. With one, turns in flight finish, and then
 * only the child whose turn it is and those below it get through. Whoever is at the gate moves the batch on.
 */
export class Branches {
  readonly #session: Session;
  readonly #yard: Switchyard;
  readonly #inTurn = new Set<Worker>();

  constructor(session: Session) {
    this.#session = session;
    this.#yard = new Switchyard(session);
  }

  /** Takes a turn, or else one step toward being let through. */
  async takeTurn(worker: Worker, context: LoopContext): Promise<void> {
    const [batch] = this.#session.state.batches;
    if (batch && !this.#admits(batch, worker)) return this.#approach(batch, worker, context);
    this.#inTurn.add(worker);
    await takeTurn(context).finally(() => this.#inTurn.delete(worker));
    if (this.#session.state.batches.length > 0) this.#session.rouse();
  }

  #isInside({ children: [active] }: Batch, { name }: Worker): boolean {
    return name === active.worker || this.#session.state.ancestorsOf(name).includes(active.worker);
  }

  #admits(batch: Batch, worker: Worker): boolean {
    if (batch.origin) return this.#yard.isOnBranch && this.#isInside(batch, worker);
    return worker.state.loop?.turn !== undefined && !this.#yard.isMoving;
  }

  async #approach(batch: Batch, worker: Worker, context: LoopContext): Promise<void> {
    const { state, loaded } = this.#session;
    const [[{ stage, branch }], conversation] = [batch.children, state.topOf(batch.parent)];
    const isClient = !context.loop.terms.route;
    // A client's program cannot be resumed, and it may be what the batch is waiting for.
    const turnAway = async (reason: Problem): Promise<void> =>
      isClient ? endLoop(context, reason) : worker.pause(reason);

    if (stage === "stranded" && !this.#yard.isMoving) {
      const recovered = await this.#yard.recover(batch);
      return recovered.ok ? undefined : turnAway(recovered.problem);
    }
    if (stage !== "stranded" && (isClient || !loaded.get(conversation)?.isRunning)) {
      const detail = `A worker of the conversation ${conversation} has the workspace to itself, for the branch ${branch}.`;
      return turnAway(held(detail, "Let that conversation finish, resuming it if it has stopped, or cancel it."));
    }
    const isQuiet = this.#inTurn.size === 0 && !loaded.get(batch.parent)?.state.loop?.turn;
    if (!this.#isInside(batch, worker) || this.#yard.isMoving || !isQuiet) return context.sleep(Infinity);

    if (batch.refusal) return endLoop(context, batch.refusal);
    if (!batch.origin) return this.#yard.begin(batch);
    const entered = await this.#yard.enter(batch);
    if (entered.ok) return;
    // Only a child that has not begun fails. Otherwise there is work to come back to.
    return stage === "queued" && entered.problem.retryable !== true
      ? endLoop(context, entered.problem)
      : worker.pause(entered.problem);
  }

  /** The branch that a worker's loop has been given, if any. */
  of(worker: Worker): OwnBranch | undefined {
    const isOwn = (child: BranchChild): boolean => child.worker === worker.name && child.stage !== "stranded";
    const batch = this.#session.state.batches.find(({ children }) => children.some(isOwn));
    const child = batch?.children.find(isOwn);
    if (!batch || !child) return undefined;
    return {
      name: child.branch,
      check: () => this.#yard.checkCommitted(batch),
      leave: async () => (child.stage === "entered" ? this.#yard.leave(batch) : { name: child.branch }),
    };
  }

  /** A loop has ended. If it was part of a batch, the next child's turn has come. */
  onEnded(worker: Worker, { branch }: Ending): void {
    if (!branch) return;
    this.#session.record(
      branch.stranded ? { type: "branch.staged", stage: "stranded" } : { type: "branch.closed", worker: worker.name },
    );
    this.#session.rouse();
  }

  /** A drive is over. A conversation that has paused keeps no lease on the root, and nobody waiting at the gate. */
  async onStopped({ name }: Worker): Promise<void> {
    const { state } = this.#session;
    const [batch] = state.batches;
    if (!batch || state.topOf(batch.parent) !== name) return;
    this.#session.rouse();
    if (this.#yard.isOnBranch) await this.#yard.letGo();
  }
}
