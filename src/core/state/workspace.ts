import type { Clock } from "../contracts/pace.ts";
import { WorkerFact, WorkspaceFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import { applyToBatches, type Batch } from "./batches.ts";
import { Entries } from "./entries.ts";
import { WorkerState } from "./worker.ts";

type Of<T extends WorkspaceFact["type"]> = Extract<WorkspaceFact, { type: T }>;
export type Birth = Omit<Of<"worker">, "type">;

/** The worker that holds a workspace's first conversation, and the one that runs what a host writes itself. */
export const [MAIN, CLIENT] = ["main", "client"];

/** What a workspace's workers have in common: a fold over its own stream. */
export class WorkspaceState {
  readonly id: string;
  name: string;
  created: Of<"created"> | undefined;
  /** The identity of the checkout that it is bound to. */
  checkout: string | undefined;
  /** The process that last wrote to it. */
  holder: string | undefined;
  usedAt = 0;
  readonly stream: FactStream<WorkspaceFact>;
  readonly shared = new Entries();
  readonly workers = new Map<string, Birth>();
  /** Workers with an unfinished loop. */
  readonly live = new Set<string>();
  /** How many times it has become unfinished. */
  spells = 0;
  /** Branch batches that are not over, oldest first. */
  readonly batches: Batch[] = [];
  /** Every change to a shared entry. Each worker knows how far it has read. */
  readonly announcements: Of<"announced">[] = [];
  /** Each worker's enabled `members` definitions. */
  readonly members = new Map<string, Of<"members">["rules"]>();

  /** The facts of each flow and room, by its id. */
  readonly undertakings = new Map<string, unknown[]>();

  constructor(id: string) {
    this.id = id;
    this.name = id;
    this.stream = new FactStream(streamNames.workspace(id), WorkspaceFact, (fact) => {
      if ("at" in fact) this.usedAt = fact.at;
      if (fact.type === "created" || fact.type === "bound") this.checkout = fact.checkout;

      if (fact.type === "created") this.created = fact;
      else if (fact.type === "held") this.holder = fact.holder;
      else if (fact.type === "named") this.name = fact.name;
      else if (fact.type === "worker") this.workers.set(fact.name, fact);
      else if (fact.type === "entry") this.shared.apply(fact.path, fact.hunks);
      else if (fact.type === "announced") this.announcements.push(fact);
      else if (fact.type === "live") this.#setLive(fact);
      else if (fact.type === "members") this.members.set(fact.worker, fact.rules);
      else if (fact.type === "undertaking") this.#factsOf(fact.id).push(fact.fact);
      else applyToBatches(this.batches, fact);
    });
  }

  /** Whether there is a loop to carry on. A client's program is never carried on. */
  get isUnfinished(): boolean {
    return this.live.size > Number(this.live.has(CLIENT));
  }

  #setLive({ name, live }: Of<"live">): void {
    const was = this.isUnfinished;
    this.live[live ? "add" : "delete"](name);
    if (this.isUnfinished && !was) this.spells++;
  }

  #factsOf(undertaking: string): unknown[] {
    const facts = this.undertakings.get(undertaking) ?? [];
    this.undertakings.set(undertaking, facts);
    return facts;
  }

  parentOf(name: string): string | undefined {
    return this.workers.get(name)?.parent;
  }

  /** Nearest first. */
  ancestorsOf(name: string): string[] {
    const parent = this.parentOf(name);
    return parent === undefined ? [] : [parent, ...this.ancestorsOf(parent)];
  }

  /** Who waits for a worker and gets its result: its parent, or if that has finished, the nearest above that has not. */
  supervisorOf(name: string): string | undefined {
    return this.ancestorsOf(name).find((ancestor) => this.live.has(ancestor));
  }

  /** The worker whose log a fork's begins with, through any number of forks. */
  originOf(name: string): string {
    const source = this.workers.get(name)?.fork?.worker;
    return source === undefined ? name : this.originOf(source);
  }

  /** The conversation that a worker is part of. */
  topOf(name: string): string {
    return this.ancestorsOf(name).at(-1) ?? name;
  }

  liveBelow(name: string): string[] {
    return [...this.live].filter((other) => this.ancestorsOf(other).includes(name));
  }

  /** A worker before the first fact of its own: nothing, or for a fork, another's state at the time. */
  async inheritance(name: string, storage: Pick<Storage, "read">, clock: Clock): Promise<WorkerState> {
    const fork = this.workers.get(name)?.fork;
    if (!fork) return new WorkerState(name);
    return new WorkerState(
      name,
      await this.stateUntil(fork.worker, storage, clock, (state) => state.applied === fork.facts),
    );
  }

  /** A worker as it was when `reached` first held, or else as it is. */
  async stateUntil(
    name: string,
    storage: Pick<Storage, "read">,
    clock: Clock,
    reached: (state: WorkerState) => boolean,
  ): Promise<WorkerState> {
    const state = await this.inheritance(name, storage, clock);
    const stream = new FactStream(streamNames.worker(this.id, name), WorkerFact, () => {});
    for await (const facts of stream.unread(storage, clock)) {
      for (const fact of facts) {
        if (reached(state)) return state;
        state.apply(fact);
      }
    }
    return state;
  }
}
