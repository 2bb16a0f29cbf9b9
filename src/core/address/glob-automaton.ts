import { bisect } from "../text/lines.ts";
import { codeOf, endingsOf, type Part, parseGlob, type Range } from "./glob-syntax.ts";

export interface GlobOptions {
  /** Wildcards match a dot that starts a name. They never match `.` or `..`. */
  dot: boolean;
  nocase?: boolean;
}

/** A place in the glob. An `except` also knows how far the text that it has taken gets through what it rules out. */
type Place = { id: number | string } & (
  | { kind: "end" }
  | { kind: "character"; ranges: readonly Range[]; negated: boolean; next: Place }
  | { kind: "fork"; ways: Place[] }
  | { kind: "unhidden"; next: Place }
  | { kind: "except"; ruledOut: Place; progress?: State; next: Place }
);

/** Every place that the text so far can have led to. */
interface State {
  /** Where its steps begin in the table. */
  row: number;
  places: Place[];
  accepts?: boolean;
}

const [DOT, SLASH, ASCII] = [46, 47, 128];
/** Stand in for a code point: a dot that has to be written, and the end of the path. */
const [HIDDEN, END] = [-1, -2];
/** The first three states: none yet, the one with no places, and the one before any text. */
const [UNKNOWN, DEAD, START] = [0, 1, 2];
/** In places and steps. Past its allowance an automaton forgets its states, and makes them again when needed. */
const ALLOWANCE = { base: 50_000, perCharacter: 250 };

const MOST_ENDINGS = 8;

const lowerCase = (code: number): number => codeOf(String.fromCodePoint(code).toLowerCase());

/** Adds the small letters of a range's capitals. Beyond ASCII, that is right if its ends are in one alphabet. */
function withLowerCase([from, to]: Range): Range[] {
  const [first, last] = [Math.max(from, codeOf("A")), Math.min(to, codeOf("Z"))];
  const capitals: Range = first <= last ? [first, last] : [from, to];
  const [low, high] = [lowerCase(capitals[0]), lowerCase(capitals[1])];
  return [[from, to], ...(low !== capitals[0] && high !== capitals[1] ? [[low, high] as const] : [])];
}

const endsSegment = (path: string, index: number): boolean => index >= path.length || path.charCodeAt(index) === SLASH;

/**
 * Follows every way through a glob at once, so it never goes back over a path. Each step is worked out once and
 * remembered, and after the first few paths a character costs one look-up.
 */
export class GlobAutomaton {
  readonly #options: GlobOptions;
  readonly #first: Place;
  /** Most paths fail a glob by how they end, and so need not be gone through. */
  readonly #endings: string[];
  /** Code points that the glob cannot tell apart are one symbol. These are the lowest of each, in order. */
  readonly #symbols: number[];
  readonly #asciiSymbols = new Int32Array(ASCII);
  readonly #allowance: number;
  readonly #byPlaces = new Map<string, State>();
  #states: State[] = [];
  /** At a state's row plus a symbol, the row of the state that follows. */
  #steps = new Int32Array(0);
  #ids = 0;
  #held = 0;
  #visited = 0;

  /** It matches what any of the globs does. */
  constructor(globs: readonly string[], options: GlobOptions) {
    const edges = new Set([HIDDEN, 0, SLASH, SLASH + 1]);
    this.#options = options;
    this.#allowance = ALLOWANCE.base + ALLOWANCE.perCharacter * globs.join("").length;
    const parts: Part[] = [{ kind: "choice", options: globs.map(parseGlob) }];
    const endings = endingsOf(parts);
    this.#endings = options.nocase || endings.length > MOST_ENDINGS ? [""] : endings;
    this.#first = this.#link(parts, { id: "end", kind: "end" }, edges);
    this.#symbols = [...edges].sort((a, b) => a - b);
    this.#forget();
  }

  #forget(): void {
    this.#byPlaces.clear();
    this.#steps.fill(UNKNOWN);
    this.#states = [{ row: UNKNOWN, places: [] }];
    this.#held = 0;
    this.#stateOf([]);
    this.#stateOf([this.#first]);
  }

  #link(parts: readonly Part[], last: Place, edges: Set<number>): Place {
    let next = last;
    for (const part of parts.toReversed()) {
      const id = this.#ids++;
      if (part.kind === "character") {
        const ranges = this.#options.nocase ? part.ranges.flatMap(withLowerCase) : part.ranges;
        for (const [from, to] of ranges) edges.add(from).add(to + 1);
        next = { id, kind: "character", ranges, negated: part.negated, next };
      } else if (part.kind === "choice") {
        next = { id, kind: "fork", ways: part.options.map((option) => this.#link(option, next, edges)) };
      } else if (part.kind === "repeat") {
        const ways: Place[] = [next];
        next = this.#link(part.parts, { id, kind: "fork", ways }, edges);
        ways.push(next);
      } else if (part.kind === "except") {
        next = { id, kind: "except", ruledOut: this.#link(part.parts, { id: "end", kind: "end" }, edges), next };
      } else next = { id, kind: "unhidden", next };
    }
    return next;
  }

  #stateOf(places: Place[]): State {
    const distinct = new Map(places.map((place) => [place.id, place]));
    const key = [...distinct.keys()].sort().join();
    const known = this.#byPlaces.get(key);
    if (known) return known;
    const width = this.#symbols.length;
    const state = { row: this.#states.length * width, places: [...distinct.values()] };
    this.#byPlaces.set(key, state);
    this.#states.push(state);
    this.#held += width + distinct.size;
    if (this.#steps.length < state.row + width) {
      const steps = new Int32Array(2 * (state.row + width));
      steps.set(this.#steps);
      this.#steps = steps;
    }
    return state;
  }

  #at(row: number): State {
    return this.#states[row / this.#symbols.length] as State;
  }

  /** The places that come after taking `code`. */
  #follow(state: State, code: number, symbol: number): Place[] {
    const isWild = code >= 0 && code !== SLASH;
    const written = code === HIDDEN ? DOT : code;
    const after: Place[] = [];
    // A set's iteration takes in what is added on the way.
    const reached = new Set(state.places);
    for (const place of reached) {
      if (place.kind === "fork") for (const way of place.ways) reached.add(way);
      else if (place.kind === "character") {
        const isListed = place.ranges.some(([from, to]) => written >= from && written <= to);
        const isTaken = place.negated ? isWild && !isListed : isListed && (code !== SLASH || isSlash(place.ranges));
        if (isTaken) after.push(place.next);
        this.#visited += place.ranges.length >> 3;
      } else if (place.kind === "except") {
        const progress = place.progress ?? this.#stateOf([place.ruledOut]);
        if (!this.#accepts(progress)) reached.add(place.next);
        const further = isWild && this.#step(progress, symbol);
        if (further) after.push({ ...place, id: `${place.ruledOut.id}:${further.row}`, progress: further });
      } else if (place.kind === "unhidden") {
        if (code !== HIDDEN) reached.add(place.next);
      } else if (code === END) after.push(place);
    }
    this.#visited += reached.size + 1;
    return after;
  }

  #step(state: State, symbol: number): State {
    const known = this.#steps[state.row + symbol];
    const next = known ? this.#at(known) : this.#stateOf(this.#follow(state, this.#symbols[symbol] ?? 0, symbol));
    this.#steps[state.row + symbol] = next.row;
    return next;
  }

  #accepts(state: State): boolean {
    state.accepts ??= this.#follow(state, END, 0).length > 0;
    return state.accepts;
  }

  #symbolOf(code: number): number {
    const folded = this.#options.nocase ? lowerCase(code) : code;
    const symbol = bisect(this.#symbols.length, (index) => (this.#symbols[index] ?? 0) > folded) - 1;
    if (code < ASCII) this.#asciiSymbols[code] = symbol;
    return symbol;
  }

  /** Whether the dot at `index` has to be written. */
  #isHidden(path: string, index: number): boolean {
    if (index > 0 && path.charCodeAt(index - 1) !== SLASH)
      return (
        path.charCodeAt(index - 1) === DOT && endsSegment(path, index + 1) && (index < 2 || path[index - 2] === "/")
      );
    return !this.#options.dot || endsSegment(path, path.charCodeAt(index + 1) === DOT ? index + 2 : index + 1);
  }

  matches(path: string): boolean {
    if (!this.#endings.some((ending) => path.endsWith(ending))) return false;
    if (this.#held > this.#allowance) this.#forget();
    const asciiSymbols = this.#asciiSymbols;
    const dead = DEAD * this.#symbols.length;
    let row = START * this.#symbols.length;
    let steps = this.#steps;
    for (let index = 0; index < path.length && row !== dead; index++) {
      let code = path.charCodeAt(index);
      if (code >= ASCII) code = path.codePointAt(index) ?? 0;
      const symbol =
        code === DOT && this.#isHidden(path, index) ? 0 : (code < ASCII && asciiSymbols[code]) || this.#symbolOf(code);
      const known = steps[row + symbol];
      row = known || this.#step(this.#at(row), symbol).row;
      if (!known) steps = this.#steps;
      if (code > 0xffff) index++;
    }
    return row !== dead && path !== "" && this.#accepts(this.#at(row));
  }

  /** Whether every step that any path could take is soon worked out, and can be remembered with all the others. */
  isSmall(): boolean {
    for (const state of this.#states) {
      for (const symbol of this.#symbols.keys()) {
        if (state.places.length > 0) this.#step(state, symbol);
        if (Math.max(this.#held, this.#visited) > this.#allowance) return false;
      }
    }
    return true;
  }
}

/** A class may span the slash, as `[+-9]` does, and still stays within a segment. */
const isSlash = (ranges: readonly Range[]): boolean => ranges.every(([from, to]) => from === SLASH && to === SLASH);
