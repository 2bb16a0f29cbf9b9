import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { attempt } from "../system/errors.ts";

export const LONGEST_TIMER_MS = 2 ** 31 - 1;
export const DEFAULT_TIMEOUT_MS = 60_000;
const CAUSE_LENGTH = 400;

export const inBrief = (text: string, length = CAUSE_LENGTH): string =>
  oneLine(
    clip(
      text
        .trim()
        .slice(0, length * 8)
        .replace(/\s+/g, " "),
      length,
    ),
  );

function wordsOf(thrown: unknown): string {
  if (typeof thrown !== "object" || thrown === null) return String(thrown);
  if (!("message" in thrown)) return JSON.stringify(thrown);
  const cause = "cause" in thrown && thrown.cause instanceof Error ? ` (${thrown.cause.message})` : "";
  return `${thrown.message || thrown}${cause}`;
}

/** Anything can be thrown, even a value that throws when it is looked at. */
export const causeOf = (thrown: unknown): string => attempt(() => wordsOf(thrown)) || "it gave no reason";

export const threw = (name: string, thrown: unknown): Failure =>
  fail(500, "tool-failed", `${name} failed: ${inBrief(causeOf(thrown))}`);

export const stopped = (name: string): Failure => fail(499, "cancelled", `${name} was stopped.`);

export const timedOut = (name: string, ms: number): Failure =>
  fail(504, "tool-timeout", `${name} did not finish within ${ms} ms.`, {
    recovery: "Check whether it took effect before trying again.",
  });

export interface Limits {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Calls a host's code, and settles on time whether that returns, throws or hangs. */
export function guarded<T>(
  name: string,
  { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: Limits,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<Result<T>> {
  if (signal?.aborted) return Promise.resolve(stopped(name));
  const controller = new AbortController();
  return new Promise((resolve) => {
    function settle(result: Result<T>): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      resolve(result);
    }
    function interrupt(failure: Failure): void {
      settle(failure);
      controller.abort(new DOMException(failure.problem.detail, "AbortError"));
    }
    const stop = (): void => interrupt(stopped(name));
    const timer = timeoutMs < 0 ? undefined : setTimeout(() => interrupt(timedOut(name, timeoutMs)), timeoutMs);
    signal?.addEventListener("abort", stop);
    (async () => work(controller.signal))().then(
      (value) => settle(ok(value)),
      (thrown) => settle(threw(name, thrown)),
    );
  });
}
