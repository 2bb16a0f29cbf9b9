/** The first index in `0..length` at which `reached` holds, given that it goes on holding. */
export function bisect(length: number, reached: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function lineStarts(text: string): number[] {
  const starts = [0];
  let [feed, carriage] = [text.indexOf("\n"), text.indexOf("\r")];
  while (feed >= 0 || carriage >= 0) {
    const loneCarriage = carriage >= 0 && (feed < 0 || carriage < feed - 1);
    const next = (loneCarriage ? carriage : feed) + 1;
    starts.push(next);
    if (feed >= 0 && feed < next) feed = text.indexOf("\n", next);
    if (carriage >= 0 && carriage < next) carriage = text.indexOf("\r", next);
  }
  if (starts.at(-1) !== text.length) starts.push(text.length);
  return starts;
}

/** Where the characters that take two code units are. */
const pairsIn = (text: string): number[] =>
  Array.from(text.matchAll(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g), ({ index }) => index);

/** A text seen as lines, counted from 1. LF, CRLF and CR each end one, and a final ending starts no other. */
export class Lines {
  readonly text: string;
  readonly count: number;
  readonly #starts: number[];
  /** By line, and only for lines that were asked about. One long line may be asked about many times. */
  #pairs: Map<number, number[]> | undefined;

  constructor(text: string) {
    this.text = text;
    this.#starts = lineStarts(text);
    this.count = this.#starts.length - 1;
  }

  /** Past the last line, the end of the text. */
  start(line: number): number {
    return this.#starts[line - 1] ?? this.text.length;
  }

  /** Where the line's ending begins. */
  end(line: number): number {
    const start = this.start(line);
    let end = this.start(line + 1);
    if (end > start && this.text.charCodeAt(end - 1) === 10) end--;
    if (end > start && this.text.charCodeAt(end - 1) === 13) end--;
    return end;
  }

  at(line: number): string {
    return this.text.slice(this.start(line), this.end(line));
  }

  /** Empty for a last line that has none. */
  ending(line: number): string {
    return this.text.slice(this.end(line), this.start(line + 1));
  }

  /** The end of a text that ends in a newline is on the line after its last. */
  lineOf(offset: number): number {
    const line = bisect(this.#starts.length, (index) => this.start(index + 1) > offset);
    return line > this.count && this.count > 0 && this.ending(this.count) === "" ? this.count : line;
  }

  /** The lines that a span of offsets touches. */
  touched(start: number, end: number): [number, number] {
    return [this.lineOf(start), this.lineOf(Math.max(start, end - 1))];
  }

  /** How many of a line's two-unit characters come before the first for which `reached` holds. */
  #pairsUntil(line: number, reached: (units: number, earlierPairs: number) => boolean): number {
    this.#pairs ??= new Map();
    const pairs = this.#pairs.get(line) ?? pairsIn(this.at(line));
    this.#pairs.set(line, pairs);
    return bisect(pairs.length, (index) => reached(pairs[index] ?? 0, index));
  }

  /** How many code points the text has. */
  characters(): number {
    return this.text.length - pairsIn(this.text).length;
  }

  /** The line and column of an offset. Columns count code points from 1. */
  point(offset: number): [number, number] {
    const line = this.lineOf(offset);
    const units = Math.min(offset, this.end(line)) - this.start(line);
    return [line, units - this.#pairsUntil(line, (at) => at >= units) + 1];
  }

  /** Undefined if the line is too short to have that column. */
  offset(line: number, column: number): number | undefined {
    const pairs = this.#pairsUntil(line, (at, earlierPairs) => at - earlierPairs >= column - 1);
    const offset = this.start(line) + column - 1 + pairs;
    return offset <= this.end(line) ? offset : undefined;
  }

  /** A span of offsets as a four-number scope. */
  region(start: number, end: number): string {
    return `<${this.point(start)},${this.point(end)}>`;
  }
}
