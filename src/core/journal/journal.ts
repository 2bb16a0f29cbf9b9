import { FencelineError, isKind, type Problem, type Result } from "../contracts/result.ts";
import type { System } from "../ports/system.ts";
import type { HeldLease } from "./lease.ts";
import type { PatientStorage } from "./patience.ts";
import { type FactStream, streamNames } from "./stream.ts";

type Place = Pick<FactStream<unknown>, "name" | "position">;

/** How far this instance has read the policy stream. A commit is stored only if that is still its end. */
export interface Fence {
  readonly position: number;
  catchUp(): Promise<void>;
}

/** Something that has been recorded as about to be done, on the strength of the policy then in force. */
export interface Intent {
  holds(): boolean;
  /** Records that it will not be done after all. */
  withdraw(): void;
}

/**
 * The writing side of a workspace's streams. A recorded fact is folded at once and stored by the next commit, together
 * with everything else recorded so far. So facts that belong together are recorded with no `await` between them.
 */
export class Journal {
  /** Once a commit fails, memory is ahead of storage and this journal is of no further use. */
  failure: Problem | undefined;
  held: HeldLease | undefined;
  readonly #storage: PatientStorage;
  readonly #system: System;
  readonly #lease: { name: string; holder: string };
  readonly #fence: Fence;
  #pending = new Map<Place, unknown[]>();
  #announcements: (() => void)[] = [];
  #intents: Intent[] = [];
  #sync = false;
  #flushed: Promise<void> = Promise.resolve();

  constructor(storage: PatientStorage, system: System, lease: { name: string; holder: string }, fence: Fence) {
    this.#storage = storage;
    this.#system = system;
    this.#lease = lease;
    this.#fence = fence;
  }

  record<Fact>(stream: Pick<FactStream<Fact>, "name" | "position" | "apply">, fact: Fact): void {
    stream.apply(fact);
    const facts = this.#pending.get(stream);
    if (facts) facts.push(fact);
    else this.#pending.set(stream, [fact]);
  }

  /** Runs `announce` once what has been recorded is stored. */
  whenCommitted(announce: () => void): void {
    this.#announcements.push(announce);
  }

  /** An intent that no longer holds is withdrawn in the very batch that stores it, so no crash can leave it standing. */
  onlyIf(intent: Intent): void {
    this.#intents.push(intent);
  }

  /** Throws if the facts could not be stored, or the lease is no longer ours: nothing that depends on them may happen. */
  async commit({ sync = false } = {}): Promise<void> {
    this.#sync ||= sync;
    this.#flushed = this.#flushed.then(() => this.#flush());
    await this.#flushed;
    // The process may have been paused since the batch was stored, and an effect is about to follow.
    const renewed = this.held?.lapsed && !this.failure ? await this.#storage.insist(this.held.renew) : undefined;
    if (renewed && !renewed.ok) this.failure ??= renewed.problem;
    if (this.failure) throw new FencelineError(this.failure);
  }

  async #flush(): Promise<void> {
    if (this.failure) return;
    const intents: Intent[] = [];
    for (const intent of this.#intents) {
      if (intent.holds()) intents.push(intent);
      else intent.withdraw();
    }
    const [pending, announcements, sync] = [this.#pending, this.#announcements, this.#sync];
    [this.#pending, this.#announcements, this.#intents, this.#sync] = [new Map(), [], [], false];

    const { position } = this.#fence;
    const stored = pending.size > 0 ? await this.#store(pending, position, sync) : undefined;
    if (!stored || stored.ok) {
      for (const place of pending.keys()) place.position++;
      for (const announce of announcements) announce();
    } else if (isKind(stored.problem, "position-moved") && (await this.#policyHasMoved(position))) {
      for (const [place, later] of this.#pending) pending.set(place, [...(pending.get(place) ?? []), ...later]);
      [this.#pending, this.#sync] = [pending, sync || this.#sync];
      this.#announcements.unshift(...announcements);
      this.#intents.unshift(...intents);
      await this.#flush();
    } else this.failure ??= stored.problem;
  }

  #store(pending: Map<Place, unknown[]>, fenced: number, sync: boolean): Promise<Result<void>> {
    const appends = [...pending].map(([{ name, position }, facts]) => ({
      stream: name,
      position,
      record: JSON.stringify(facts),
    }));
    const unmoved = { stream: streamNames.policy, position: fenced };
    return this.#storage.append({ id: this.#system.randomId(12), appends, lease: this.#lease, unmoved, sync });
  }

  async #policyHasMoved(from: number): Promise<boolean> {
    await this.#fence.catchUp().catch((error) => {
      if (error instanceof FencelineError) this.failure ??= error.problem;
    });
    return this.#fence.position !== from;
  }
}
