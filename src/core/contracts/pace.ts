import { waitFor } from "./waiting.ts";

/** Just the clock and the timer of the `System` port. */
type Clock = Parameters<typeof waitFor>[2] & { now(): number };

const STRETCH_MS = 25;

/** For a long job whose steps never really wait. Called between them, it lets other workers and the lease's timer run. */
export function pacer(system: Clock): () => Promise<void> {
  let rested = system.now();
  return async () => {
    if (system.now() - rested < STRETCH_MS) return;
    await waitFor(undefined, 0, system);
    rested = system.now();
  };
}

/** A computation that yields wherever it may be put down for a moment. It is written once, and run either way below. */
export type Job<T> = Generator<void, T>;

export function atOnce<T>(job: Job<T>): T {
  for (;;) {
    const step = job.next();
    if (step.done) return step.value;
  }
}

export async function paced<T>(job: Job<T>, system: Clock): Promise<T> {
  const pace = pacer(system);
  for (;;) {
    const step = job.next();
    if (step.done) return step.value;
    await pace();
  }
}
