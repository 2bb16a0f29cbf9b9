import type { Problem } from "../contracts/result.ts";
import { type Bound, boundOn } from "../effects/bounds.ts";
import { overdue } from "../loop/budgets.ts";
import { endLoop } from "../loop/closing.ts";
import type { Equipment, LoopContext } from "../loop/context.ts";
import { sleepUntilWoken } from "../loop/park.ts";

import type { Loop } from "../state/loop.ts";
import { contextFor, followChoice } from "./context.ts";
import { settleLeftovers } from "./leftovers.ts";
import { hearOfShared } from "./relay.ts";
import { Stopwatch } from "./stopwatch.ts";
import type { Worker } from "./worker.ts";

/** One stretch of work on a loop, from being started or resumed until it ends or has to stop. */
export class Drive {
  readonly loop: Loop;
  /** Gives the reason if the loop has stopped without ending. */
  readonly finished: Promise<Problem | undefined>;
  readonly #worker: Worker;
  readonly #controller = new AbortController();
  readonly #stopwatch: Stopwatch;
  #stopped: { reason: Problem; how: "ends" | "pauses" } | undefined;

  constructor(worker: Worker, loop: Loop, equipment: Equipment, onFinished: () => void) {
    const time = (): Bound => boundOn("loopTimeoutMs", loop.terms, worker.rulesOver(loop));
    this.#worker = worker;
    this.loop = loop;
    this.#stopwatch = new Stopwatch(
      worker.session.services.system,
      loop.activeMs,
      () => time().size,
      () => this.stop(overdue(time()), "ends"),
    );
    // Deferred by a tick, so that whoever started it can stop it before it does anything.
    this.finished = Promise.resolve()
      .then(() => this.#run(contextFor(worker, loop, equipment, this.#controller.signal, this.#stopwatch)))
      .finally(() => {
        onFinished();
        return worker.session.branches.onStopped(worker);
      });
  }

  get isStopping(): boolean {
    return this.#stopped !== undefined;
  }

  stop(reason: Problem, how: "ends" | "pauses"): void {
    if (!this.#stopped || (how === "ends" && this.#stopped.how === "pauses")) this.#stopped = { reason, how };
    this.#controller.abort();
  }

  async #run(context: LoopContext): Promise<Problem | undefined> {
    const { loop, signal } = context;
    const { name, session, supervisor } = this.#worker;
    const { branches, services, state } = session;
    const { governor, observe } = services;
    try {
      const observing = observe?.({ workspace: state.name, worker: name, loop, above: supervisor?.observer });
      if (observing) this.#worker.observer = await observing;
      // A child starts under the rules that its parent has just been admitted by.
      if (!this.#worker.parent) await governor.catchUp(loop.terms);
      this.#stopwatch.start();
      await this.#pickUp(context);
      if (loop.closing) await endLoop(context, loop.closing);
      while (!loop.ending && !signal.aborted && !loop.parked?.reason)
        await (loop.parked ? sleepUntilWoken(context) : branches.takeTurn(this.#worker, context));
      if (!loop.ending && this.#stopped?.how === "ends") await endLoop(context, this.#stopped.reason);
      const reason = loop.ending ? undefined : (this.#stopped?.reason ?? loop.parked?.reason);
      if (reason) await this.#setAside(reason);
      await context.commit();
      return reason;
    } catch (error) {
      this.#worker.session.abandon(error);
      throw error;
    } finally {
      this.#stopwatch.stop();
      this.#worker.observer?.close(session.journal.failure ?? this.#stopped?.reason ?? loop.parked?.reason);
      this.#worker.observer = undefined;
    }
  }

  async #pickUp(context: LoopContext): Promise<void> {
    const worker = this.#worker;
    const { session } = worker;
    const halted = session.closed ?? session.journal.failure;
    if (halted) this.stop(halted, "pauses");
    await settleLeftovers(worker, this.loop);
    if (context.signal.aborted || this.loop.closing) return;

    const routed = followChoice(context);
    if (!routed.ok) return this.stop(routed.problem, "pauses");
    if (this.loop.parked?.reason) context.record({ type: "loop.woke" });
    hearOfShared(worker);
    // A child starts on what its parent has just seen.
    if (worker.parent) return;
    // A new passage follows the last as a turn does. Its flow or room has looked afresh.
    if (!this.loop.terms.purpose || this.loop.turns > 0) context.checkout?.invalidate();
    for (const name of session.state.liveBelow(worker.name)) (await session.worker(name)).work(context);
  }

  /** The top of a tree takes all below it along. Commands run on. */
  async #setAside(reason: Problem): Promise<void> {
    const worker = this.#worker;
    this.stop(reason, "pauses");
    const running = (): Worker[] =>
      [...worker.session.loaded.values()].filter(
        (other) => other !== worker && other.top === worker && other.isRunning,
      );
    for (let below = running(); below.length > 0; below = running()) {
      for (const other of below) other.pause(reason);
      await Promise.all(below.map(({ stopped }) => stopped));
    }
    await worker.setQuestionsAside();
  }
}
