import { deferred } from "../contracts/waiting.ts";

export interface Ticket {
  granted: Promise<void>;
  /** Gives up the slot, or the place in the queue. */
  leave(): void;
}

/** Lets a bounded number run at once, and the rest in order of arrival. */
export class Slots {
  readonly #limit: number;
  readonly #line: (() => void)[] = [];

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** How many others the next ticket would queue behind; undefined if a slot is free. */
  get wait(): number | undefined {
    return this.#line.length < this.#limit ? undefined : this.#line.length - this.#limit;
  }

  take(): Ticket {
    const { promise: granted, resolve: grant } = deferred();
    const isFree = this.wait === undefined;
    this.#line.push(grant);
    if (isFree) grant();
    const leave = (): void => {
      const place = this.#line.indexOf(grant);
      if (place >= 0) this.#line.splice(place, 1);
      this.#line[this.#limit - 1]?.();
    };
    return { granted, leave };
  }
}
