import { readInstructions } from "../checkout/instructions.ts";
import { FencelineError, type Problem, problem } from "../contracts/result.ts";
import { deferred, waitFor } from "../contracts/waiting.ts";
import { endLoop } from "../loop/closing.ts";
import type { Equipment, LoopContext } from "../loop/context.ts";
import { askAside } from "../loop/inference.ts";
import { sleepUntilWoken } from "../loop/park.ts";
import { takeTurn } from "../loop/turn.ts";
import { limitOf } from "../settings/settings.ts";
import { Entries } from "../state/entries.ts";
import type { Loop } from "../state/loop.ts";
import { channelsOf } from "../streams/streams.ts";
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
  #woken = deferred();

  constructor(worker: Worker, loop: Loop, equipment: Equipment, onFinished: () => void) {
    const { system, settings } = worker.session.services;
    this.#worker = worker;
    this.loop = loop;
    const overdue = problem(
      504,
      "loop-timeout",
      `The loop has worked for ${settings.loopTimeoutMs} ms, which is its limit.`,
      { recovery: "Raise loopTimeoutMs and continue." },
    );
    this.#stopwatch = new Stopwatch(system, loop.activeMs, limitOf(settings.loopTimeoutMs), () =>
      this.stop(overdue, "ends"),
    );
    // Deferred by a tick, so that whoever started it can stop it before it does anything.
    this.finished = Promise.resolve()
      .then(() => this.#run(this.#contextWith(equipment)))
      .finally(onFinished);
  }

  stop(reason: Problem, how: "ends" | "pauses"): void {
    if (this.#stopped?.how !== "ends") this.#stopped = { reason, how };
    this.#controller.abort();
  }

  wake(): void {
    this.#woken.resolve();
    this.#woken = deferred();
  }

  async #run(context: LoopContext): Promise<Problem | undefined> {
    const { loop, signal, checkout } = context;
    const { session } = this.#worker;
    if (session.closed) this.stop(session.closed, "pauses");
    if (loop.parked?.reason && !signal.aborted) context.record({ type: "loop.woke" });
    checkout?.invalidate();
    this.#stopwatch.start();
    try {
      while (!loop.ending && !signal.aborted && !loop.parked?.reason)
        await (loop.parked ? sleepUntilWoken : takeTurn)(context);
      if (!loop.ending && this.#stopped?.how === "ends") await endLoop(context, this.#stopped.reason);
      await context.commit();
      return loop.ending ? undefined : (this.#stopped?.reason ?? loop.parked?.reason);
    } catch (error) {
      // The journal or git has failed. Memory may be ahead of storage, so the next attempt starts from what is stored.
      void session.abandon(
        error instanceof FencelineError ? error.problem : problem(500, "engine-fault", String(error)),
      );
      throw error;
    } finally {
      this.#stopwatch.stop();
    }
  }

  #sleep(ms: number): Promise<void> {
    const { system } = this.#worker.session.services;
    return this.#stopwatch.pausing(() => waitFor(this.#woken.promise, ms, system, this.#controller.signal));
  }

  /** With nobody to ask, the loop stops and the proposal stays pending. It never hangs, and never approves. */
  async #askClient(ms: number): Promise<void> {
    const worker = this.#worker;
    const { listeners, services } = worker.session;
    const deadline = services.system.now() + ms;
    while (worker.pendingProposal && !this.#controller.signal.aborted && services.system.now() < deadline) {
      const sleeping = this.#sleep(deadline - services.system.now());
      const { id, op } = worker.pendingProposal;
      for (const listener of listeners) if (worker.pendingProposal) listener.onProposal(worker.pendingProposal, worker);
      if (![...listeners].some((listener) => listener.mayDecide())) {
        this.stop(
          problem(202, "awaiting-decision", `A proposal (${op}) is waiting, and there is nobody to decide on it.`, {
            proposal: id,
          }),
          "pauses",
        );
      }
      await sleeping;
    }
  }

  #contextWith(equipment: Equipment): LoopContext {
    const worker = this.#worker;
    const { session, state: self, streams } = worker;
    const { system, settings, storage, formats, search, checkout } = session.services;
    const workers = new Map<string, Worker>([[self.name, worker]]);
    let instructions: Entries | undefined;
    const context: LoopContext = {
      ...equipment,
      ...{ system, settings, formats, search, checkout, self, streams, blobs: storage },
      loop: this.loop,
      signal: this.#controller.signal,
      shared: session.shared,
      versions: session.versions,
      cacheKey: `${session.name}-${self.name}`,
      get generated() {
        return instructions ?? new Entries();
      },
      async loadInstructions() {
        instructions ??= new Entries(checkout && (await readInstructions(checkout)));
      },
      async worker(name) {
        if (session.workerNames.has(name)) workers.set(name, await session.worker(name));
        return workers.get(name)?.state;
      },
      output(name, path) {
        const stream = workers.get(name)?.streams.get(path);
        return stream && channelsOf(stream);
      },
      record: (fact) => worker.record(fact),
      recordShared: (fact) => session.journal.record(session.stream, fact),
      commit: () => session.journal.commit(),
      report: (notice) => session.emit({ type: "notice", worker: self.name, notice }),
      onDelta: (type, text) => session.emit({ type, worker: self.name, text }),
      onOutside: (text) =>
        session.journal.whenCommitted(() => session.emit({ type: "outside", worker: self.name, text })),
      askClient: (ms) => this.#askClient(ms),
      askModel: (prompt) => askAside(prompt, context),
      sleep: (ms) => this.#sleep(ms),
      activeMs: () => this.#stopwatch.elapsedMs,
      nextOrder: () => session.nextOrder(),
    };
    return context;
  }
}
