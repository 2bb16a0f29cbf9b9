import type {
  Engine,
  FlowDefinition,
  Problem,
  RoomDefinition,
  Run,
  RunOptions,
  RunResult,
  Undertaking,
  UndertakingOptions,
  UndertakingRun,
  Workspace,
} from "../../core/api.ts";
import { refusal } from "../../core/contracts/result.ts";
import { Tally } from "./load.ts";
import { faultOf, type Log } from "./log.ts";

/** No connection has to outlast a question, so a loop pauses at one and any instance can take the answer. */
const WATCHING = { pauseToAsk: true, questions: true };

/** Of more stopped flows and rooms than this, the oldest no longer say why. */
const KEPT_REASONS = 1_000;

type Starting = Promise<UndertakingRun<unknown>>;

export const KINDS = {
  flow: {
    start: (engine: Engine, on: Workspace, flow: unknown, input: string, options: UndertakingOptions): Starting =>
      engine.flow(on, flow as FlowDefinition, input, options),
    resume: (engine: Engine, on: Workspace, id: string, options: UndertakingOptions): Starting =>
      engine.resumeFlow(on, id, options),
  },
  room: {
    start: (engine: Engine, on: Workspace, room: unknown, question: string, options: UndertakingOptions): Starting =>
      engine.room(on, room as RoomDefinition, question, options),
    resume: (engine: Engine, on: Workspace, id: string, options: UndertakingOptions): Starting =>
      engine.resumeRoom(on, id, options),
  },
};
export type Kind = keyof typeof KINDS;

/** The turns that this node takes for a peer are listed too, but only that peer's requests move them. */
const isOurs = (kind: string): kind is Kind => Object.hasOwn(KINDS, kind);

function resumerOf({ id, kind }: Undertaking): (typeof KINDS)[Kind]["resume"] {
  if (isOurs(kind)) return KINDS[kind].resume;
  throw refusal(409, "held-by-peer", `${id} is a room that a peer holds.`, "Resume or cancel it on that peer's node.");
}

/** The runs that the server has set going. They go on whether or not a client is watching. */
export class Runs {
  readonly tally: Tally;
  readonly #engine: Engine;
  readonly #log: Log;
  /** Flows and rooms, by workspace and id. */
  readonly #underWay = new Map<string, UndertakingRun<unknown>>();
  /** Why each last stopped short. The journal has that only for one that has ended. */
  readonly #reasons = new Map<string, Problem>();

  constructor(engine: Engine, log: Log) {
    this.tally = new Tally("runs under way", engine.settings.maxRuns);
    this.#engine = engine;
    this.#log = log;
  }

  /** `childModel` becomes the conversation's preference. */
  async prompt(conversation: Workspace, text: string, options: RunOptions, childModel?: string): Promise<Run> {
    const preferences = childModel === undefined ? undefined : await conversation.preferences();
    if (preferences && preferences.childModel !== childModel)
      await conversation.setPreferences({ ...preferences, childModel });
    this.tally.refuseIfFull();
    return this.#track(conversation, conversation.run(text, { ...options, ...WATCHING }));
  }

  /** Work that was admitted once is never refused. */
  resume(conversation: Workspace): Run {
    const run = this.#track(conversation, conversation.resume(WATCHING));
    void run.result
      .then(({ status }) =>
        status === 202 || this.#engine.closed.aborted ? undefined : this.#carryOnAround(conversation),
      )
      .catch((error) => this.#log("warn", "not-resumed", { workspace: conversation.name, ...faultOf(error) }));
    return run;
  }

  /** A passage may be resumed by itself, by an answer or after a crash. Its flow or room goes on once it has ended. */
  async #carryOnAround(conversation: Workspace): Promise<void> {
    if (!conversation.worker.includes("-")) return;
    const around = (await this.#engine.undertakings(conversation)).find(
      ({ kind, ending, passages }) =>
        isOurs(kind) && !ending && passages.some(({ worker }) => worker === conversation.worker),
    );
    if (around) await this.carryOn(conversation, around);
  }

  /** Gives its id. */
  async undertake(workspace: Workspace, start: (watching: UndertakingOptions) => Starting): Promise<string> {
    const run = await start(WATCHING);
    const key = `${workspace.name}/${run.id}`;
    this.#underWay.set(key, this.#track({ name: workspace.name, worker: run.id }, run));
    this.#reasons.delete(key);
    void run.result.then(({ problem, reason = problem }) => {
      if (this.#underWay.get(key) !== run) return;
      this.#underWay.delete(key);
      if (reason) this.#reasons.set(key, reason);
      const [oldest = ""] = this.#reasons.keys();
      if (this.#reasons.size > KEPT_REASONS) this.#reasons.delete(oldest);
    });
    return run.id;
  }

  whyStopped({ name }: Workspace, id: string): Problem | undefined {
    return this.#reasons.get(`${name}/${id}`);
  }

  isUnderWay({ name }: Workspace, id: string): boolean {
    return this.#underWay.has(`${name}/${id}`);
  }

  async carryOn(workspace: Workspace, undertaking: Undertaking): Promise<void> {
    const [{ id }, resume] = [undertaking, resumerOf(undertaking)];
    if (!this.isUnderWay(workspace, id))
      await this.undertake(workspace, (watching) => resume(this.#engine, workspace, id, watching));
  }

  /** Gives the status that it ended with. */
  async cancel(workspace: Workspace, undertaking: Undertaking): Promise<number> {
    const [{ id }, resume] = [undertaking, resumerOf(undertaking)];
    const run =
      this.#underWay.get(`${workspace.name}/${id}`) ??
      (await resume(this.#engine, workspace, id, { signal: AbortSignal.abort() }));
    return (await run.cancel()).status;
  }

  /** Follows a loop that is running, and counted, already. */
  watch(conversation: Workspace): Run {
    return conversation.resume(WATCHING);
  }

  #track<R extends { result: Promise<RunResult> }>(
    { name: workspace, worker }: Pick<Workspace, "name" | "worker">,
    run: R,
  ): R {
    const [release, began] = [this.tally.add(), Date.now()];
    void run.result.then(({ status, problem, reason, usage: { costUsd } }) => {
      release();
      const outcome = { status, problem: (problem ?? reason)?.type, costUsd, ms: Date.now() - began };
      this.#log(status >= 500 ? "warn" : "info", "run", { workspace, worker, ...outcome });
    });
    return run;
  }
}
