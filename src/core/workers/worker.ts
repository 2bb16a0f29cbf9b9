import type { Authority } from "../authority/policy.ts";
import { ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { deferred } from "../contracts/waiting.ts";
import type { Purpose, Rules } from "../decisions/governor.ts";
import { isListedHost } from "../effects/remote.ts";
import { Functionality } from "../functionality/functionality.ts";
import { QUESTION } from "../functionality/question.ts";
import { type FactOf, type LoopTerms, WorkerFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Equipment } from "../loop/context.ts";
import type { Routes } from "../models/routes.ts";
import { Pages } from "../resources/remote.ts";
import { type Loop, schemaNameOf } from "../state/loop.ts";
import type { WorkerState } from "../state/worker.ts";
import { streamAddress } from "../streams/address.ts";
import { Streams } from "../streams/streams.ts";
import { Drive } from "./drive.ts";
import { eventOf } from "./events.ts";
import type { Observer } from "./observer.ts";
import { relay } from "./relay.ts";
import { ask } from "./requests.ts";
import type { Session } from "./session.ts";

const UNEQUIPPED: Equipment = { routes: [], childRoutes: [] };

/** A child runs on the child model, but its loop keeps the one that it began with if that setting has changed since. */
function equipChild({ terms: { route } }: Loop, { routes, childRoutes }: Equipment, known: Routes): Result<Equipment> {
  if (!route || route.id === childRoutes[0]?.id) return ok({ routes: childRoutes, childRoutes });
  const recalled = known.recall(route, routes[0]?.provider);
  const own = recalled.ok ? known.withFallbacks(recalled.value) : recalled;
  return own.ok ? ok({ routes: own.value, childRoutes }) : own;
}

function streamsOf(worker: Worker): Streams {
  const { session, name } = worker;
  const { system, settings, checkout } = session.services;
  return new Streams({
    system,
    slots: session.slots,
    maxStreamBytes: settings.maxStreamBytes,
    // A command may outlive the drive that started it, and its end must still be recorded.
    hold: (over) => session.holdUntil(over),
    commitIntent: () =>
      session.journal.commit({ sync: true }).then(
        () => true,
        () => false,
      ),
    ask: (stream, interaction, signal) => ask(worker, stream, interaction, signal),
    onStart({ path }, { remains }) {
      if (!remains) return;
      worker.record({ type: "stream.running", path, remains });
      session.holdUntil(Promise.resolve());
    },
    onOutput: (stream, channel, text) =>
      session.audience.emit({ type: "output", worker: name, stream: streamAddress(stream), channel, text }),
    keep({ path }, channel, text) {
      worker.record({ type: "stream.output", path, channel, text });
      session.holdUntil(Promise.resolve());
    },
    onEnd({ path, effect }, end) {
      worker.record({ type: "stream.ended", path, end });
      if (effect === "host") checkout?.invalidate();
      worker.wake();
    },
  });
}

/** An actor with a log of its own. It runs one loop at a time. What changes it needs the workspace's lease. */
export class Worker {
  readonly name: string;
  readonly state: WorkerState;
  readonly session: Session;
  readonly stream: FactStream<WorkerFact>;
  readonly streams: Streams;
  readonly functionality: Functionality;
  readonly pages = new Pages();
  observer: Observer | undefined;
  #drive: Drive | undefined;
  #woken = deferred();

  constructor(state: WorkerState, session: Session) {
    const { settings, root, checkout } = session.services;
    this.name = state.name;
    this.state = state;
    this.session = session;
    this.stream = new FactStream(streamNames.worker(session.id, state.name), WorkerFact, (fact) => state.apply(fact));
    this.streams = streamsOf(this);
    this.functionality = new Functionality(root.kit, checkout, {
      state,
      settings,
      attachments: session.attachments,
      record: (fact) => this.record(fact),
      isKnownHost: (host) => isListedHost(host, settings, root.records),
    });
  }

  get parent(): Worker | undefined {
    return this.session.loaded.get(this.session.state.parentOf(this.name) ?? "");
  }

  get supervisor(): Worker | undefined {
    return this.session.loaded.get(this.session.state.supervisorOf(this.name) ?? "");
  }

  /** The worker whose conversation this one is part of. */
  get top(): Worker {
    return this.parent?.top ?? this;
  }

  get isRunning(): boolean {
    return this.#drive !== undefined;
  }

  purposeOf(loop: Loop | undefined): Purpose {
    return loop?.terms.purpose ?? (loop && !loop.terms.route ? "program" : this.parent ? "child" : "loop");
  }

  rulesOver(loop: Loop | undefined): Rules {
    const { governor, settings } = this.session.services;
    const { grant, room } = loop?.terms ?? {};
    return governor.rules({ settings, purpose: this.purposeOf(loop), grant, room, schema: loop && schemaNameOf(loop) });
  }

  /** The engine's own five layers. The operator's are not among them, so a child is not left bound by a guard that has gone. */
  layersOver(loop: Loop | undefined): Authority {
    const { services, state } = this.session;
    return {
      service: services.settings.capabilities,
      workspace: services.own.capabilities ?? {},
      workerBound: state.workers.get(this.name)?.bound ?? {},
      worker: this.state.capabilities,
      loop: loop?.terms.capabilities ?? {},
    };
  }

  authorityOver(loop: Loop | undefined): Authority {
    return Object.assign(this.layersOver(loop), this.rulesOver(loop).layers);
  }

  record(fact: WorkerFact): void {
    const { session, state, name } = this;
    if (!session.state.workers.has(name)) session.record({ type: "worker", name });
    session.journal.record(this.stream, fact);
    this.observer?.see(fact);
    const event = eventOf(fact, name, { loop: state.loops.length, turn: state.loop?.turns ?? 0 });
    if (event) session.journal.whenCommitted(() => session.audience.emit(event));
    relay(this, fact);
  }

  /** Resolves at the next `wake`. */
  get woken(): Promise<void> {
    return this.#woken.promise;
  }

  /** Something that it may be waiting for has happened. */
  wake(): void {
    this.#woken.resolve();
    this.#woken = deferred();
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

  prompt(loop: Loop, text: string, source?: string, extras?: Pick<FactOf<"prompt">, "id" | "open">): void {
    this.record({ type: "prompt", loop: loop.number, text, source, ...extras });
    this.wake();
  }

  /** Runs a loop until it ends, or stops for the reason given. If it is running already, waits for that. */
  async drive(loop: Loop, equipment = UNEQUIPPED, ending?: Problem): Promise<Problem | undefined> {
    while (this.#drive && this.#drive.loop !== loop) await this.#drive.finished.catch(() => undefined);
    if (loop.ending) return undefined;
    this.#drive ??= new Drive(this, loop, equipment, () => {
      this.#drive = undefined;
    });
    if (ending) this.#drive.stop(ending, "ends");
    const reason = await this.#drive.finished;
    // It had already stopped for another reason when it was asked to end.
    return ending && !loop.ending ? this.drive(loop, equipment, ending) : reason;
  }

  /** Drives a child's loops in the background, while its conversation goes on. If one has to stop, all of that does. */
  work(delegator: Equipment): void {
    const working = async (): Promise<void> => {
      while (this.state.loop && this.top.#drive?.isStopping === false) {
        const equipment = equipChild(this.state.loop, delegator, this.session.services.routes);
        const reason = equipment.ok ? await this.drive(this.state.loop, equipment.value) : equipment.problem;
        if (reason) return this.top.pause(reason);
      }
    };
    this.session.holdUntil(working());
  }

  /** Ends the unfinished loop, if there is one. */
  async cancel(reason = problem(499, "cancelled", "The run was cancelled.")): Promise<void> {
    while (this.state.loop) await this.drive(this.state.loop, UNEQUIPPED, reason);
  }

  /** Stops the loop where it is, to be resumed. */
  pause(reason: Problem): void {
    this.#drive?.stop(reason, "pauses");
  }

  get stopped(): Promise<unknown> {
    return this.#drive?.finished.catch(() => undefined) ?? Promise.resolve();
  }

  /** A question is all in the journal, so it need not keep a process waiting. It is put again on resuming. */
  setQuestionsAside(): Promise<void> {
    return this.streams.stop(
      this.streams.live.filter(({ executor }) => executor === QUESTION),
      null,
    );
  }

  async shutDown(reason: Problem): Promise<void> {
    this.pause(reason);
    await this.stopped;
    await this.setQuestionsAside();
    await this.streams.stopAll(problem(499, "interrupted", `It was stopped. ${reason.detail}`));
  }
}
