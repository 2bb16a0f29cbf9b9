import { type CapabilityPolicy, intersection } from "../authority/policy.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { done, fail, ok, type Problem, type Result } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import type { Decide } from "../decisions/transforms.ts";
import type { ModelChoice } from "../models/routes.ts";
import type { System } from "../ports/system.ts";
import type { Loop } from "../state/loop.ts";
import { WorkerState } from "../state/worker.ts";
import type { RunEvent, RunResult } from "../workers/events.ts";
import type { Session } from "../workers/session.ts";
import type { Handle } from "../workspace/handle.ts";
import { LoopRun } from "../workspace/run.ts";
import type { ResumeOptions, RunOptions } from "../workspace/terms.ts";
import { Budget, type Charge, type Limits, leastOf } from "./budget.ts";
import type { Undertaking, UndertakingFact } from "./record.ts";

/** One piece of model work. */
export interface Passage extends Pick<RunOptions<unknown>, "model" | "instructions" | "output" | "outputs" | "grant"> {
  /** Unique in the undertaking. A passage that has finished is never run, or paid for, again. */
  key: string;
  /** Passages of one actor share a conversation, so a whole loop remembers its earlier ones. */
  actor: string;
  /** One model call with no tools, or a whole loop on the workspace's files. */
  mode: "call" | "loop";
  prompt: string;
  /** These can only take away from what the undertaking has. */
  capabilities?: CapabilityPolicy;
  limits?: Limits;
}

/** What a passage made. */
export interface Product {
  content: string;
  /** With a schema, the value. */
  output?: unknown;
  worker: string;
  model?: string;
  charge: Charge;
}

/** Something that an undertaking has settled, told once it is in the journal. */
export interface EntryEvent {
  type: "entry";
  undertaking: string;
  key: string;
  value?: unknown;
}

/** Whoever is following the undertaking. `options` are given to each passage's run. */
export interface Follower {
  readonly options: Pick<ResumeOptions, "signal" | "onProposal" | "onQuestion" | "questions" | "pauseToAsk">;
  readonly model?: ModelChoice;
  emit(event: RunEvent<unknown> | EntryEvent): void;
}

export const chargeOf = ({ requests, delegated, modelTurns, activeMs }: Loop): Charge => ({
  requests: [...requests, ...delegated],
  turns: modelTurns,
  activeMs,
});

/**
 * What a flow or a room is played on. To resume one, it is played again from its start: whatever it has `settled`, and
 * every passage that has finished, comes back from the journal. So all else that it does must follow from those.
 */
export class Stage {
  readonly id: string;
  readonly system: System;
  /** Asks a hook, and puts the decision on record. Do so inside `settle`, so that it is asked only once. */
  readonly decide: Decide;
  readonly #handle: Handle;
  readonly #session: Session;
  readonly #undertaking: Undertaking;
  readonly #follower: Follower;
  readonly #entries: Map<string, unknown>;
  readonly #budget = new Budget();
  readonly #scene: { purpose: "passage" | "room-turn"; room?: string };

  constructor(undertaking: Undertaking, handle: Handle, session: Session, follower: Follower) {
    const { id, kind, name, entries } = undertaking;
    this.id = id;
    this.system = session.services.system;
    this.decide = session.oversight.decider(
      id,
      () => this.rules,
      () => `${session.id}/${id}`,
    );
    this.#handle = handle;
    this.#session = session;
    this.#undertaking = undertaking;
    this.#follower = follower;
    this.#entries = new Map(entries.map(({ key, value }) => [key, value]));
    this.#scene = kind === "flow" ? { purpose: "passage" } : { purpose: "room-turn", room: name };
    session.services.checkout?.invalidate();
  }

  get rules(): Rules {
    const { governor, settings } = this.#session.services;
    return governor.rules({ settings, ...this.#scene });
  }

  /** Of every passage so far. */
  get usage(): Accounting {
    return this.#budget.usage;
  }

  /** The model of a passage that names none. Undefined is the engine's. */
  get model(): ModelChoice | undefined {
    return this.#follower.model ?? this.#undertaking.terms.model;
  }

  /** Aborts when the undertaking is cancelled. */
  get signal(): AbortSignal | undefined {
    return this.#follower.options.signal;
  }

  record(fact: UndertakingFact): void {
    this.#session.record({ type: "undertaking", id: this.id, fact });
  }

  /** Stores what has been recorded. Call it before anything leaves this node. */
  commit(): Promise<void> {
    return this.#session.journal.commit();
  }

  /** Reads the latest policy. Refuses if that stops all work, or the undertaking has been cancelled. */
  async admit(): Promise<Result<void>> {
    await this.#session.services.governor.catchUp(this.#undertaking.terms);
    if (this.signal?.aborted) return fail(499, "cancelled", "It was cancelled.");
    const { refusal } = this.rules;
    return refusal ? { ok: false, problem: refusal } : done;
  }

  /** For a refusal that the undertaking goes on from. One that ends it is noted anyway. */
  noteRefusal(cause: Problem): void {
    this.#session.oversight.noteRefusal(this.id, cause);
  }

  settled<T>(key: string): T | undefined {
    return this.#entries.get(key) as T | undefined;
  }

  /** The JSON value that was settled under this key, or else what `work` gives now. A failure is not kept. */
  async settle<T>(key: string, work: () => Promise<Result<T>> | Result<T>): Promise<Result<T>> {
    if (this.#entries.has(key)) return ok(this.#entries.get(key) as T);
    const result = await work();
    if (!result.ok) return result;
    const { value } = result;
    this.#entries.set(key, value);
    this.record({ step: "entry", key, value });
    this.#session.journal.whenCommitted(() => this.#follower.emit({ type: "entry", undertaking: this.id, key, value }));
    return result;
  }

  /** Whether a passage has been started, by this process or an earlier one. */
  hasBegun(key: string): boolean {
    return this.#undertaking.passages.some((passage) => passage.key === key);
  }

  /** What the next piece of work may use. */
  remainder(): Result<Limits> {
    return this.#budget.remainder(this.#undertaking.terms, this.rules);
  }

  /** Counts work that does not go through `pass` this time. */
  charge(charge: Charge): void {
    this.#budget.charge(charge);
  }

  /** Counts work that another node has just done. No conversation here has its bill, so that is kept. */
  chargeElsewhere(key: string, charge: Charge): void {
    this.charge(charge);
    this.record({ step: "billed", key, requests: [...charge.requests] });
  }

  /** Puts the whole undertaking under a peer's limits too. */
  narrow(limits: Limits, source: string): void {
    this.#budget.cap(limits, source);
  }

  #termsFor({ model, instructions, capabilities, grant, limits = {} }: Passage): Result<RunOptions<unknown>> {
    const { terms } = this.#undertaking;
    const left = this.remainder();
    if (!left.ok) return left;
    if (grant && terms.grant && grant !== terms.grant)
      return fail(403, "wider-policy", `This runs under ${terms.grant}, so a passage cannot take another set.`);
    return ok({
      ...{ proposals: terms.proposals, effort: terms.effort, instructions, ...leastOf(left.value, limits) },
      model: model ?? this.model,
      grant: terms.grant ?? grant,
      capabilities: intersection([terms.capabilities ?? {}, capabilities ?? {}]),
    });
  }

  async #follow(worker: string, passage: Passage, terms: RunOptions<unknown>): Promise<RunResult<unknown>> {
    const { key: promptId, prompt, mode, output, outputs } = passage;
    const following = this.#follower.options;
    const options = {
      ...{ ...following, ...terms, promptId, output, outputs },
      // It changes when the follower stops reading.
      get pauseToAsk() {
        return following.pauseToAsk;
      },
    };
    const run = new LoopRun<unknown>(this.#handle, worker, prompt, options, {
      ...this.#scene,
      single: mode === "call" || undefined,
    });
    for await (const event of run) if (event.type !== "end") this.#follower.emit(event);
    return run.result;
  }

  /** Runs a passage under the shared budget. A Problem with status 202 means that it is waiting, and can be resumed. */
  async pass(passage: Passage): Promise<Result<Product>> {
    const [session, { key, actor }] = [this.#session, passage];
    const worker = `${this.id}-${actor.replace(/[^\w-]/g, "_")}`;
    if (!session.state.workers.has(worker)) session.create({ name: worker }, new WorkerState(worker));
    const { state } = await session.worker(worker);
    const loopOf = (): Loop | undefined => state.loops.findLast(({ prompts }) => prompts.some(({ id }) => id === key));

    const terms = loopOf()
      ? ok({ model: loopOf()?.ending ? undefined : (passage.model ?? this.#follower.model) })
      : this.#termsFor(passage);
    if (!terms.ok) return terms;
    if (!this.hasBegun(key)) {
      this.#undertaking.passages.push({ key, worker });
      this.record({ step: "passage", key, worker });
    }
    const { status, content = "", output, problem, reason } = await this.#follow(worker, passage, terms.value);
    const loop = loopOf();
    const charge = loop ? chargeOf(loop) : { requests: [], turns: 0, activeMs: 0 };
    this.#budget.charge(charge);
    if (status === 200)
      return ok({ content, output, worker, model: (loop?.chosen.route ?? loop?.terms.route)?.id, charge });
    // Only a loop that has ended has failed for good.
    const given = problem ?? reason ?? fail(status, "stopped", "The passage stopped.").problem;
    const cause = this.#budget.attribute(given, this.#undertaking.terms, passage.limits ?? {}, this.rules);
    if (cause.code !== given.code) this.noteRefusal(cause);
    return {
      ok: false,
      problem: loop && !loop.ending ? { ...cause, status: 202, passage: key } : { ...cause, passage: key },
    };
  }
}
