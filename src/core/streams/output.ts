import { boundary } from "../text/characters.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal escape sequences are what it removes
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** How much of a channel is stored while it is still running. */
const KEPT_EARLY = 256 * 1024;

/** What a terminal would be left showing: no colour codes, and only the last state of a line that was redrawn. */
export function asDisplayed(raw: string, channel: string): string {
  // Any other channel holds data, in which a carriage return redraws nothing.
  if (channel !== "stdout" && channel !== "stderr") return raw.replaceAll("\0", "␀");
  const text = raw.replace(ESCAPES, "").replaceAll("\0", "␀");
  if (!text.includes("\r")) return text;
  const lastDrawn = (line: string): string => line.split("\r").findLast(Boolean) ?? "";
  return text.split("\n").map(lastDrawn).join("\n");
}

/** One channel of a command's output. Past its limit it keeps the start and the end, and says how much is missing. */
export class Output {
  /** Of everything written. */
  length = 0;
  readonly #channel: string;
  readonly #half: number;
  #head = "";
  #tail: string[] = [];
  #tailLength = 0;
  #kept = 0;

  constructor(channel: string, limit: number) {
    this.#channel = channel;
    this.#half = Math.ceil(limit / 2);
  }

  append(text: string): void {
    const room = this.#tail.length > 0 ? 0 : boundary(text, this.#half - this.#head.length);
    this.length += text.length;
    this.#head += text.slice(0, room);
    if (room >= text.length) return;
    this.#tail.push(text.slice(room));
    this.#tailLength += text.length - room;
    // Trimmed in bulk, so that a flood of small pieces costs no more than a few large ones.
    if (this.#tailLength < this.#half * 2) return;
    const keepFrom = this.#tail.findIndex((piece) => {
      if (this.#tailLength - piece.length < this.#half) return true;
      this.#tailLength -= piece.length;
      return false;
    });
    this.#tail = this.#tail.slice(keepFrom);
  }

  /** What has come since this was last called, within the first part of the output. */
  takeUnkept(): string {
    const text = this.#head.slice(this.#kept, boundary(this.#head, KEPT_EARLY));
    this.#kept += text.length;
    return text;
  }

  get text(): string {
    const kept = this.#tail.join("");
    const tail = kept.slice(boundary(kept, Math.max(0, kept.length - this.#half)));
    const missing = this.length - this.#head.length - tail.length;
    const gap = missing > 0 ? `\n[${missing} characters of output were not kept]\n` : "";
    return asDisplayed(this.#head + gap + tail, this.#channel);
  }
}
