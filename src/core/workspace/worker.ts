import { lostRequest } from "../accounting/bill.ts";
import { FencelineError, type Problem, problem } from "../contracts/result.ts";
import { type Decision, type LoopTerms, type Proposal, WorkerFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Equipment } from "../loop/context.ts";
import type { Loop } from "../state/loop.ts";
import { WorkerState } from "../state/worker.ts";
import { Streams } from "../streams/streams.ts";
import { Drive } from "./drive.ts";
import { eventOf } from "./events.ts";
import type { Session } from "./session.ts";

const UNEQUIPPED: Equipment = { routes: [], childRoutes: [] };

/** An actor with a log of its own. It runs one loop at a time. Its methods need the workspace's lease. */
export class Worker {
  readonly state: WorkerState;
  readonly stream: FactStream<WorkerFact>;
  readonly streams: Streams;
  readonly session: Session;
  #drive: Drive | undefined;

  constructor(name: string, session: Session) {
    const { system, settings, checkout } = session.services;
    this.session = session;
    this.state = new WorkerState(name);
    this.stream = new FactStream(streamNames.worker(session.name, name), WorkerFact, (fact) => this.state.apply(fact));
    this.streams = new Streams({
      system,
      maxStreamBytes: settings.maxStreamBytes,
      // A command may outlive the drive that started it, and its end must still be recorded.
      holding: (run) => session.holding(run).catch(() => undefined),
      commitIntent: () =>
        session.journal.commit({ sync: true }).then(
          () => true,
          () => false,
        ),
      onOutput: ({ executor, path }, channel, text) =>
        session.emit({ type: "output", worker: name, stream: `${executor}:///${path}`, channel, text }),
      onEnd: ({ path }, end) => {
        this.record({ type: "stream.ended", path, end });
        checkout?.invalidate();
        this.wake();
      },
    });
  }

  record(fact: WorkerFact): void {
    const { session, state } = this;
    if (!session.workerNames.has(state.name))
      session.journal.record(session.stream, { type: "worker", name: state.name });
    session.journal.record(this.stream, fact);
    const event = eventOf(fact, state.name, { loop: state.loops.length, turn: state.loop?.turns ?? 0 });
    if (event) session.journal.whenCommitted(() => session.emit(event));
  }

  /** Something that a waiting loop may be waiting for has happened. */
  wake(): void {
    this.#drive?.wake();
  }

  queue(terms: LoopTerms): Loop {
    this.record({
      type: "loop.queued",
      loop: this.state.loops.length + 1,
      terms,
      at: this.session.services.system.now(),
    });
    return this.state.loop as Loop;
  }

  prompt(loop: Loop, text: string): void {
    this.record({ type: "prompt", loop: loop.number, text });
    this.wake();
  }

  get isRunning(): boolean {
    return this.#drive !== undefined;
  }

  get pendingProposal(): Proposal | undefined {
    const pending = this.state.loop?.turn?.proposal;
    return pending?.decision ? undefined : pending?.proposal;
  }

  decide(id: string, decision: Decision): void {
    const pending = this.pendingProposal;
    if (pending?.id !== id)
      throw new FencelineError(
        problem(404, "no-such-proposal", `The proposal ${id} is no longer waiting for a decision.`),
      );
    if (
      decision.verdict === "accept" &&
      decision.body !== undefined &&
      (pending.diff === undefined || pending.targets.length > 1)
    ) {
      throw new FencelineError(
        problem(400, "cannot-amend", "Only a proposal to write one file can be accepted with other text."),
      );
    }
    this.record({ type: "decided", id, decision });
    this.wake();
  }

  /** Runs a loop until it ends, or stops for the reason given. If it is running already, waits for that. */
  async drive(loop: Loop, equipment = UNEQUIPPED, ending?: Problem): Promise<Problem | undefined> {
    while (this.#drive && this.#drive.loop !== loop) await this.#drive.finished.catch(() => undefined);
    if (loop.ending) return undefined;
    if (!this.#drive) {
      this.#settleLeftovers(loop);
      this.#drive = new Drive(this, loop, equipment, () => {
        this.#drive = undefined;
      });
    }
    const drive = this.#drive;
    if (ending) drive.stop(ending, "ends");
    const reason = await drive.finished;
    // It had already stopped for another reason when it was asked to end.
    return ending && !loop.ending ? this.drive(loop, equipment, ending) : reason;
  }

  /** Ends the unfinished loop, if there is one. */
  async cancel(reason = problem(499, "cancelled", "The run was cancelled.")): Promise<void> {
    if (this.state.loop) await this.drive(this.state.loop, UNEQUIPPED, reason);
  }

  async shutDown(reason: Problem): Promise<void> {
    this.#drive?.stop(reason, "pauses");
    await this.#drive?.finished.catch(() => undefined);
    await this.streams.stopAll(problem(499, "interrupted", `It was stopped. ${reason.detail}`));
  }

  /** What a process that died left in flight. A command is never run again, since nobody knows how far it got. */
  #settleLeftovers(loop: Loop): void {
    const lost = problem(500, "interrupted", "The engine stopped while this was running, so its outcome is not known.");
    for (const { route, aside } of loop.unanswered) {
      this.record({ type: "response", route, aside, accounting: lostRequest(route, lost.detail), problem: lost });
    }
    for (const { path, end } of this.state.openStreams) {
      if (!end && !this.streams.get(path))
        this.record({ type: "stream.ended", path, end: { status: 500, problem: lost, channels: {} } });
    }
  }
}
