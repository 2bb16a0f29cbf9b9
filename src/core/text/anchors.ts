import { Lines } from "./lines.ts";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
export const ANCHOR_LENGTH = 5;
const ANCHOR_COUNT = ALPHABET.length ** ANCHOR_LENGTH;
const BASE = 0x9e3779b1;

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

function hashLines(lines: Lines): Int32Array {
  const hashes = new Int32Array(lines.count);
  for (let line = 1; line <= lines.count; line++) {
    hashes[line - 1] = hashSpan(lines.text, lines.start(line), lines.end(line));
  }
  return hashes;
}

/** The indices whose value another index has too. */
function repeated(values: Int32Array): number[] {
  const mask = 2 ** Math.ceil(Math.log2(values.length * 2 + 1)) - 1;
  const slots = new Int32Array(mask + 1);
  const counted = new Uint8Array(values.length);
  const indices: number[] = [];
  for (let index = 0; index < values.length; index++) {
    let slot = (values[index] ?? 0) & mask;
    while (slots[slot] && values[(slots[slot] ?? 0) - 1] !== values[index]) slot = (slot + 1) & mask;
    const first = (slots[slot] ?? 0) - 1;
    if (first < 0) slots[slot] = index + 1;
    else {
      if (!counted[first]) indices.push(first);
      counted[first] = 1;
      indices.push(index);
    }
  }
  return indices;
}

/** Hashes each line with its neighbours. Lines that come out alike double their reach until they differ. */
function anchorLines(hashes: Int32Array, seed: number, context: number): Int32Array {
  const count = hashes.length;
  // Polynomial prefix sums give the hash of a neighbourhood of any size in one step.
  const sums = new Int32Array(count + 1);
  const powers = new Int32Array(count + 1).fill(1);
  for (let index = 0; index < count; index++) {
    sums[index + 1] = Math.imul(sums[index] ?? 0, BASE) + (hashes[index] ?? 0);
    powers[index + 1] = Math.imul(powers[index] ?? 0, BASE);
  }
  const anchorOf = (index: number, reach: number): number => {
    const from = Math.max(0, index - reach);
    const to = Math.min(count, index + reach + 1);
    const around = (sums[to] ?? 0) - Math.imul(sums[from] ?? 0, powers[to - from] ?? 0);
    return (scramble(scramble(around ^ seed) + Math.imul(index - from, BASE) + (to - index)) >>> 0) % ANCHOR_COUNT;
  };

  const reaches = new Int32Array(count).fill(context);
  const anchors = hashes.map((_, index) => anchorOf(index, context));
  for (let widened = true; widened; ) {
    widened = false;
    for (const index of repeated(anchors)) {
      const reach = reaches[index] ?? count;
      if (reach >= count) continue;
      reaches[index] = reach * 2 || 1;
      anchors[index] = anchorOf(index, reach * 2 || 1);
      widened = true;
    }
  }
  return anchors;
}

/** Lines that can be named by anchor: five characters made from the address, the line and its neighbours. */
export class AnchoredLines extends Lines {
  readonly #address: string;
  readonly #context: number;
  #hashes: Int32Array | undefined;
  #anchors: Int32Array | undefined;

  constructor(text: string, address: string, context: number) {
    super(text);
    this.#address = address;
    this.#context = context;
  }

  /** One hash a line, endings left out. */
  get hashes(): Int32Array {
    this.#hashes ??= hashLines(this);
    return this.#hashes;
  }

  /** The same for texts whose lines are the same. */
  get version(): string {
    let [a, b] = [this.count, 0];
    for (const hash of this.hashes) {
      a = scramble(a ^ hash);
      b = Math.imul(b, BASE) + hash;
    }
    return `${(a >>> 0).toString(36)}.${(b >>> 0).toString(36)}`;
  }

  get #values(): Int32Array {
    this.#anchors ??= anchorLines(this.hashes, hashSpan(this.#address, 0, this.#address.length), this.#context);
    return this.#anchors;
  }

  anchor(line: number): string {
    let anchor = "";
    for (let value = this.#values[line - 1] ?? 0; anchor.length < ANCHOR_LENGTH; value = (value / 62) | 0) {
      anchor = ALPHABET[value % 62] + anchor;
    }
    return anchor;
  }

  /** The lines that have this anchor: none, one, or two if there are several. */
  find(anchor: string): number[] {
    const value = [...anchor].reduce((sum, digit) => sum * 62 + ALPHABET.indexOf(digit), 0);
    const first = this.#values.indexOf(value);
    return first < 0 ? [] : [...new Set([first + 1, this.#values.lastIndexOf(value) + 1])];
  }
}
