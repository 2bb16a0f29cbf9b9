import { waitFor } from "./waiting.ts";

/** Just the clock and the timer of the `System` port. */
export type Clock = Parameters<typeof waitFor>[2] & { uptime(): number };

const STRETCH_MS = 25;

/** For a long job whose steps never really wait. Called between them, it lets other workers and the lease's timer run. */
export function pacer(system: Clock): () => Promise<void> {
  let rested = system.uptime();
  return async () => {
    if (system.uptime() - rested < STRETCH_MS) return;
    await waitFor(undefined, 0, system);
    rested = system.uptime();
  };
}

/** A computation that yields wherever it may be put down for a moment. It is written once, and run either way below. */
export type Job<T> = Generator<void, T>;

/** How many cheap steps a job takes between two places where it may be put down. */
const STEPS = 4096;

/** Visits the indexes below `count`. */
export function* eachIndex(count: number, visit: (index: number) => void): Job<void> {
  const stretch = (from: number, to: number): void => {
    for (let index = from; index < to; index++) visit(index);
  };
  for (let from = 0; from < count; from += STEPS) {
    if (from > 0) yield;
    stretch(from, Math.min(count, from + STEPS));
  }
}

export function* filtered<T>(items: readonly T[], keeps: (item: T) => boolean): Job<T[]> {
  const kept: T[] = [];
  for (let from = 0; from < items.length; from += STEPS) {
    if (from > 0) yield;
    kept.push(...items.slice(from, from + STEPS).filter((item) => keeps(item)));
  }
  return kept;
}

export function atOnce<T>(job: Job<T>): T {
  for (;;) {
    const step = job.next();
    if (step.done) return step.value;
  }
}

/** A long job also rests at its end, or its last stretch and the next job's first would be one. */
export async function paced<T>(job: Job<T>, system: Clock): Promise<T> {
  const [pace, began] = [pacer(system), system.uptime()];
  let step = job.next();
  for (; !step.done; step = job.next()) await pace();
  if (system.uptime() - began >= STRETCH_MS) await waitFor(undefined, 0, system);
  return step.value;
}
