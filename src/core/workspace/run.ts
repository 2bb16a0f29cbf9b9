import { billOf } from "../accounting/bill.ts";
import { notice } from "../contracts/notice.ts";
import { FencelineError, messageOf, type Problem, problem, refusal } from "../contracts/result.ts";
import { deferred } from "../contracts/waiting.ts";
import type { LoopTerms } from "../journal/facts.ts";
import { type Loop, schemaNameOf } from "../state/loop.ts";
import type { Listener, Request } from "../workers/audience.ts";
import type { RunEvent, RunResult } from "../workers/events.ts";
import type { Session } from "../workers/session.ts";
import type { Worker } from "../workers/worker.ts";
import { EventQueue } from "./event-queue.ts";
import type { Handle } from "./handle.ts";
import { readOutput } from "./output.ts";
import { markCarriedOn, requestEvent } from "./requests.ts";
import { equip, newTerms, type RunOptions, refuseOtherTerms, schemaIn } from "./terms.ts";

const CANCELLED = problem(499, "cancelled", "The run was cancelled.");

/** What a new loop is part of, if a flow or a room starts it. */
type Part = Pick<LoopTerms, "purpose" | "room" | "single">;

/** Where in its conversation a run began to follow. */
export interface RunStart {
  loop: number;
  /** How many rows the log had. Every later one is an event of the run. */
  rows: number;
}

/** A loop at work. Iterate over it for its events, await `result` for its outcome, or both. */
export interface Run<Output = undefined> extends AsyncIterable<RunEvent<Output>> {
  /** Failures are results too. It resolves with 202, and never hangs, when a proposal has nobody to decide on it. */
  readonly result: Promise<RunResult<Output>>;
  /** Resolves once the prompt is in the journal, and rejects if the run was refused. */
  readonly started: Promise<RunStart>;
  /** Ends the loop at 499, and stops its commands and its children. */
  cancel(): Promise<RunResult<Output>>;
}

const usageOf = (loop: Loop | undefined): RunResult["usage"] =>
  billOf(loop ? [...loop.requests, ...loop.delegated] : []);

/** Follows one prompt, or one resumed loop, to its outcome. */
export class LoopRun<Output> implements Run<Output> {
  readonly #handle: Handle;
  readonly #session: Session;
  readonly #options: RunOptions<Output>;
  readonly #part: Part;
  readonly #events = new EventQueue<RunEvent<Output>>();
  /** The requests that it has passed on, each with whether its handler has thrown. */
  readonly #offered = new Map<string, boolean>();
  readonly #outcome: Promise<RunResult<Output>>;
  readonly #start = deferred<RunStart>();
  readonly #listener: Listener;
  #following: { worker: Worker; loop: Loop } | undefined;
  #reading: "not yet" | "now" | "no longer" = "not yet";
  #awaited = false;
  #cancelled: Problem | undefined;

  /** With no prompt it resumes the unfinished loop. */
  constructor(
    handle: Handle,
    conversation: string,
    prompt: string | undefined,
    options: RunOptions<Output>,
    part: Part = {},
  ) {
    const { session } = handle;
    this.#handle = handle;
    this.#session = session;
    this.#options = options;
    this.#part = part;
    this.#listener = {
      conversation,
      onEvent: (event) => this.#events.push(event),
      onRequest: (request, worker) => this.#offer(request, worker),
      onCancel: () => {
        this.#cancelled = CANCELLED;
      },
    };
    const cancel = (): void => void this.cancel().catch(() => undefined);
    session.audience.listeners.add(this.#listener);
    options.signal?.addEventListener("abort", cancel);
    this.#outcome = session
      .holding(async () => this.#follow(await session.worker(conversation), prompt))
      .catch((error) => this.#failure(error))
      .then((result) => {
        session.audience.listeners.delete(this.#listener);
        options.signal?.removeEventListener("abort", cancel);
        this.#events.push({ type: "end", result });
        this.#session.rouse();
        return result;
      });
    if (options.signal?.aborted) cancel();
  }

  get result(): Promise<RunResult<Output>> {
    this.#awaited = true;
    this.#session.rouse();
    return this.#outcome;
  }

  get started(): Promise<RunStart> {
    return Promise.race([this.#start.promise, this.#outcome]).then(async (first) => {
      if ("status" in first) throw new FencelineError(first.problem as Problem);
      await this.#session.journal.commit();
      return first;
    });
  }

  async cancel(): Promise<RunResult<Output>> {
    this.#cancelled = CANCELLED;
    const { worker, loop } = this.#following ?? {};
    if (!worker || !loop || loop.ending) return this.#outcome;
    const { session } = this.#handle;
    const current = await session.holding(async () => {
      const [reloaded, index] = [await session.worker(worker.name), loop.number - 1];
      await reloaded.drive(reloaded.state.loops[index] ?? loop, undefined, CANCELLED);
      return reloaded.state.loops[index] ?? loop;
    });
    await this.#outcome;
    return this.#resultOf(current);
  }
  async *[Symbol.asyncIterator](): AsyncGenerator<RunEvent<Output>> {
    if (this.#reading !== "not yet") throw refusal(409, "already-read", "A run's events can be read only once.");
    this.#reading = "now";
    try {
      yield* this.#events.untilEnd();
    } finally {
      this.#reading = "no longer";
      if (!this.#options.onProposal && !this.#options.onQuestion)
        this.#session.audience.listeners.delete(this.#listener);
      this.#session.rouse();
    }
  }

  #offer(request: Request, worker: string): boolean {
    const event = requestEvent(request, worker, this.#handle);
    const { onProposal, onQuestion, questions, pauseToAsk } = this.#options;
    const handler = event.type === "proposal" ? onProposal?.bind(undefined, event) : onQuestion?.bind(undefined, event);
    if (!this.#offered.has(event.id)) {
      this.#offered.set(event.id, false);
      this.#events.push(event);
      (async () => handler?.())().catch((error) => {
        this.#offered.set(event.id, true);
        this.#events.push({
          type: "notice",
          worker,
          notice: notice("error", "handler_failed", `The ${event.type} handler threw: ${messageOf(error)}`),
        });
        this.#session.rouse();
      });
    }
    if (handler) return !this.#offered.get(event.id);
    // A caller who has neither iterated nor asked for the result may still do either.
    const mayIterate = this.#reading === "now" || (this.#reading === "not yet" && !this.#awaited);
    return mayIterate && !pauseToAsk && (event.type === "proposal" || questions === true);
  }

  async #follow(worker: Worker, prompt: string | undefined): Promise<RunResult<Output>> {
    const [options, { services }, { state }] = [this.#options, this.#session, worker];
    if (prompt !== undefined && (typeof prompt !== "string" || !prompt.trim()))
      throw refusal(400, "empty-prompt", "The prompt is empty.");
    const terms =
      prompt === undefined || state.loop
        ? undefined
        : { ...(await newTerms(options, state.preferences, services)), ...this.#part };
    await this.#handle.markUsed();

    // No `await` from here to the drive: the loop that is joined must be the one that was checked.
    const { promptId: id, openPaths: open } = options;
    const earlier =
      id === undefined || prompt === undefined
        ? undefined
        : state.loops.findLast(({ prompts }) => prompts.some((sent) => sent.id === id));
    if (earlier?.ending) this.#start.resolve({ loop: earlier.number, rows: state.log.items.length });
    if (earlier) return earlier.ending ? this.#resultOf(earlier) : this.#follow(worker, undefined);
    const agreed = state.loop?.terms ?? terms;
    if (!agreed && prompt !== undefined) return this.#follow(worker, prompt);
    if (!agreed) throw refusal(404, "nothing-to-resume", `The workspace ${this.#handle.name} has no unfinished loop.`);
    if (state.loop) refuseOtherTerms(agreed, options, services);
    const equipment = equip(agreed, options, worker);
    if (state.loop && !worker.isRunning) markCarriedOn(worker);
    let loop = state.loop ?? worker.queue(agreed);
    if (prompt !== undefined) worker.prompt(loop, prompt, undefined, { id, open });
    this.#start.resolve({ loop: loop.number, rows: state.log.items.length });
    this.#session.rouse();

    // If the loop ends before it has seen this prompt, the prompt moves to the next loop, and so does this run.
    for (let place = loop.prompts.length; ; place = loop.prompts.findIndex(({ text }) => text === prompt) + 1) {
      this.#following = { worker, loop };
      const reason = await worker.drive(loop, equipment, this.#cancelled);
      const wasMissed = prompt !== undefined && place > Math.max(1, loop.promptsSeen) && loop.ending?.status !== 499;
      const next = wasMissed ? state.loops[loop.number] : undefined;
      if (!next) return this.#resultOf(loop, reason);
      loop = next;
    }
  }

  async #resultOf(loop: Loop, reason?: Problem): Promise<RunResult<Output>> {
    const [{ ending }, name, usage] = [loop, schemaNameOf(loop), usageOf(loop)];
    const schema = schemaIn(this.#options, name);
    if (!ending) return { status: 202, reason, usage };
    const output = schema && ending.status === 200 ? await readOutput(ending.content ?? "", schema) : undefined;
    return {
      ...ending,
      ...(output?.ok && { output: output.value }),
      ...(name !== undefined && { schema: name }),
      usage,
    };
  }

  #failure(error: unknown): RunResult<Output> {
    const stack = error instanceof Error ? error.stack : undefined;
    const cause =
      error instanceof FencelineError
        ? error.problem
        : problem(500, "engine-fault", `The engine failed: ${messageOf(error)}`, { stack });
    return { status: cause.status, problem: cause, usage: usageOf(this.#following?.loop) };
  }
}
