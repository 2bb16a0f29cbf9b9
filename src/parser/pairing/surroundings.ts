import { MIN_FENCE } from "../heading/characters.ts";
import type { Heading } from "../heading/slots.ts";
import { isBlank, nextLine } from "../language/text.ts";
import type { ParseOptions } from "../types.ts";
import { bodyText, type Dialect, type Fence, isBracket } from "./lines.ts";

type Partner = "bare" | "labelled" | null;

/** What the pairing rules ask about the text around a fence. The index one past the last fence is the text's end. */
export interface Surroundings {
  /** There is text between this fence and the one before. */
  textBefore(index: number): boolean;
  /** Nothing follows this fence. */
  isLast(index: number): boolean;
  /** The next fence would close a block that this one opened. */
  closerFollows(index: number): boolean;
  /** Some later bare fence has exactly this one's width, so this is not a closer glued to an opener. */
  hasOwnCloser(index: number): boolean;
  /** This bare fence could open a nested block with something in it. */
  canOpen(index: number): boolean;
  /** What this bare fence would close, going only by the unbroken series of fences of its width. */
  pairsWith(index: number): Partner;
  /** Some earlier heading has this fence's width. */
  followsHeading(index: number): boolean;
  /** At most this many later fences can close anything. */
  closersAfter(index: number): number;
  /** In reasoning only a NOTE is an operation; any other block there quotes. */
  runs(heading: Heading): boolean;
  isChecked(heading: Heading): boolean;
  /** The host accepts the body that runs from this heading to this fence. */
  wellFormed(heading: Heading, index: number): boolean;
}

/** The host is asked about this many possible ends of one block; later ends get the last answer. */
const CHECKS_PER_BLOCK = 16;

export function survey(text: string, fences: readonly Fence[], { tier }: Dialect, options: ParseOptions): Surroundings {
  const endOf = (index: number) => {
    const heading = fences[index]?.heading;
    return heading ? heading.base + heading.end : (fences[index]?.end ?? 0);
  };
  const startOf = (index: number) => fences[index]?.lineStart ?? text.length;
  const widthOf = (index: number) => fences[index]?.width ?? 0;
  const partner = lazy(() => partners(fences));
  const widths = lazy(() => byWidth(fences));
  const closers = lazy(() => closerCounts(fences));
  const closerFollows = (index: number) => {
    const next = fences[index + 1];
    return next?.kind === "bare" && !next.tilde && next.width >= widthOf(index);
  };
  const accepts = bodyChecker(options.checkBody);

  return {
    textBefore: (index) => !isBlank(text, endOf(index - 1), startOf(index)),
    isLast: (index) =>
      index === fences.length - 1 && (fences[index]?.closesOnly || isBlank(text, fences[index]?.end ?? 0, text.length)),
    closerFollows,
    canOpen(index) {
      const [fence, next] = [fences[index], fences[index + 1]];
      if (!fence || !next || fence.closesOnly) return false;
      if (!closerFollows(index)) return true;
      // Blank lines between a closer and a fence whose heading is on the line below are a gap between statements.
      return next.heading ? !isBlank(text, fence.end, next.lineStart) : nextLine(text, fence.end) < next.lineStart;
    },
    pairsWith: (index) => partner()[index] ?? null,
    followsHeading: (index) => (widths().firstHeading.get(widthOf(index)) ?? index) < index,
    hasOwnCloser: (index) => (widths().lastBare.get(widthOf(index)) ?? index) > index,
    closersAfter: (index) => closers()[index] ?? 0,
    runs: (heading) => tier !== "reasoning" || heading.name.op === "NOTE",
    isChecked: (heading) => options.checkBody !== undefined && heading.name.op === "EXEC",
    wellFormed: (heading, index) => accepts(heading, () => bodyText(text, heading, startOf(index))),
  };
}

function partners(fences: readonly Fence[]): Partner[] {
  let open: Partner = null;
  let openWidth = 0;
  return fences.map((fence) => {
    const partner = fence.width === openWidth ? open : null;
    if (isBracket(fence)) {
      open = fence.kind !== "bare" ? "labelled" : partner ? null : "bare";
      openWidth = fence.width;
    }
    return partner;
  });
}

function byWidth(fences: readonly Fence[]): Record<"firstHeading" | "lastBare", Map<number, number>> {
  const firstHeading = new Map<number, number>();
  const lastBare = new Map<number, number>();
  fences.forEach(({ kind, tilde, heading, width }, index) => {
    if (heading && !firstHeading.has(width)) firstHeading.set(width, index);
    if (kind === "bare" && !tilde) lastBare.set(width, index);
  });
  return { firstHeading, lastBare };
}

function closerCounts(fences: readonly Fence[]): number[] {
  const canClose = ({ kind, width }: Fence) => kind === "bare" || (kind === "heading" && width >= 2 * MIN_FENCE);
  let left = fences.reduce((count, fence) => count + Number(canClose(fence)), 0);
  return fences.map((fence) => (canClose(fence) ? --left : left));
}

function lazy<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

function bodyChecker(checkBody: ParseOptions["checkBody"]): (heading: Heading, body: () => string | null) => boolean {
  let asked: Map<Heading, { times: number; answer: boolean }> | undefined;
  return (heading, body) => {
    asked ??= new Map();
    const { times, answer } = asked.get(heading) ?? { times: 0, answer: true };
    if (times >= CHECKS_PER_BLOCK) return answer;
    const fresh = passes(checkBody, heading.name.spelling, withoutAside(body() ?? ""));
    asked.set(heading, { times: times + 1, answer: fresh });
    return fresh;
  };
}

function passes(checkBody: ParseOptions["checkBody"], executor: string, body: string): boolean {
  try {
    return body.trim() === "" || (checkBody?.(executor, body) ?? true);
  } catch {
    // A check as plain as `JSON.parse` says no by throwing.
    return false;
  }
}

function withoutAside(body: string): string {
  const aside = body.trimEnd().endsWith("-->") ? body.lastIndexOf("<!--") : -1;
  return aside < 0 ? body : body.slice(0, aside).trimEnd();
}
