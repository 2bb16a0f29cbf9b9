import { atOnce, eachIndex, type Job } from "../contracts/pace.ts";
import { endOfLine, Lines } from "./lines.ts";
import type { Outline } from "./outline.ts";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
export const ANCHOR_LENGTH = 5;
const ANCHOR_COUNT = ALPHABET.length ** ANCHOR_LENGTH;
const BASE = 0x9e3779b1;

/** The one line that has an anchor, or why there is none. */
type Whereabouts = number | "missing" | "ambiguous";

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** FNV-1a. Anchors guard against accidents, not attacks, and every READ hashes a whole file. */
function hashSpan(text: string, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = start; index < end; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return scramble(hash);
}

function* hashLines(outline: Outline): Job<Int32Array> {
  const { starts } = outline;
  const hashes = new Int32Array(starts.length - 1);
  yield* eachIndex(hashes.length, (index) => {
    const { text, start } = outline.pieceAt(starts[index] ?? 0);
    const from = (starts[index] ?? 0) - start;
    hashes[index] = hashSpan(text, from, endOfLine(text, from, (starts[index + 1] ?? 0) - start));
  });
  return hashes;
}

/** Finds values in a list. It is a hash table on a typed array, since a Map of a million lines is slow to fill. */
class Places {
  /** 1 at each index whose value another index has too. */
  readonly repeated: Uint8Array;
  readonly #values: Int32Array;
  /** One more than the first index of each value, negated if there are others. */
  readonly #slots: Int32Array;

  constructor(values: Int32Array) {
    this.#values = values;
    this.repeated = new Uint8Array(values.length);
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(values.length * 2 + 1)));
  }

  /** Takes in the values as they are now. */
  *fill(): Job<void> {
    this.repeated.fill(0);
    this.#slots.fill(0);
    yield* eachIndex(this.#values.length, (index) => {
      const slot = this.#slotOf(this.#values[index] ?? 0);
      const first = this.#slots[slot] ?? 0;
      this.#slots[slot] = first === 0 ? index + 1 : -Math.abs(first);
      if (first > 0) this.repeated[first - 1] = 1;
      if (first !== 0) this.repeated[index] = 1;
    });
  }

  #slotOf(value: number): number {
    const mask = this.#slots.length - 1;
    let slot = value & mask;
    while (this.#slots[slot] && this.#values[Math.abs(this.#slots[slot] ?? 0) - 1] !== value) slot = (slot + 1) & mask;
    return slot;
  }

  /** Counting from 1. */
  of(value: number): Whereabouts {
    const first = this.#slots[this.#slotOf(value)] ?? 0;
    return first > 0 ? first : first === 0 ? "missing" : "ambiguous";
  }
}

/** Hashes a line with its neighbours. Polynomial prefix sums make that one step, however many they are. */
function* neighbourhoodHash(hashes: Int32Array, seed: number): Job<(index: number, reach: number) => number> {
  const count = hashes.length;
  const sums = new Int32Array(count + 1);
  const powers = new Int32Array(count + 1).fill(1);
  yield* eachIndex(count, (index) => {
    sums[index + 1] = Math.imul(sums[index] ?? 0, BASE) + (hashes[index] ?? 0);
    powers[index + 1] = Math.imul(powers[index] ?? 0, BASE);
  });
  return (index, reach) => {
    const from = Math.max(0, index - reach);
    const to = Math.min(count, index + reach + 1);
    const around = (sums[to] ?? 0) - Math.imul(sums[from] ?? 0, powers[to - from] ?? 0);
    return (scramble(scramble(around ^ seed) + Math.imul(index - from, BASE) + (to - index)) >>> 0) % ANCHOR_COUNT;
  };
}

/** The anchors of some lines, given by their hashes. Lines that come out alike double their reach until they differ. */
export class Anchors {
  readonly #values: Int32Array;
  readonly #places: Places;

  private constructor(count: number) {
    this.#values = new Int32Array(count);
    this.#places = new Places(this.#values);
  }

  static *from(hashes: Int32Array, address: string, context: number): Job<Anchors> {
    const anchors = new Anchors(hashes.length);
    const [values, places] = [anchors.#values, anchors.#places];
    const hashAt = yield* neighbourhoodHash(hashes, hashSpan(address, 0, address.length));
    const reaches = new Int32Array(hashes.length).fill(context);
    yield* eachIndex(hashes.length, (index) => {
      values[index] = hashAt(index, context);
    });
    for (let widened = true; widened; ) {
      widened = false;
      yield* places.fill();
      yield* eachIndex(hashes.length, (index) => {
        const reach = reaches[index] ?? 0;
        if (!places.repeated[index] || reach >= hashes.length) return;
        reaches[index] = reach * 2 || 1;
        values[index] = hashAt(index, reach * 2 || 1);
        widened = true;
      });
    }
    return anchors;
  }

  of(line: number): string {
    let anchor = "";
    for (let value = this.#values[line - 1] ?? 0; anchor.length < ANCHOR_LENGTH; value = (value / 62) | 0) {
      anchor = ALPHABET[value % 62] + anchor;
    }
    return anchor;
  }

  find(anchor: string): Whereabouts {
    return this.#places.of([...anchor].reduce((sum, digit) => sum * 62 + ALPHABET.indexOf(digit), 0));
  }
}

function versionOf(hashes: Int32Array): string {
  let [a, b] = [hashes.length, 0];
  for (let index = 0; index < hashes.length; index++) {
    const hash = hashes[index] ?? 0;
    a = scramble(a ^ hash);
    b = Math.imul(b, BASE) + hash;
  }
  return `${(a >>> 0).toString(36)}.${(b >>> 0).toString(36)}`;
}

/** Lines that can be named by anchor: five characters made from the address, the line and its neighbours. */
export class AnchoredLines extends Lines {
  readonly #address: string;
  readonly #context: number;
  #hashes: Int32Array | undefined;
  #version: string | undefined;
  #anchors: Anchors | undefined;

  constructor(text: string | Outline, address: string, context: number) {
    super(text);
    this.#address = address;
    this.#context = context;
  }

  /** One hash a line, endings left out. */
  get hashes(): Int32Array {
    this.#hashes ??= atOnce(hashLines(this.outline));
    return this.#hashes;
  }

  /** The same for texts whose lines are the same. */
  get version(): string {
    this.#version ??= versionOf(this.hashes);
    return this.#version;
  }

  get anchors(): Anchors {
    this.#anchors ??= atOnce(Anchors.from(this.hashes, this.#address, this.#context));
    return this.#anchors;
  }

  /** Works out ahead what would otherwise be worked out in one stretch when it is first asked for. */
  *prepare(what: "hashes" | "anchors"): Job<void> {
    this.#hashes ??= yield* hashLines(this.outline);
    if (what === "anchors") this.#anchors ??= yield* Anchors.from(this.#hashes, this.#address, this.#context);
  }

  anchor(line: number): string {
    return this.anchors.of(line);
  }
}
