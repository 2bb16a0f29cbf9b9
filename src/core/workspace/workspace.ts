import * as v from "valibot";
import type { CapabilityPolicy } from "../authority/policy.ts";
import { FencelineError, refusal, unwrap } from "../contracts/result.ts";
import { VERBS, type Verb, type VerbInput } from "../functionality/definitions.ts";
import type { WorkerId } from "../history/replay.ts";
import { type TurnSummary, type TurnView, turnsOf, viewTurn } from "../history/turns.ts";
import { Preferences } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import { readSettings } from "../settings/read.ts";
import { WorkerState } from "../state/worker.ts";
import { type LogRow, logRow } from "../workers/events.ts";
import { CLIENT, MAIN, type Session } from "../workers/session.ts";
import { claimName } from "../workers/team.ts";
import type { Worker } from "../workers/worker.ts";
import { Allowances } from "./allowances.ts";
import { type ForkOptions, forkConversation } from "./fork.ts";
import type { Handle } from "./handle.ts";
import { look } from "./look.ts";
import { runProgram } from "./program.ts";
import { type Progress, progressOf } from "./progress.ts";
import { type ProposedFile, proposedFile } from "./proposed.ts";
import { type Answers, type PendingRequest, pendingRequests, settle } from "./requests.ts";
import { LoopRun, type Run } from "./run.ts";
import { type Standing, standingOf } from "./standing.ts";
import {
  type Capabilities,
  capabilitiesOf,
  describeFamily,
  type FamilySummary,
  type LoopSummary,
  summaryOf,
  type WorkerSummary,
} from "./summaries.ts";
import { type ProgramOptions, type ResumeOptions, type RunOptions, refuseOtherTerms } from "./terms.ts";
import { type UndoOptions, type UndoReport, undo } from "./undo.ts";

/** A durable conversation on one set of files. */
export class Workspace {
  /** The real path of its root, if it is on a disk. */
  readonly root: string | undefined;
  /** The conversation that this object speaks to: `main`, or a fork. */
  readonly worker: string;
  /** The command prefixes and web hosts that need no review in this checkout. */
  readonly allowances: Allowances;
  readonly #handle: Handle;

  /** @internal */
  constructor(handle: Handle, worker = MAIN) {
    this.root = handle.services.root.path;
    this.worker = worker;
    this.allowances = new Allowances(handle.services.root.records);
    this.#handle = handle;
  }

  /** @internal */
  static handleOf(workspace: Workspace): Handle {
    return workspace.#handle;
  }

  get name(): string {
    return this.#handle.name;
  }

  /** Those that it was created with. */
  get labels(): Readonly<Record<string, string>> {
    return this.#handle.labels;
  }

  #holding<T>(work: (worker: Worker, session: Session) => Promise<T> | T): Promise<T> {
    const { session } = this.#handle;
    return session.holding(async () => work(await session.worker(this.worker), session));
  }

  async #looking(name = this.worker): Promise<Worker> {
    const { session } = this.#handle;
    await session.look();
    if (session.state.workers.has(name) || name === MAIN || name === CLIENT) return session.worker(name);
    throw refusal(404, "unknown-worker", `There is no worker named ${name}.`);
  }

  /** What a running loop has recorded is reported only once it is stored. */
  async #reading<T>(name: string | undefined, read: (worker: Worker) => T | Promise<T>): Promise<T> {
    const worker = await this.#looking(name);
    const seen = await read(worker);
    if (worker.session.journal.held) await worker.session.journal.commit();
    return seen;
  }

  /** Gives the model a task. While a loop is unfinished, the prompt joins it and steers it. */
  run<Output = undefined>(prompt: string, options: RunOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#handle, this.worker, prompt ?? "", options);
  }

  /** Throws what `run` would, if these options could not join the unfinished loop. It changes nothing. */
  checkTerms(options: RunOptions<unknown>): Promise<void> {
    return this.#reading(
      this.worker,
      ({ state: { loop }, session }) => loop && refuseOtherTerms(loop.terms, options, session.services),
    );
  }

  /** Carries on the unfinished loop. A pending proposal or question is put again, under the same id. */
  resume<Output = undefined>(options: ResumeOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#handle, this.worker, undefined, options);
  }

  /** Ends the unfinished loop at 499, with every worker below it, whether or not it is running. */
  cancel(): Promise<void> {
    for (const listener of this.#handle.session.audience.listeners)
      if (listener.conversation === this.worker) listener.onCancel?.();
    return this.#holding((worker) => worker.cancel());
  }

  /** Runs operations with no model, under the conversation's tools and policy. The caller wrote them, so nothing is proposed. */
  do(text: string, options: ProgramOptions = {}): Promise<LogRow[]> {
    return this.#handle.inClientOrder(() =>
      this.#holding(async (worker) => {
        await this.#handle.markUsed();
        return runProgram(text, options, worker);
      }),
    );
  }

  /** What one READ would show the conversation, without a row in any log. */
  async look(text: string, { capabilities }: Pick<ProgramOptions, "capabilities"> = {}): Promise<Draft[]> {
    return look(await this.#looking(), text, capabilities);
  }

  /** The proposals and questions that are waiting, here or below. Once they are answered, `resume` carries on. */
  pending(): Promise<PendingRequest[]> {
    return this.#reading(this.worker, (worker) => pendingRequests(worker, this.#handle));
  }

  /** Answers several of them at once. If one answer is refused, none is taken. */
  settle(answers: Answers): Promise<void> {
    return settle(answers, this.#handle);
  }

  /** The file as a waiting proposal would leave it: the text to start from, for accepting it with other text. */
  proposed(id: string): Promise<ProposedFile> {
    return this.#reading(this.worker, (worker) => proposedFile(worker, id));
  }

  /** Whether the conversation has an unfinished loop, and what that is waiting for. */
  standing(): Promise<Standing> {
    return this.#reading(this.worker, (worker) => standingOf(worker, this.#handle));
  }

  /** Puts back the files that the last loop wrote, or the turns after a given one. What commands did is not undone. */
  undo(options: UndoOptions = {}): Promise<UndoReport> {
    return this.#holding((worker) => undo(worker, options));
  }

  /** A new conversation that remembers this one up to a turn. It shares the files, so with `undo` it is a rewind. */
  fork(options: ForkOptions = {}): Promise<Workspace> {
    return this.#holding(async (worker) => new Workspace(this.#handle, await forkConversation(worker, options)));
  }

  /** Another conversation of this workspace, such as an earlier fork. With `create`, an unknown name starts an empty one. */
  async conversation(name: string, { create = false } = {}): Promise<Workspace> {
    const isNew = ({ state }: Session): boolean => name !== MAIN && !state.workers.has(name);
    if (create && isNew((await this.#looking()).session)) {
      await this.#holding(
        (_, session) =>
          isNew(session) && session.create({ name: unwrap(claimName(name, name, session)) }, new WorkerState(name)),
      );
    }
    const worker = await this.#looking(name);
    if (worker.parent || name === CLIENT)
      throw refusal(400, "not-a-conversation", `${name} is not a conversation of its own.`);
    return new Workspace(this.#handle, name);
  }

  /** The families that `manage` knows here, each with the shape of its definitions. */
  async families(): Promise<FamilySummary[]> {
    return Promise.all((await this.#looking()).functionality.families.map(describeFamily));
  }

  /** One of the six verbs on `members`, `skills`, `mcp` or `agents`. A change is refused while the loop is running. */
  manage<V extends Verb>(
    family: string,
    verb: V,
    input?: VerbInput<V>,
    { capabilities = {} }: Pick<ProgramOptions, "capabilities"> = {},
  ): Promise<unknown> {
    return this.#holding(async (worker, { services }) => {
      // A verb may start a server before anything is committed.
      await services.governor.catchUp();
      const { refusal: halted } = worker.rulesOver(undefined);
      if (halted) throw new FencelineError(halted);
      const {
        functionality: { families, definitions },
        isRunning,
      } = worker;
      const named = families.find(({ name }) => name === family);
      if (!named || !VERBS.includes(verb)) {
        throw refusal(
          404,
          "unknown-action",
          `There is no ${family} ${verb}.`,
          `The families are ${families.map(({ name }) => name).join(", ")}, and the verbs ${VERBS.join(", ")}.`,
        );
      }
      if (isRunning && verb !== "list" && verb !== "discover")
        throw refusal(409, "busy", "The conversation is at work.", "Try again when its run is over.");
      const authority = { ...worker.authorityOver(undefined), loop: capabilities };
      const checked = unwrap(definitions.check(named, verb, input ?? {}, "client"));
      return unwrap(await definitions.perform(named, verb, checked, { author: "client", authority }));
    });
  }

  /** The policies over this conversation, or over one of the workers below it. */
  async capabilities(worker?: string): Promise<Capabilities> {
    return capabilitiesOf(await this.#looking(worker));
  }

  /** Replaces the conversation's own layer, from its next operation on. The others still bind it. */
  setCapabilities(policy: CapabilityPolicy): Promise<Capabilities> {
    return this.#holding((worker) => {
      worker.record({ type: "capabilities", policy: unwrap(readSettings({ capabilities: policy })).capabilities });
      return capabilitiesOf(worker);
    });
  }

  /** The models and effort of this conversation's new loops, where they differ from the settings. */
  preferences(): Promise<Preferences> {
    return this.#reading(this.worker, ({ state }) => ({ ...state.preferences }));
  }

  /** Replaces them. A loop's own never change, so this is refused while one is unfinished. */
  setPreferences(preferences: Preferences): Promise<void> {
    return this.#holding((worker, { services }) => {
      if (!v.is(Preferences, preferences))
        throw refusal(400, "bad-preferences", "Preferences are `model`, `childModel` and `effort`, each a name.");
      if (worker.state.loop)
        throw refusal(409, "busy", "The conversation has an unfinished loop.", "Let it finish, or cancel it.");
      for (const model of [preferences.model, preferences.childModel])
        if (model !== undefined) unwrap(services.routes.pick(model));
      worker.record({ type: "preferences", preferences: { ...preferences } });
    });
  }

  /** Its history and its workers stay as they are. */
  rename(name: string): Promise<void> {
    return this.#handle.rename(name);
  }

  /** Every worker, in order of birth. */
  async workers(): Promise<WorkerSummary[]> {
    const { state } = (await this.#looking()).session;
    return [...state.workers.values()].map(({ name, parent }) => ({ name, parent, live: state.live.has(name) }));
  }

  /** Every row of a worker's log, retired ones included. `client` is the worker that runs `do`. */
  log(worker?: string): Promise<LogRow[]> {
    return this.#reading(worker, ({ state }) => state.log.items.map(({ row }) => logRow(row)));
  }

  /** A worker's loops, oldest first. */
  loops(worker?: string): Promise<LoopSummary[]> {
    return this.#reading(worker, ({ state }) => state.loops.map((loop) => summaryOf(loop, state)));
  }

  /** Where a worker's log ends, and what is on its way into it. */
  progress(worker?: string): Promise<Progress> {
    return this.#reading(worker, progressOf);
  }

  /** The weight and the bill of each turn on which a worker's model was sent a packet. It reads the whole journal. */
  async turns(worker?: string): Promise<TurnSummary[]> {
    const id = await this.#stored(worker);
    return id ? turnsOf(this.#handle.services, id) : [];
  }

  /** What a worker's model was sent on one turn, given as `loop/turn`, and what it replied. */
  async turn(name: string, worker?: string): Promise<TurnView> {
    const id = await this.#stored(worker);
    if (!id) throw refusal(404, "no-such-turn", "The worker has had no turn.");
    return viewTurn(this.#handle.services, id, name);
  }

  /** `main` and `client` have no history until they are first used. */
  #stored(worker: string | undefined): Promise<WorkerId | undefined> {
    return this.#reading(worker, ({ name, session }) =>
      session.state.workers.has(name) ? { workspace: this.#handle.id, worker: name } : undefined,
    );
  }
}
