import { atOnce, type Job } from "../contracts/pace.ts";
import { bisect } from "./bisect.ts";
import { roundTrips } from "./encoding.ts";
import { piecesOf, type Source, textOf } from "./pieces.ts";

/** Calls `found` with the offset after each line ending. */
function eachEnding(text: string, found: (offset: number) => void): void {
  let [feed, carriage] = [text.indexOf("\n"), text.indexOf("\r")];
  while (feed >= 0 || carriage >= 0) {
    const loneCarriage = carriage >= 0 && (feed < 0 || carriage < feed - 1);
    const next = (loneCarriage ? carriage : feed) + 1;
    found(next);
    if (feed >= 0 && feed < next) feed = text.indexOf("\n", next);
    if (carriage >= 0 && carriage < next) carriage = text.indexOf("\r", next);
  }
}

/** Some whole lines of a text, and the offset of the first. */
export interface Piece {
  text: string;
  start: number;
}

/**
 * Where a text's lines start, and any part of it on request. Bytes are decoded a piece at a time, so a large file is
 * not in memory a second time unless all of its text is asked for.
 */
export class Outline {
  /** Of each line, and then the end of the text. */
  starts = new Int32Array(16);
  length = 0;
  /** False if some bytes were not UTF-8. */
  isExact = true;
  #source: Source;
  /** Where each piece starts in the source and in the text, and then where those end. */
  #cuts = [0];
  readonly #offsets = [0];
  #piece: Piece = { text: "", start: 0 };

  private constructor(source: Source) {
    this.#source = source;
  }

  static *of(source: Source): Job<Outline> {
    const outline = new Outline(source);
    let count = 1;
    const addStart = (offset: number): void => {
      if (count === outline.starts.length) {
        const longer = new Int32Array(count * 2);
        longer.set(outline.starts);
        outline.starts = longer;
      }
      outline.starts[count++] = outline.length + offset;
    };
    for (const { text, from, to } of piecesOf(source)) {
      if (from > 0) yield;
      if (typeof source !== "string") outline.isExact &&= roundTrips(text, source.subarray(from, to));
      eachEnding(text, addStart);
      outline.#piece = { text, start: outline.length };
      outline.length += text.length;
      outline.#cuts.push(to);
      outline.#offsets.push(outline.length);
    }
    if (outline.starts[count - 1] !== outline.length) addStart(0);
    outline.starts = outline.starts.subarray(0, count);
    return outline;
  }

  get text(): string {
    return typeof this.#source === "string" ? this.#source : atOnce(this.whole());
  }

  /** Decodes all of it, and keeps that. */
  *whole(): Job<string> {
    if (typeof this.#source === "string") return this.#source;
    const texts: string[] = [];
    for (const start of this.#offsets.slice(0, -1)) {
      texts.push(this.pieceAt(start).text);
      yield;
    }
    [this.#source, this.#cuts] = [texts.join(""), this.#offsets];
    return this.#source;
  }

  /** The one that holds an offset within the text. */
  pieceAt(offset: number): Piece {
    const { text, start } = this.#piece;
    if (offset >= start && offset < start + text.length) return this.#piece;
    const index = bisect(this.#offsets.length, (index) => (this.#offsets[index] ?? 0) > offset) - 1;
    const [from = 0, to = from] = this.#cuts.slice(index, index + 2);
    this.#piece = { text: textOf(this.#source, from, to), start: this.#offsets[index] ?? 0 };
    return this.#piece;
  }

  slice(from: number, to: number): string {
    if (typeof this.#source === "string") return this.#source.slice(from, to);
    let sliced = "";
    while (from + sliced.length < Math.min(to, this.length)) {
      const { text, start } = this.pieceAt(from + sliced.length);
      sliced += text.slice(from + sliced.length - start, to - start);
    }
    return sliced;
  }
}
