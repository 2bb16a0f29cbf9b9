import { billOf } from "../accounting/bill.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { FencelineError, problem } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import type { Ending, Proposal } from "../journal/facts.ts";
import { type LogRow, logRow } from "./events.ts";
import { LoopRun, MAIN, type Run } from "./run.ts";
import { type Services, Session } from "./session.ts";
import type { ResumeOptions, RunOptions } from "./terms.ts";
import { type UndoOptions, type UndoReport, undo } from "./undo.ts";

/** The worker that runs what a host writes itself. */
const CLIENT = "client";

/** One task of the conversation. */
export interface LoopSummary extends Partial<Ending> {
  loop: number;
  /** 202 until it has ended. */
  status: number;
  prompts: string[];
  model?: string;
  /** What it is waiting to have decided. */
  proposal?: Proposal;
  usage: Accounting;
}

/** A durable conversation on one set of files. */
export class Workspace {
  readonly name: string;
  /** The real path of its root, if it is on a disk. */
  readonly root: string | undefined;
  readonly #services: Services;
  readonly #clientQueue = serial();
  #current: Session;

  /** @internal */
  constructor(name: string, services: Services) {
    this.name = name;
    this.root = services.checkout?.root.path;
    this.#services = services;
    this.#current = new Session(name, services);
  }

  /** After a failed commit, what is in memory cannot be trusted, so it is read again. */
  get #session(): Session {
    if (this.#current.journal.failure && !this.#current.closed) this.#current = new Session(this.name, this.#services);
    return this.#current;
  }

  /** Gives the model a task. While a loop is unfinished, the prompt joins it and steers it. */
  run<Output = undefined>(prompt: string, options: RunOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#session, prompt ?? "", options, () => this.#markUsed());
  }

  /** Carries on the unfinished loop. A pending proposal is offered again, under the same id. */
  resume<Output = undefined>(options: ResumeOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#session, undefined, options, () => this.#markUsed());
  }

  /** Ends the unfinished loop at 499, whether or not it is running. */
  cancel(): Promise<void> {
    const session = this.#session;
    return session.holding(async () => (await session.worker(MAIN)).cancel());
  }

  /** Runs operations with no model, and gives their rows. The caller wrote them, so nothing is proposed. */
  do(text: string): Promise<LogRow[]> {
    return this.#clientQueue(() => {
      const session = this.#session;
      return session.holding(async () => {
        const worker = await session.worker(CLIENT);
        await worker.cancel(problem(500, "interrupted", "The process that ran this program stopped."));
        await this.#markUsed();
        const { items } = worker.state.log;
        const from = items.length;
        const loop = worker.queue({ proposals: "accept", effort: "off", maxTurns: -1 });
        worker.record({ type: "turn.opened", kind: "operation" });
        worker.record({ type: "program", text });
        const stopped = (await worker.drive(loop)) ?? loop.ending?.problem;
        if (stopped && stopped.status !== 499) throw new FencelineError(stopped);
        return items.slice(from).map(({ row }) => logRow(row));
      });
    });
  }

  /** Puts back the files that the last loop wrote, or the turns after a given one. What commands did is not undone. */
  undo(options: UndoOptions = {}): Promise<UndoReport> {
    const session = this.#session;
    return session.holding(() => undo(session, options));
  }

  /** Every row of a worker's log, retired ones included. `client` is the worker that runs `do`. */
  async log(worker = MAIN): Promise<LogRow[]> {
    await this.#session.look();
    return (await this.#session.worker(worker)).state.log.items.map(({ row }) => logRow(row));
  }

  /** The conversation's loops, oldest first. */
  async loops(): Promise<LoopSummary[]> {
    await this.#session.look();
    const { state, pendingProposal } = await this.#session.worker(MAIN);
    return state.loops.map(({ number, ending, prompts, terms, requests }) => ({
      loop: number,
      ...(ending ?? { status: 202, proposal: pendingProposal }),
      prompts: [...prompts],
      model: terms.route?.id,
      usage: billOf(requests),
    }));
  }

  /** @internal */
  async hasWritten(): Promise<boolean> {
    await this.#session.look();
    return (await this.#session.allWorkers()).some(({ state }) => state.written.length > 0);
  }

  /** @internal */
  close(): Promise<void> {
    return this.#current.close();
  }

  async #markUsed(): Promise<void> {
    const records = this.#services.checkout?.root.records;
    await records?.catchUp();
    if (records && [...records.workspaces].at(-1) !== this.name)
      await records.append([{ type: "used", workspace: this.name }]);
  }
}
