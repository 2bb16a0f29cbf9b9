import type { Checkout } from "../checkout/checkout.ts";
import { FencelineError, type Problem, problem, unwrap } from "../contracts/result.ts";
import { deferred, serial } from "../contracts/waiting.ts";
import { type Proposal, WorkspaceFact } from "../journal/facts.ts";
import { Journal } from "../journal/journal.ts";
import { takeLease } from "../journal/lease.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Routes } from "../models/routes.ts";
import type { Formats } from "../ports/formats.ts";
import type { Search } from "../ports/search.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import type { Settings } from "../settings/settings.ts";
import { Entries } from "../state/entries.ts";
import { Versions } from "../state/versions.ts";
import type { WorkerEvent } from "./events.ts";
import { Worker } from "./worker.ts";

export interface Services {
  storage: Storage;
  system: System;
  settings: Settings;
  formats: Formats;
  search: Search;
  routes: Routes;
  checkout?: Checkout;
}

/** Someone who is following a workspace. */
export interface Listener {
  onEvent(event: WorkerEvent): void;
  onProposal(proposal: Proposal, worker: Worker): void;
  /** False once it is certain that this listener will decide nothing. */
  mayDecide(): boolean;
}

/** A workspace in memory. It holds the lease only while something is being done, and catches up when it takes it. */
export class Session {
  readonly name: string;
  readonly services: Services;
  readonly journal: Journal;
  readonly stream: FactStream<WorkspaceFact>;
  readonly shared = new Entries();
  readonly workerNames = new Set<string>();
  readonly versions = new Versions();
  readonly listeners = new Set<Listener>();
  readonly #lease: { name: string; holder: string };
  readonly #workers = new Map<string, Promise<Worker>>();
  readonly #inTurn = serial();
  #holds = 0;
  #release: (() => Promise<void>) | undefined;
  #idle: ReturnType<typeof deferred<void>> | undefined;
  #closed: Problem | undefined;
  #order = 0;

  constructor(name: string, services: Services) {
    this.name = name;
    this.services = services;
    this.#lease = { name: streamNames.workspace(name), holder: services.system.randomId(12) };
    this.journal = new Journal(services.storage, services.system, this.#lease);
    this.stream = new FactStream(streamNames.workspace(name), WorkspaceFact, (fact) => {
      if (fact.type === "worker") this.workerNames.add(fact.name);
      if (fact.type === "entry") this.shared.apply(fact.path, fact.hunks);
    });
  }

  /** A worker's stream is loaded when it is first needed. */
  worker(name: string): Promise<Worker> {
    const known = this.#workers.get(name);
    if (known) return known;
    const worker = new Worker(name, this);
    const loading = worker.stream.catchUp(this.services.storage).then(() => worker);
    this.#workers.set(name, loading);
    loading.catch(() => this.#workers.delete(name));
    return loading;
  }

  allWorkers(): Promise<Worker[]> {
    return Promise.all([...this.workerNames].map((name) => this.worker(name)));
  }

  nextOrder(): number {
    this.#order = Math.max(this.#order + 1, this.services.system.now());
    return this.#order;
  }

  emit(event: WorkerEvent): void {
    for (const listener of this.listeners) listener.onEvent(event);
  }

  /** Reads what other processes have stored. While the lease is held there is nothing to read. */
  look(): Promise<void> {
    return this.#inTurn(async () => (this.#release ? undefined : this.#catchUp()));
  }

  async #catchUp(): Promise<void> {
    const { storage } = this.services;
    await this.stream.catchUp(storage);
    for (const worker of await Promise.all(this.#workers.values())) await worker.stream.catchUp(storage);
  }

  /** Does `work` under the lease. All that it recorded is stored before this resolves. */
  async holding<T>(work: () => Promise<T>): Promise<T> {
    if (this.#closed) throw new FencelineError(this.#closed);
    this.#holds++;
    try {
      await this.#inTurn(() => this.#takeOver());
      const result = await work();
      await this.journal.commit();
      return result;
    } finally {
      this.#holds--;
      await this.#inTurn(() => this.#letGoIfIdle());
    }
  }

  async #takeOver(): Promise<void> {
    if (this.#release) return;
    const { storage, system, settings } = this.services;
    const release = unwrap(
      await takeLease(this.#lease, { storage, system, leaseMs: settings.leaseMs }, (cause) => void this.abandon(cause)),
    );
    try {
      await this.#catchUp();
      this.#release = release;
    } finally {
      if (!this.#release) await release();
    }
  }

  async #letGoIfIdle(): Promise<void> {
    if (this.#holds > 0) return;
    const release = this.#release;
    this.#release = undefined;
    await release?.();
    this.#idle?.resolve();
  }

  /** Nothing more can be stored from here, so nothing more may be done. Another session can carry on from the journal. */
  async abandon(cause: Problem): Promise<void> {
    this.journal.failure ??= cause;
    await this.#stopWorkers(cause);
  }

  async #stopWorkers(reason: Problem): Promise<void> {
    const loaded = await Promise.allSettled(this.#workers.values());
    await Promise.all(loaded.map((worker) => worker.status === "fulfilled" && worker.value.shutDown(reason)));
  }

  get closed(): Problem | undefined {
    return this.#closed;
  }

  /** Stops every loop where it is, to be resumed later, and every command for good. */
  async close(): Promise<void> {
    this.#closed = problem(503, "engine-closed", "The engine was closed.");
    this.#idle ??= deferred();
    await this.#stopWorkers(this.#closed);
    await this.#inTurn(() => this.#letGoIfIdle());
    await this.#idle.promise;
  }
}
