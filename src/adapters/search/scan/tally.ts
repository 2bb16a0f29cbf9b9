import { done, isKind, ok, type Result } from "../../../core/contracts/result.ts";
import { byKey } from "../../../core/operations/matching.ts";
import type { Found, Hit, Match, Source } from "../../../core/ports/search.ts";
import type { Matcher } from "../../../parser/index.ts";
import type { FormatTable } from "../../formats/table.ts";
import { nextTurn } from "../../system/turn.ts";
import type { Timed } from "../../threads/timed.ts";
import { type Matching, matchingFor } from "../patterns/matching.ts";
import { timedOut } from "../problems.ts";

/** A pattern, and the terms on which this thread runs it. */
export interface Terms {
  matcher: Matcher;
  timeoutMs: number;
  timed: Timed;
  formats: FormatTable;
  /** A text that this refuses counts as having run out of time. */
  admits?(text: string): boolean;
}

export async function locate(
  { matcher, timeoutMs, timed, formats, admits }: Terms,
  source: Source,
): Promise<Result<Match[]>> {
  const matching = await matchingFor(matcher, source.mimetype, formats);
  if (!matching.ok) return matching;
  const matches: Match[] = [];
  let outcome: Result<number> = timedOut(source.key);
  if (admits?.(source.text) !== false) {
    timed(timeoutMs, () => {
      outcome = matching.value(source, matches);
    });
  }
  return (outcome as Result<number>).ok ? ok(matches) : outcome;
}

/** A file or source being counted, perhaps in several pieces. */
export interface Subject extends Omit<Hit, "count"> {
  mimetype: string;
  /** Is told of the matches in each piece. */
  onMatches?(matches: Match[]): void;
}

export interface Tally {
  /** Whether the pattern applies to texts of this type. */
  suits(mimetype: string): Promise<boolean>;
  add(subject: Subject, text: string): Promise<Result<void>>;
  skip(key: string): void;
  finish(): Promise<Result<Found>>;
}

/** Setting a time limit costs more than matching a small text, so texts share one until this much time has gone. */
const SLICE_MS = 5;
const BATCH_LENGTH = 1 << 19;

export function createTally({ matcher, timeoutMs, timed, formats, admits }: Terms): Tally {
  const matchings = new Map<string, Result<Matching>>();
  const totals = new Map<Subject, { count: number; spentMs: number }>();
  const skipped: string[] = [];
  let queue: { subject: Subject; text: string; matching: Matching }[] = [];
  let queued = 0;

  async function matchingOf(mimetype: string): Promise<Result<Matching>> {
    const matching = matchings.get(mimetype) ?? (await matchingFor(matcher, mimetype, formats));
    matchings.set(mimetype, matching);
    return matching;
  }

  function count({ subject, text, matching }: (typeof queue)[number]): Result<void> {
    const began = performance.now();
    const matches: Match[] | undefined = subject.onMatches && [];
    const counted = matching({ key: subject.key, mimetype: subject.mimetype, text }, matches);
    if (!counted.ok && !isKind(counted.problem, "unparsable-source")) return counted;
    if (!counted.ok) skipped.push(subject.key);
    const total = totals.get(subject) ?? { count: 0, spentMs: 0 };
    total.count += counted.ok ? counted.value : 0;
    total.spentMs += performance.now() - began;
    totals.set(subject, total);
    if (matches) subject.onMatches?.(matches);
    return total.spentMs > timeoutMs ? timedOut(subject.key) : done;
  }

  async function flush(): Promise<Result<void>> {
    let outcome = done;
    let at = 0;
    while (outcome.ok && at < queue.length) {
      if (at > 0) await nextTurn();
      const finished = timed(timeoutMs + SLICE_MS, () => {
        const until = performance.now() + SLICE_MS;
        for (let piece = queue[at]; piece && outcome.ok; piece = performance.now() < until ? queue[at] : undefined) {
          outcome = count(piece);
          at++;
        }
      });
      if (!finished) return timedOut(queue[at]?.subject.key);
    }
    [queue, queued] = [[], 0];
    return outcome;
  }

  return {
    async suits(mimetype) {
      const matching = await matchingOf(mimetype);
      return matching.ok || matching.problem.status !== 415;
    },
    async add(subject, text) {
      const matching = await matchingOf(subject.mimetype);
      if (!matching.ok && isKind(matching.problem, "no-reader")) skipped.push(subject.key);
      if (!matching.ok) return [415, 501].includes(matching.problem.status) ? done : matching;
      if (admits?.(text) === false) return timedOut(subject.key);
      queue.push({ subject, text, matching: matching.value });
      queued += text.length;
      return queued < BATCH_LENGTH ? done : flush();
    },
    skip: (key) => void skipped.push(key),
    async finish() {
      const flushed = await flush();
      if (!flushed.ok) return flushed;
      const hits: Hit[] = [];
      totals.forEach(({ count }, { key, realPath, length }) => {
        if (count > 0) hits.push(realPath === undefined ? { key, count, length } : { key, realPath, count, length });
      });
      // ripgrep's threads finish in any order.
      return ok({ hits: hits.sort(byKey), skipped: skipped.sort() });
    },
  };
}
