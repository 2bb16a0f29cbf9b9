import { createHash, randomInt } from "node:crypto";
import { clearTimeout, setTimeout } from "node:timers";
import type { System } from "../../core/ports/system.ts";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** `setTimeout` fires at once when it is asked for more. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const after: System["after"] = (ms, callback, { idle = false } = {}) => {
  let timer: ReturnType<typeof setTimeout>;
  const wait = (left: number): void => {
    timer = setTimeout(
      left > LONGEST_TIMER_MS ? () => wait(left - LONGEST_TIMER_MS) : callback,
      Math.min(Math.max(0, left), LONGEST_TIMER_MS),
    );
    if (idle) timer.unref();
  };
  wait(ms);
  return () => clearTimeout(timer);
};

function randomId(length: number): string {
  let id = "";
  while (id.length < length) id += ALPHABET.charAt(randomInt(ALPHABET.length));
  return id;
}

export const system: System = {
  now: () => Date.now(),
  after,
  randomId,
  digest: (content) => createHash("sha256").update(content).digest("hex"),
};
