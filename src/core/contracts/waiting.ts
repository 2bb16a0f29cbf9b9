/** Just the timer of the `System` port. */
interface Timers {
  after(ms: number, callback: () => void): () => void;
}

/** Resolves with `event`'s value, or with undefined once `ms` have passed or `signal` aborts. It leaves no timer behind. */
export function waitFor<T>(
  event: Promise<T> | undefined,
  ms: number,
  timers: Timers,
  signal?: AbortSignal,
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return resolve(undefined);
    const giveUp = (): void => settle(() => resolve(undefined));
    const cancelTimer = ms === Infinity ? undefined : timers.after(Math.max(0, ms), giveUp);
    const settle = (finish: () => void): void => {
      cancelTimer?.();
      signal?.removeEventListener("abort", giveUp);
      finish();
    };
    signal?.addEventListener("abort", giveUp);
    event?.then(
      (value) => settle(() => resolve(value)),
      (error: unknown) => settle(() => reject(error)),
    );
  });
}

/** A promise together with the function that resolves it. */
export function deferred<T = void>(): { promise: Promise<T>; resolve(value: T): void } {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Runs the work given to it one piece at a time, in order. */
export function serial(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}
