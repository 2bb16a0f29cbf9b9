import { setMaxListeners } from "node:events";
import { FencelineError, problem } from "../../core/contracts/result.ts";
import type { Run } from "../../core/ports/executor.ts";
import { failureOf } from "./problems.ts";

/** What holds a conversation with a server: it ends when its owner's signal aborts, or when the server takes too long. */
export interface Leash {
  readonly host: string;
  /** For the requests. Aborting it closes their connections. */
  readonly signal: AbortSignal;
  /** Settles as `work` does, unless the leash is cut first. Taking longer than `ms` cuts it, with a 504. */
  within<T>(ms: number, work: Promise<T>): Promise<T>;
  /** From now on `owner` decides, as when a request turns into a stream. */
  handTo(owner: AbortSignal): void;
  cut(): void;
}

export function leashOf(host: string, firstOwner: AbortSignal): Leash {
  const controller = new AbortController();
  const { signal } = controller;
  // Each hop of a redirect listens, and past ten listeners Node prints a warning.
  setMaxListeners(Infinity, signal);
  let owner = firstOwner;

  const cut = (): void =>
    controller.abort(new FencelineError(problem(499, "cancelled", `The exchange with ${host} was stopped.`)));
  function timeOut(ms: number): void {
    const detail = `${host} did not finish answering within ${ms / 1000} s.`;
    const recovery = "Try again later, but check first whether a write took effect.";
    controller.abort(new FencelineError(problem(504, "remote-timeout", detail, { recovery })));
  }
  function handTo(next: AbortSignal): void {
    owner.removeEventListener("abort", cut);
    owner = next;
    if (owner.aborted) cut();
    if (!signal.aborted) owner.addEventListener("abort", cut);
  }
  const within = <T>(ms: number, work: Promise<T>): Promise<T> =>
    new Promise((resolve, reject) => {
      const timer = ms === Infinity ? undefined : setTimeout(timeOut, ms, ms);
      const finish = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", finish);
        if (signal.aborted) reject(signal.reason);
      };
      signal.addEventListener("abort", finish);
      if (signal.aborted) finish();
      work.finally(finish).then(resolve, reject);
    });

  signal.addEventListener("abort", () => owner.removeEventListener("abort", cut));
  handTo(firstOwner);
  return { host, signal, within, handTo, cut };
}

/** A run that lasts as long as `work`, and leaves no connection open. */
export function runOn(leash: Leash, work: Promise<void>): Required<Pick<Run, "ended" | "stop">> {
  const ended = leash
    .within(Infinity, work)
    .then(
      () => ({}),
      (error: unknown) => ({ problem: failureOf(error, leash.host).problem }),
    )
    .finally(leash.cut);
  async function stop(): Promise<void> {
    leash.cut();
    await ended;
  }
  return { ended, stop };
}
