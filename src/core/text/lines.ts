import { atOnce, type Job } from "../contracts/pace.ts";
import { bisect } from "./bisect.ts";
import { boundary } from "./characters.ts";
import { Outline } from "./outline.ts";

export { bisect };

/** Where the ending begins of the line that lies between two offsets. */
export function endOfLine(text: string, start: number, next: number): number {
  let end = next;
  if (end > start && text.charCodeAt(end - 1) === 10) end--;
  if (end > start && text.charCodeAt(end - 1) === 13) end--;
  return end;
}

/** Where the characters that take two code units are. */
const pairsIn = (text: string): number[] =>
  Array.from(text.matchAll(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g), ({ index }) => index);

/** A text seen as lines, counted from 1. LF, CRLF and CR each end one, and a final ending starts no other. */
export class Lines {
  readonly count: number;
  readonly length: number;
  protected readonly outline: Outline;
  readonly #starts: Int32Array;
  /** By line, and only for lines that were asked about. One long line may be asked about many times. */
  #pairs: Map<number, number[]> | undefined;

  constructor(text: string | Outline) {
    this.outline = typeof text === "string" ? atOnce(Outline.of(text)) : text;
    this.#starts = this.outline.starts;
    this.count = this.#starts.length - 1;
    this.length = this.outline.length;
  }

  /** For a large file this takes as much memory again, which `slice` does not. */
  get text(): string {
    return this.outline.text;
  }

  /** `text`, for a caller that can wait. */
  whole(): Job<string> {
    return this.outline.whole();
  }

  slice(start: number, end: number): string {
    return this.outline.slice(start, end);
  }

  /** Past the last line, the end of the text. */
  start(line: number): number {
    return this.#starts[line - 1] ?? this.length;
  }

  /** Where the line's ending begins. */
  end(line: number): number {
    if (line < 1 || line > this.count) return this.start(line + 1);
    const { text, start } = this.outline.pieceAt(this.start(line));
    return start + endOfLine(text, this.start(line) - start, this.start(line + 1) - start);
  }

  at(line: number): string {
    return this.slice(this.start(line), this.end(line));
  }

  /** Empty for a last line that has none. */
  ending(line: number): string {
    return this.slice(this.end(line), this.start(line + 1));
  }

  /** `offset`, or the one before it if it would cut a character in half. */
  boundary(offset: number): number {
    const { text, start } = this.outline.pieceAt(offset);
    return start + boundary(text, offset - start);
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
