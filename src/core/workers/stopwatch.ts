import type { System } from "../ports/system.ts";

/** A loop's time at work. It stands still while the loop waits for a person or is parked. */
export class Stopwatch {
  readonly #system: System;
  readonly #limitMs: () => number;
  readonly #onLimit: () => void;
  #banked: number;
  #since: number | undefined;
  #cancel: (() => void) | undefined;

  constructor(system: System, elapsedMs: number, limitMs: () => number, onLimit: () => void) {
    this.#system = system;
    this.#banked = elapsedMs;
    this.#limitMs = limitMs;
    this.#onLimit = onLimit;
  }

  get elapsedMs(): number {
    return this.#banked + (this.#since === undefined ? 0 : this.#system.uptime() - this.#since);
  }

  start(): void {
    this.#since = this.#system.uptime();
    this.#arm();
  }

  /** The limit may have been raised by the time that it is reached. */
  #arm(): void {
    const limitMs = this.#limitMs();
    if (limitMs === Infinity) return;
    const reached = (): void => (this.#limitMs() > limitMs ? this.#arm() : this.#onLimit());
    this.#cancel = this.#system.after(Math.max(0, limitMs - this.elapsedMs), reached);
  }

  stop(): void {
    this.#banked = this.elapsedMs;
    this.#since = undefined;
    this.#cancel?.();
  }

  async pausing(work: () => Promise<unknown>): Promise<void> {
    this.stop();
    await work().finally(() => this.start());
  }
}
