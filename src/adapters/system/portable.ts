import type { System } from "../../core/ports/system.ts";

import { verify } from "./signing.ts";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** `setTimeout` fires at once when it is asked for more. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What differs between runtimes. */
export interface Primitives extends Pick<System, "hasher"> {
  /** A whole number below `limit`, from a cryptographic source. */
  randomInt(limit: number): number;
}

export const systemOn = ({ randomInt, hasher }: Primitives): System => ({
  now: () => Date.now(),
  uptime: () => Math.floor(performance.now()),
  after(ms, callback, { idle = false } = {}) {
    let timer: ReturnType<typeof setTimeout>;
    const wait = (left: number): void => {
      const next = left > LONGEST_TIMER_MS ? () => wait(left - LONGEST_TIMER_MS) : callback;
      timer = setTimeout(next, Math.min(Math.max(0, left), LONGEST_TIMER_MS));
      // Where a timer is only a number, there is no process to keep alive.
      if (idle) timer.unref?.();
    };
    wait(ms);
    return () => clearTimeout(timer);
  },
  randomId(length) {
    let id = "";
    while (id.length < length) id += ALPHABET.charAt(randomInt(ALPHABET.length));
    return id;
  },
  digest(content) {
    const hash = hasher();
    hash.update(content);
    return hash.hex();
  },
  hasher,
  verify,
});
