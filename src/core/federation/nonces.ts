import { isKind, unwrap } from "../contracts/result.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import { EXCHANGE_LIMITS } from "./baseline.ts";

const PREFIX = "federation/nonces/";

const periodOf = (at: number): number => Math.floor(at / EXCHANGE_LIMITS.skewMs);

/** The requests that have been seen. They are in the database, so a restart or another instance refuses them too. */
export class Nonces {
  readonly #storage: Storage;
  readonly #system: System;
  #sweptIn: number | undefined;

  constructor(storage: Storage, system: System) {
    this.#storage = storage;
    this.#system = system;
  }

  /** False if it has been used. Each is a stream of one record, which only one writer can start. */
  async spend(sender: string, nonce: string, issuedAt: number): Promise<boolean> {
    await this.#sweep();
    const stream = `${PREFIX}${periodOf(issuedAt)}/${this.#system.digest(sender + nonce).slice(0, 32)}`;
    const appends = [{ stream, position: 0, record: "[null]" }];
    const stored = await this.#storage.append({ id: this.#system.randomId(12), appends });
    if (!stored.ok && isKind(stored.problem, "position-moved")) return false;
    unwrap(stored);
    return true;
  }

  /** A request that is too old is refused for its age. One more period is kept, for instances whose clocks differ. */
  async #sweep(): Promise<void> {
    const period = periodOf(this.#system.now());
    if (this.#sweptIn === period) return;
    this.#sweptIn = period;
    for (const stream of unwrap(await this.#storage.list(PREFIX)))
      if (Number.parseInt(stream.slice(PREFIX.length), 10) < period - 2) unwrap(await this.#storage.delete(stream));
  }
}
