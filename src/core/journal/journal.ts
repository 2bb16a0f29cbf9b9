import { FencelineError, type Problem } from "../contracts/result.ts";
import type { System } from "../ports/system.ts";
import type { HeldLease } from "./lease.ts";
import type { PatientStorage } from "./patience.ts";
import type { FactStream } from "./stream.ts";

type Place = Pick<FactStream<unknown>, "name" | "position">;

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
  #pending = new Map<Place, unknown[]>();
  #announcements: (() => void)[] = [];
  #sync = false;
  #flushed: Promise<void> = Promise.resolve();

  constructor(storage: PatientStorage, system: System, lease: { name: string; holder: string }) {
    this.#storage = storage;
    this.#system = system;
    this.#lease = lease;
  }

  record<Fact>(stream: FactStream<Fact>, fact: Fact): void {
    stream.apply(fact);
    const facts = this.#pending.get(stream);
    if (facts) facts.push(fact);
    else this.#pending.set(stream, [fact]);
  }

  /** Runs `announce` once what has been recorded is stored. */
  whenCommitted(announce: () => void): void {
    this.#announcements.push(announce);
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
    const [pending, announcements, sync] = [this.#pending, this.#announcements, this.#sync];
    [this.#pending, this.#announcements, this.#sync] = [new Map(), [], false];
    if (this.failure) return;

    if (pending.size > 0) {
      const appends = [...pending].map(([{ name, position }, facts]) => ({
        stream: name,
        position,
        record: JSON.stringify(facts),
      }));
      const stored = await this.#storage.append({ id: this.#system.randomId(12), appends, lease: this.#lease, sync });
      if (!stored.ok) {
        this.failure = stored.problem;
        return;
      }
      for (const place of pending.keys()) place.position++;
    }
    for (const announce of announcements) announce();
  }
}
