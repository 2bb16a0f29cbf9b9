import { createHash, randomInt } from "node:crypto";
import type { System } from "../../core/ports/system.ts";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** `setTimeout` fires at once when it is asked for more. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function after(ms: number, callback: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const wait = (left: number): void => {
    timer =
      left > LONGEST_TIMER_MS
        ? setTimeout(() => wait(left - LONGEST_TIMER_MS), LONGEST_TIMER_MS)
        : setTimeout(callback, Math.max(0, left));
  };
  wait(ms);
  return () => clearTimeout(timer);
}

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
