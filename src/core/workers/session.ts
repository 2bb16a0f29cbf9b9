import { notice } from "../contracts/notice.ts";
import { FencelineError, type Problem, problem, refusal, unwrap } from "../contracts/result.ts";
import { deferred, serial } from "../contracts/waiting.ts";
import { Attachments } from "../functionality/attachments.ts";
import type { WorkspaceFact } from "../journal/facts.ts";
import { Journal } from "../journal/journal.ts";
import { holderName, takeLease } from "../journal/lease.ts";
import { type PatientStorage, patient } from "../journal/patience.ts";
import { streamNames } from "../journal/stream.ts";
import { limitOf } from "../settings/settings.ts";
import { markUnfinished } from "../state/marks.ts";
import { Versions } from "../state/versions.ts";
import type { WorkerState } from "../state/worker.ts";
import { type Birth, WorkspaceState } from "../state/workspace.ts";
import { Slots } from "../streams/slots.ts";
import { Audience } from "./audience.ts";
import { Branches } from "./branches.ts";
import { Oversight } from "./oversight.ts";
import type { Services } from "./services.ts";
import { Worker } from "./worker.ts";

export { CLIENT, MAIN } from "../state/workspace.ts";

/** A workspace in memory. It holds the lease only while something is being done, and catches up when it takes it. */
export class Session {
  readonly id: string;
  readonly blobs: Pick<PatientStorage, "getBlob" | "putBlob">;
  readonly services: Services;
  readonly state: WorkspaceState;
  readonly journal: Journal;
  readonly audience: Audience;
  readonly slots: Slots;
  readonly versions = new Versions();
  readonly attachments = new Attachments();
  readonly branches = new Branches(this);
  readonly oversight = new Oversight(this);
  /** The workers that are in memory. With each, so are all those above it. */
  readonly loaded = new Map<string, Worker>();
  closed: Problem | undefined;
  readonly #lease: { name: string; holder: string };
  readonly #patient: PatientStorage;
  readonly #loading = new Map<string, Promise<Worker>>();
  readonly #inTurn = serial();
  #holds = 0;

  #idle: ReturnType<typeof deferred<void>> | undefined;
  #order = 0;

  constructor(id: string, services: Services) {
    const { system, settings, patience } = services;
    const onWait = ({ detail }: Problem): void => {
      for (const worker of this.state.live)
        this.audience.emit({
          type: "notice",
          worker,
          notice: notice("warn", "storage_unavailable", `${detail} Waiting for it.`),
        });
    };
    const storage = patient(services.storage, { ...patience, onWait });
    this.id = id;
    this.#patient = storage;
    this.blobs = {
      getBlob: (digest) => storage.getBlob(streamNames.blob(id, digest)),
      putBlob: (digest, bytes) => storage.putBlob(streamNames.blob(id, digest), bytes),
    };
    this.services = services;
    this.state = new WorkspaceState(id);
    this.#lease = { name: streamNames.workspace(id), holder: holderName(system.randomId(12), settings.publicUrl) };
    this.journal = new Journal(storage, system, this.#lease, services.governor);
    this.audience = new Audience(this.state);
    this.slots = new Slots(limitOf(settings.execConcurrency));
  }

  get isBusy(): boolean {
    return this.#holds > 0 || this.audience.listeners.size > 0;
  }

  record(fact: WorkspaceFact): void {
    const wasUnfinished = this.state.isUnfinished;
    this.journal.record(this.state.stream, fact);
    markUnfinished(this.state, wasUnfinished, this.journal, this.services.storage);
    if (fact.type === "members") this.#shareMembers();
  }

  #shareMembers(): void {
    this.services.checkout?.setOverlay([...this.state.members.values()].flat());
  }

  /** A worker's stream is loaded when it is first needed. */
  async worker(name: string): Promise<Worker> {
    const known = this.loaded.get(name) ?? this.#loading.get(name);
    if (known) return known;
    const loading = this.#load(name).finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }

  async #load(name: string): Promise<Worker> {
    // Work under way waits out the database. Someone who only looks is told at once.
    const [storage, parent] = [this.journal.held ? this.#patient : this.services.storage, this.state.parentOf(name)];
    if (parent !== undefined) await this.worker(parent);
    const { system } = this.services;
    const worker = new Worker(await this.state.inheritance(name, storage, system), this);
    await worker.stream.catchUp(storage, system);
    this.loaded.set(name, worker);
    return worker;
  }

  /** A new worker, with what it inherits. */
  create(birth: Birth, state: WorkerState): Worker {
    const worker = new Worker(state, this);
    this.record({ type: "worker", ...birth });
    this.loaded.set(birth.name, worker);
    return worker;
  }

  allWorkers(): Promise<Worker[]> {
    return Promise.all([...this.state.workers.keys()].map((name) => this.worker(name)));
  }

  /** Whoever is waiting looks again. */
  rouse(): void {
    for (const worker of this.loaded.values()) worker.wake();
  }

  /** Greater than any given before in this workspace. */
  nextOrder(): number {
    this.#order = Math.max(this.#order + 1, this.services.system.now());
    return this.#order;
  }

  /** Reads what other processes have stored. While the lease is held there is nothing to read. */
  look(): Promise<void> {
    return this.#inTurn(async () => (this.journal.held ? undefined : this.#catchUp()));
  }

  async #catchUp(): Promise<void> {
    const { storage, system } = this.services;
    await this.state.stream.catchUp(storage, system);
    // A workspace may have hundreds of workers, and their streams have not moved unless another process has held it.
    if (this.state.holder === this.#lease.holder) return;
    await Promise.allSettled(this.#loading.values());
    for (const worker of this.loaded.values()) await worker.stream.catchUp(storage, system);
    this.#shareMembers();
  }

  /** Does `work` under the lease. All that it recorded is stored before this resolves. Unless `anywhere`, only on its own checkout. */
  async holding<T>(work: () => Promise<T>, where?: "anywhere"): Promise<T> {
    if (this.closed) throw new FencelineError(this.closed);
    this.#holds++;
    try {
      await this.#inTurn(() => this.#takeOver());
      if (!where) this.#checkIdentity();
      const result = await work();
      await this.journal.commit();
      return result;
    } finally {
      this.#holds--;
      await this.#inTurn(() => this.#letGoIfIdle());
    }
  }

  /** Keeps a lease that is held now until `over` resolves, and then stores what has been recorded. */
  holdUntil(over: Promise<unknown>): void {
    this.#holds++;
    void over
      .then(() => this.journal.commit())
      .catch((error) => this.abandon(error))
      .then(() => {
        this.#holds--;
        return this.#inTurn(() => this.#letGoIfIdle());
      });
  }

  #checkIdentity(): void {
    const { path, identity } = this.services.root;
    if (this.state.checkout === identity) return;
    const recovery =
      "Work on it where its files are; if these are the same files, restored or moved, open it with `rebind` (--rebind).";
    throw refusal(
      409,
      "other-checkout",
      `The folder at ${path} is not the checkout that the workspace ${this.state.name} was working on.`,
      recovery,
    );
  }

  async #takeOver(): Promise<void> {
    if (this.journal.held) return;
    const { storage, system, settings, warm } = this.services;
    const onLost = (cause: Problem): void => this.abandon(new FencelineError(cause));
    const lease = unwrap(await takeLease(this.#lease, { storage, system, leaseMs: settings.leaseMs }, onLost));
    try {
      const [streams] = await Promise.all([storage.list(this.state.stream.name), this.#catchUp()]);
      if (!unwrap(streams).includes(this.state.stream.name))
        throw refusal(404, "no-such-workspace", "The workspace has been removed.");
      this.journal.held = lease;
      if (this.state.holder !== this.#lease.holder) this.record({ type: "held", holder: this.#lease.holder });
      warm.use(this.attachments);
    } finally {
      if (!this.journal.held) await lease.release();
    }
  }

  async #letGoIfIdle(): Promise<void> {
    if (this.#holds > 0) return;
    const lease = this.journal.held;
    this.journal.held = undefined;
    await lease?.release();
    if (this.closed || this.journal.failure) {
      this.services.warm.use(this.attachments);
      await this.attachments.close();
    } else if (lease) this.services.warm.rest(this.attachments);
    this.#idle?.resolve();
  }

  /** Memory may now be ahead of storage, so nothing more is done from here. Another session can carry on from the journal. */
  abandon(error: unknown): void {
    this.journal.failure ??=
      error instanceof FencelineError ? error.problem : problem(500, "engine-fault", `The engine failed: ${error}`);
    void this.#stopWorkers(this.journal.failure);
  }

  async #stopWorkers(reason: Problem): Promise<void> {
    await Promise.all([...this.loaded.values()].map((worker) => worker.shutDown(reason)));
  }

  /** Stops every loop where it is, to be resumed later, and every command for good. */
  async close(): Promise<void> {
    this.closed = problem(503, "engine-closed", "The engine was closed.");
    this.#idle ??= deferred();
    await this.#stopWorkers(this.closed);
    await this.#inTurn(() => this.#letGoIfIdle());
    await this.#idle.promise;
  }
}
