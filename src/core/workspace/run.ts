import { billOf } from "../accounting/bill.ts";
import { notice } from "../contracts/notice.ts";
import { FencelineError, messageOf, type Problem, problem } from "../contracts/result.ts";
import type { Decision, Proposal } from "../journal/facts.ts";
import type { Loop } from "../state/loop.ts";
import { EventQueue } from "./event-queue.ts";
import type { ProposalEvent, RunEvent, RunResult } from "./events.ts";
import { readOutput } from "./output.ts";
import type { Listener, Session } from "./session.ts";
import { equip, newTerms, type RunOptions, refuseOtherTerms } from "./terms.ts";
import type { Worker } from "./worker.ts";

/** The worker that holds a workspace's conversation. */
export const MAIN = "main";

/** A loop at work. Iterate over it for its events, await `result` for its outcome, or both. */
export interface Run<Output = undefined> extends AsyncIterable<RunEvent<Output>> {
  /** Failures are results too. It resolves with 202, and never hangs, when a proposal has nobody to decide on it. */
  readonly result: Promise<RunResult<Output>>;
  /** Ends the loop at 499, and stops its commands. */
  cancel(): Promise<RunResult<Output>>;
}

const refusal = (status: number, kind: string, detail: string): FencelineError =>
  new FencelineError(problem(status, kind, detail));

/** Follows one prompt, or one resumed loop, to its outcome. */
export class LoopRun<Output> implements Run<Output> {
  readonly #session: Session;
  readonly #options: RunOptions<Output>;
  readonly #events = new EventQueue<Output>();
  readonly #offered = new Set<string>();
  readonly #outcome: Promise<RunResult<Output>>;
  #worker: Worker | undefined;
  #loop: Loop | undefined;
  #reading: "not yet" | "now" | "no longer" = "not yet";
  #awaited = false;
  #handlerFailed = false;
  #cancelled: Problem | undefined;

  /** With no prompt it resumes the unfinished loop. `onStart` runs once the loop is certain to. */
  constructor(session: Session, prompt: string | undefined, options: RunOptions<Output>, onStart: () => Promise<void>) {
    this.#session = session;
    this.#options = options;
    const listener: Listener = {
      onEvent: (event) => event.worker === MAIN && this.#events.push(event),
      onProposal: (proposal, worker) => this.#offer(proposal, worker),
      mayDecide: () => this.#mayDecide(),
    };
    const cancel = (): void => void this.cancel().catch(() => undefined);
    session.listeners.add(listener);
    options.signal?.addEventListener("abort", cancel);
    this.#outcome = session
      .holding(() => this.#follow(prompt, onStart))
      .catch((error) => this.#failure(error))
      .then((result) => {
        session.listeners.delete(listener);
        options.signal?.removeEventListener("abort", cancel);
        this.#events.push({ type: "end", result });
        return result;
      });
    if (options.signal?.aborted) cancel();
  }

  get result(): Promise<RunResult<Output>> {
    this.#awaited = true;
    this.#worker?.wake();
    return this.#outcome;
  }

  async cancel(): Promise<RunResult<Output>> {
    this.#cancelled = problem(499, "cancelled", "The run was cancelled.");
    const [worker, loop, reason] = [this.#worker, this.#loop, this.#cancelled];
    if (!worker || !loop || loop.ending) return this.#outcome;
    await this.#session.holding(() => worker.drive(loop, undefined, reason));
    await this.#outcome;
    return this.#resultOf(loop);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<RunEvent<Output>> {
    if (this.#reading !== "not yet") throw refusal(409, "already-read", "A run's events can be read only once.");
    this.#reading = "now";
    try {
      for (let event = await this.#events.take(); ; event = await this.#events.take()) {
        yield event;
        if (event.type === "end") return;
      }
    } finally {
      this.#reading = "no longer";
      this.#worker?.wake();
    }
  }

  /** A caller who has neither iterated nor asked for the result may still do either. */
  #mayDecide(): boolean {
    if (this.#options.onProposal) return !this.#handlerFailed;
    return this.#reading === "now" || (this.#reading === "not yet" && !this.#awaited);
  }

  #offer(proposal: Proposal, worker: Worker): void {
    if (this.#offered.has(proposal.id)) return;
    this.#offered.add(proposal.id);
    const decide = (decision: Decision): Promise<void> =>
      this.#session.holding(async () => worker.decide(proposal.id, decision));
    const event: ProposalEvent = {
      type: "proposal",
      worker: worker.state.name,
      ...proposal,
      accept: (body) => decide({ verdict: "accept", body: typeof body === "string" ? body : undefined }),
      reject: (reason) => decide({ verdict: "reject", reason: reason === undefined ? undefined : String(reason) }),
    };
    this.#events.push(event);
    (async () => this.#options.onProposal?.(event))().catch((error) => {
      if (worker.pendingProposal?.id !== proposal.id) return;
      this.#handlerFailed = true;
      this.#events.push({
        type: "notice",
        worker: event.worker,
        notice: notice("error", "handler_failed", `onProposal threw: ${messageOf(error)}`),
      });
      worker.wake();
    });
  }

  async #follow(prompt: string | undefined, onStart: () => Promise<void>): Promise<RunResult<Output>> {
    const [options, { services }] = [this.#options, this.#session];
    if (prompt !== undefined && (typeof prompt !== "string" || !prompt.trim()))
      throw refusal(400, "empty-prompt", "The prompt is empty.");
    const worker = await this.#session.worker(MAIN);
    if (prompt === undefined && !worker.state.loop)
      throw refusal(404, "nothing-to-resume", `The workspace ${this.#session.name} has no unfinished loop.`);

    const terms = worker.state.loop?.terms ?? (await newTerms(options, services));
    await onStart();
    // No `await` from here to the drive: the loop that is joined must be the one that was checked.
    if (worker.state.loop) refuseOtherTerms(worker.state.loop.terms, options, services);
    const equipment = equip(worker.state.loop?.terms ?? terms, options, services, worker.isRunning);
    let loop = worker.state.loop ?? worker.queue(terms);
    if (prompt !== undefined) worker.prompt(loop, prompt);
    this.#worker = worker;
    worker.wake();

    // If the loop ends before it has seen this prompt, the prompt moves to the next loop, and so does this run.
    for (let place = loop.prompts.length; ; ) {
      this.#loop = loop;
      const reason = await worker.drive(loop, equipment, this.#cancelled);
      const seen = Math.max(1, loop.promptsSeen);
      const next =
        prompt !== undefined && place > seen && loop.ending?.status !== 499
          ? worker.state.loops[loop.number]
          : undefined;
      if (!next) return this.#resultOf(loop, reason);
      [loop, place] = [next, place - seen];
    }
  }

  async #resultOf({ ending, requests }: Loop, reason?: Problem): Promise<RunResult<Output>> {
    const usage = billOf(requests);
    if (!ending) return { status: 202, reason, usage };
    const { output: schema } = this.#options;
    const output = schema && ending.status === 200 ? await readOutput(ending.content ?? "", schema) : undefined;
    return { ...ending, ...(output?.ok && { output: output.value }), usage };
  }

  #failure(error: unknown): RunResult<Output> {
    const cause =
      error instanceof FencelineError
        ? error.problem
        : problem(500, "engine-fault", `The engine failed: ${messageOf(error)}`, {
            stack: error instanceof Error ? error.stack : undefined,
          });
    return { status: cause.status, problem: cause, usage: billOf(this.#loop?.requests ?? []) };
  }
}
