import { billOf } from "../accounting/bill.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { FencelineError, messageOf, type Problem, problem, type Result, refusal, unwrap } from "../contracts/result.ts";
import { readSettings } from "../settings/read.ts";
import type { RunEvent } from "../workers/events.ts";
import type { Session } from "../workers/session.ts";
import { EventQueue } from "../workspace/event-queue.ts";
import type { Handle } from "../workspace/handle.ts";
import { type RunOptions, refuseUnknown } from "../workspace/terms.ts";
import { type Limits, leastOf } from "./budget.ts";
import { type Ending, type Terms, type Undertaking, undertakingOf } from "./record.ts";
import { type EntryEvent, Stage } from "./stage.ts";

const FOLLOWING = ["model", "signal", "onProposal", "onQuestion", "questions", "pauseToAsk"] as const;
const TERMS = ["proposals", "effort", "capabilities", "grant", "maxTurns", "maxCostUsd", "maxTokens"] as const;

/** As for a run. The limits are over all passages together. */
export interface UndertakingOptions extends Pick<RunOptions, (typeof FOLLOWING | typeof TERMS)[number]> {
  /** Names it. If the workspace has one of that name already, that one is carried on, on the terms that it began with. */
  id?: string;
}

/** How a flow or a room came out. With 202 it has stopped for `reason`, and can be resumed. */
export interface UndertakingResult<Details> extends Omit<Ending, "details"> {
  details?: Details;
  /** Why it stopped, at 202. */
  reason?: Problem;
  /** Of every passage. */
  usage: Accounting;
}

/** The events of each passage's run, and what is settled between them. */
export type UndertakingEvent<Details> =
  Exclude<RunEvent<unknown>, { type: "end" }> | EntryEvent | { type: "end"; result: UndertakingResult<Details> };

/** A flow or a room at work. It is followed as a run is. */
export interface UndertakingRun<Details> extends AsyncIterable<UndertakingEvent<Details>> {
  readonly id: string;
  readonly result: Promise<UndertakingResult<Details>>;
  cancel(): Promise<UndertakingResult<Details>>;
}

/** A kind of undertaking. */
export interface Play<Details> {
  kind: "flow" | "room";
  /** For a new one: its name, the JSON that `perform` will be given, and any limits of its own. Absent when resuming. */
  opening?: { name: string; subject: unknown; limits?: Limits };
  perform(subject: unknown, stage: Stage): Promise<Result<{ content: string; details: Details }>>;
}

const ID = /^[A-Za-z0-9][\w-]{0,29}$/;

const underWay = new WeakMap<Session, Set<string>>();

function termsOf(options: UndertakingOptions, own: Limits = {}): Terms {
  const { proposals, effort, capabilities, grant, maxTurns, maxCostUsd, maxTokens, model } = options;
  const asked = unwrap(readSettings({ proposals, effort, capabilities, maxTurns, maxCostUsd, maxTokens }));
  const limits = leastOf({ ...asked, loopTimeoutMs: undefined }, own);
  return { proposals, effort, capabilities, grant, model: typeof model === "string" ? model : undefined, ...limits };
}

/** Plays a flow or a room to its outcome, under the workspace's lease. */
export class Performance<Details> implements UndertakingRun<Details> {
  readonly id: string;
  readonly #session: Session;
  readonly #events = new EventQueue<UndertakingEvent<Details>>();
  readonly #controller = new AbortController();
  readonly #outcome: Promise<UndertakingResult<Details>>;
  #reading: "not yet" | "now" | "no longer" = "not yet";
  #awaited = false;
  #stage: Stage | undefined;

  constructor(handle: Handle, play: Play<Details>, options: UndertakingOptions) {
    refuseUnknown(options, ["id", ...FOLLOWING, ...TERMS]);
    const { session } = handle;
    const { id = `${play.kind}-${session.services.system.randomId(6)}`, signal } = options;
    if (typeof id !== "string" || !ID.test(id))
      throw refusal(400, "bad-name", "An id is up to 30 letters, digits, _ and -.");
    this.id = id;
    this.#session = session;
    const abort = (): void => this.#controller.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.#outcome = session
      .holding(() => this.#alone(() => this.#perform(handle, play, options)))
      .catch((error): UndertakingResult<Details> => {
        const cause =
          error instanceof FencelineError
            ? error.problem
            : problem(500, "engine-fault", `The engine failed: ${messageOf(error)}`);
        return { status: cause.status, problem: cause, usage: this.#stage?.usage ?? billOf([]) };
      })
      .then((result) => {
        signal?.removeEventListener("abort", abort);
        this.#events.push({ type: "end", result });
        return result;
      });
  }

  get result(): Promise<UndertakingResult<Details>> {
    this.#awaited = true;
    this.#session.rouse();
    return this.#outcome;
  }

  cancel(): Promise<UndertakingResult<Details>> {
    this.#controller.abort();
    return this.#outcome;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<UndertakingEvent<Details>> {
    if (this.#reading !== "not yet") throw refusal(409, "already-read", "Its events can be read only once.");
    this.#reading = "now";
    try {
      yield* this.#events.untilEnd();
    } finally {
      this.#reading = "no longer";
      this.#session.rouse();
    }
  }

  async #alone<T>(work: () => Promise<T>): Promise<T> {
    const playing = underWay.get(this.#session) ?? new Set();
    if (playing.has(this.id)) throw refusal(409, "busy", `${this.id} is under way.`);
    underWay.set(this.#session, playing.add(this.id));
    return work().finally(() => playing.delete(this.id));
  }

  #begin({ kind, opening }: Play<Details>, options: UndertakingOptions): Undertaking {
    const { state, services } = this.#session;
    if (opening && !state.undertakings.has(this.id)) {
      const { name, subject, limits } = opening;
      const fact = { step: "begun", kind, name, subject, terms: termsOf(options, limits), at: services.system.now() };
      this.#session.record({ type: "undertaking", id: this.id, fact });
    }
    const undertaking = undertakingOf(this.id, state);
    if (undertaking?.kind !== kind)
      throw refusal(404, "nothing-to-resume", `This workspace has no ${kind} named ${this.id}.`);
    if (opening && JSON.stringify(opening.subject) !== JSON.stringify(undertaking.subject))
      throw refusal(409, "other-terms", `${this.id} was begun with another definition or input.`, "Choose another id.");
    return undertaking;
  }

  /** One that has ended is not played again, so its bill is read from its passages. */
  async #usageOf({ passages, elsewhere }: Undertaking): Promise<Accounting> {
    const workers = await Promise.all(
      [...new Set(passages.map(({ worker }) => worker))].map((name) => this.#session.worker(name)),
    );
    const loops = workers.flatMap(({ state }) => state.loops);
    return billOf([...loops.flatMap(({ requests, delegated }) => [...requests, ...delegated]), ...elsewhere]);
  }

  async #perform(
    handle: Handle,
    play: Play<Details>,
    options: UndertakingOptions,
  ): Promise<UndertakingResult<Details>> {
    const { services, oversight } = this.#session;
    const undertaking = this.#begin(play, options);
    if (undertaking.ending)
      return { ...(undertaking.ending as UndertakingResult<Details>), usage: await this.#usageOf(undertaking) };
    await handle.markUsed();

    const { onProposal, onQuestion, questions, model } = options;
    const mayAnswer = (): boolean => this.#reading === "now" || (this.#reading === "not yet" && !this.#awaited);
    const following = {
      ...{ onProposal, onQuestion, questions, signal: this.#controller.signal },
      get pauseToAsk() {
        return options.pauseToAsk || !mayAnswer();
      },
    };
    const emit = (event: RunEvent<unknown> | EntryEvent): void => this.#events.push(event as UndertakingEvent<Details>);
    const stage = new Stage(undertaking, handle, this.#session, { options: following, model, emit });
    this.#stage = stage;
    const admitted = await stage.admit();
    const outcome = admitted.ok ? await play.perform(undertaking.subject, stage) : admitted;

    const { usage } = stage;
    // A passage's own refusal is on record already.
    if (!outcome.ok && outcome.problem.passage === undefined) oversight.noteRefusal(this.id, outcome.problem);
    if (!outcome.ok && !this.#controller.signal.aborted && mayPass(outcome.problem))
      return { status: 202, reason: outcome.problem, usage };
    if (!outcome.ok) for (const { worker } of undertaking.passages) await (await this.#session.worker(worker)).cancel();
    const cause = outcome.ok
      ? undefined
      : this.#controller.signal.aborted
        ? problem(499, "cancelled", "It was cancelled.")
        : outcome.problem;
    const ending = { status: cause?.status ?? 200, problem: cause, ...(outcome.ok && outcome.value) };
    stage.record({ step: "ended", ending, at: services.system.now() });
    return { ...ending, usage };
  }
}

/** What has been paid for is kept, unless it is settled that the work cannot go on. */
const mayPass = ({ status, passage }: Problem): boolean => status === 202 || (status === 503 && passage === undefined);
