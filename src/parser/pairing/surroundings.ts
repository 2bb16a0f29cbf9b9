import type { Heading } from "../heading/slots.ts";
import { nextLine } from "../language/text.ts";
import type { ParseOptions } from "../types.ts";
import { bodyText, type Dialect, type Fence, isBlank } from "./lines.ts";

/** What the pairing rules ask about the text around a fence. The index one past the last fence is the text's end. */
export interface Surroundings {
  /** There is text between this fence and the one before. */
  textBefore(index: number): boolean;
  /** Nothing follows this fence. */
  isLast(index: number): boolean;
  /** This bare fence could open a nested block with something in it. */
  canOpen(index: number): boolean;
  /** What this bare fence would close, going only by the unbroken series of fences of its width. */
  pairsWith(index: number): "bare" | "labelled" | null;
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
    const { heading, end } = fences[index] ?? { heading: null, end: 0 };
    return heading ? heading.base + heading.end : end;
  };
  const startOf = (index: number) => fences[index]?.lineStart ?? text.length;
  let series: ReturnType<typeof tally> | undefined;
  const tallied = (index: number) => {
    series ??= tally(fences);
    return series[index];
  };
  const accepts = bodyChecker(options.checkBody);

  return {
    textBefore: (index) => !isBlank(text, endOf(index - 1), startOf(index)),
    isLast: (index) =>
      index === fences.length - 1 && (fences[index]?.closesOnly || isBlank(text, fences[index]?.end ?? 0, text.length)),
    canOpen(index) {
      const [fence, next] = [fences[index], fences[index + 1]];
      if (!fence || !next || fence.closesOnly) return false;
      if (next.kind !== "bare" || next.tilde || next.width < fence.width) return true;
      // Blank lines between a closer and a fence whose heading is on the line below are a gap between statements.
      return next.heading ? !isBlank(text, fence.end, next.lineStart) : nextLine(text, fence.end) < next.lineStart;
    },
    pairsWith: (index) => tallied(index)?.pairsWith ?? null,
    followsHeading: (index) => tallied(index)?.followsHeading ?? false,
    closersAfter: (index) => (tallied(fences.length - 1)?.closers ?? 0) - (tallied(index)?.closers ?? 0),
    runs: (heading) => tier !== "reasoning" || heading.name.op === "NOTE",
    isChecked: (heading) => options.checkBody !== undefined && heading.name.op === "EXEC",
    wellFormed: (heading, index) => accepts(heading, () => bodyText(text, heading, startOf(index))),
  };
}

interface Tally {
  pairsWith: "bare" | "labelled" | null;
  followsHeading: boolean;
  /** How many fences up to this one could close a block. */
  closers: number;
}

function tally(fences: readonly Fence[]): Tally[] {
  const headingWidths = new Set<number>();
  let open: Tally["pairsWith"] = null;
  let openWidth = 0;
  let closers = 0;
  return fences.map(({ kind, tilde, width, heading }) => {
    const pairsWith = width === openWidth ? open : null;
    const followsHeading = headingWidths.has(width);
    if (kind === "bare" || (kind === "heading" && width >= 6)) closers++;
    if (heading) headingWidths.add(width);
    if (!tilde && kind !== "name" && !(kind === "heading" && heading?.closedBy)) {
      open = kind !== "bare" ? "labelled" : pairsWith ? null : "bare";
      openWidth = width;
    }
    return { pairsWith, followsHeading, closers };
  });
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
