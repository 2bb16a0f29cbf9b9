import type { Selection } from "../../parser/index.ts";
import { atOnce } from "../contracts/pace.ts";
import { done, fail, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { LineMove } from "../journal/writes.ts";
import type { Resource } from "../resources/resource.ts";
import type { Showing } from "../state/baselines.ts";
import { Anchors } from "../text/anchors.ts";
import { each, type Interval, intersect, subtract } from "../text/intervals.ts";
import { isEdge, isWhole, lineMarks, readAnchor, type Span } from "../text/scope.ts";

/** Stands for the hash of a line that the worker wrote itself, which may hold anything. */
const OWN = 0;

function afterMoves(hashes: Int32Array, moves: readonly LineMove[]): Int32Array {
  const after: number[] = [];
  let read = 0;
  for (const { line, removed, inserted } of [...moves, { line: hashes.length + 1, removed: 0, inserted: 0 }]) {
    for (const hash of hashes.subarray(read, line - 1)) after.push(hash);
    for (let count = 0; count < inserted; count++) after.push(OWN);
    read = line - 1 + removed;
  }
  return Int32Array.from(after);
}

/** The version that a row showed, as it would be now had only the worker's own edits followed. */
interface Baseline {
  count: number;
  /** The first line that is not as it was, or Infinity. */
  firstChange: number;
  /** Whether a present line is as the baseline has it, `shift` lines further up. */
  holds(line: number, shift: number): boolean;
  /** How far down a range of the present lines has moved, if any of them can be recognised. */
  shiftOf(range: Interval): number | undefined;
}

function baselineOf({ version, edits }: Showing, { address, lines }: Resource, context: Context): Baseline | undefined {
  const shown = context.versions.get(version);
  if (!shown) return undefined;
  const hashes = edits.reduce(afterMoves, shown);
  const holds = (line: number, shift: number): boolean => {
    const hash = hashes[line - shift - 1];
    return hash === OWN || hash === lines.hashes[line - 1];
  };
  const end = Math.max(hashes.length, lines.count);
  let firstChange = 1;
  while (firstChange <= end && holds(firstChange, 0)) firstChange++;

  let anchors: Anchors | undefined;
  return {
    count: hashes.length,
    firstChange: firstChange > end ? Infinity : firstChange,
    holds,
    shiftOf(range) {
      anchors ??= atOnce(Anchors.from(hashes, address, context.settings.anchorContext));
      for (const line of each([range])) {
        const was = anchors.find(lines.anchor(line));
        if (typeof was === "number") return line - was;
      }
      return undefined;
    },
  };
}

/** Judges scopes in one resource against what the worker was last shown of their lines. */
export class Freshness {
  readonly #resource: Resource;
  readonly #context: Context;
  readonly #showings: Showing[];
  readonly #baselines = new Map<Showing, Baseline | undefined>();

  constructor(resource: Resource, context: Context) {
    this.#resource = resource;
    this.#context = context;
    this.#showings = context.self.baselines.of(resource.address);
  }

  /** `span` is what the scope selects in the present text. */
  check({ scope, matcher }: Pick<Selection, "scope" | "matcher">, span: Span | undefined): Result<void> {
    if (!scope || !span || isEdge(scope) || (matcher && isWhole(scope)) || this.#showings.length === 0) return done;
    const { address, lines } = this.#resource;
    const [from, to] = lineMarks(scope);
    const last = Math.max(span.first, span.last);

    let isStale: boolean;
    if (typeof from === "string" && (typeof to === "string" || to === -1)) {
      // With an offset, the lines between an anchor and the span count too.
      const anchored = [from, to].map((mark) => typeof mark === "string" && lines.anchors.find(readAnchor(mark)[0]));
      const ends = [span.first, last, ...anchored.filter((line) => typeof line === "number")];
      isStale = this.#rangeIsStale([Math.min(...ends), Math.min(Math.max(...ends), lines.count)]);
    } else {
      const first = span.kind === "between" ? span.first - 1 : span.first;
      isStale = this.#numbersAreStale([first, span.isOpen ? Infinity : last]);
    }
    if (!isStale) return done;
    const detail = `Someone else has changed ${address} since you saw those lines, so nothing was written.`;
    return fail(409, "stale-lines", detail, {
      recovery: "These are the lines now. Write it again from them.",
      retryable: false,
    });
  }

  #isCurrent({ version, edits }: Showing): boolean {
    return version === this.#resource.lines.version && edits.length === 0;
  }

  /** Undefined once that version has been forgotten. */
  #baselineOf(showing: Showing): Baseline | undefined {
    if (!this.#baselines.has(showing)) this.#baselines.set(showing, baselineOf(showing, this.#resource, this.#context));
    return this.#baselines.get(showing);
  }

  /** Numbers are stale unless every line up to their end is as it was when those lines were last shown. */
  #numbersAreStale([first, last]: Interval): boolean {
    let unvouched: Interval[] = [[first, Math.min(last, this.#resource.lines.count)]];
    for (const showing of this.#showings) {
      const shown = intersect(unvouched, showing.lines);
      if (shown.length === 0) continue;
      const firstChange = this.#isCurrent(showing) ? Infinity : (this.#baselineOf(showing)?.firstChange ?? 1);
      if (firstChange !== Infinity && firstChange <= last) return true;
      unvouched = subtract(unvouched, shown);
    }
    return false;
  }

  /** Anchors find a range wherever it has moved to, so only the lines inside it are compared. */
  #rangeIsStale(range: Interval): boolean {
    let unvouched = [range];
    for (const showing of this.#showings) {
      if (unvouched.length === 0) break;
      if (this.#isCurrent(showing)) {
        unvouched = subtract(unvouched, intersect(unvouched, showing.lines));
        continue;
      }
      const baseline = this.#baselineOf(showing);
      // The two anchors cover a short range by themselves.
      if (!baseline) return range[1] - range[0] > 2 * this.#context.settings.anchorContext + 1;
      const shift = baseline.shiftOf(range);
      if (shift === undefined) continue;

      // Whoever saw the last line saw that nothing came after it.
      const seen = showing.lines.map(
        ([from, to]): Interval => [from + shift, to < baseline.count ? to + shift : Infinity],
      );
      const shown = intersect(unvouched, seen);
      for (const line of each(shown)) if (!baseline.holds(line, shift)) return true;
      unvouched = subtract(unvouched, shown);
    }
    return false;
  }
}
