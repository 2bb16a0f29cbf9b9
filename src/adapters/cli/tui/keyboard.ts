import { Buffer } from "node:buffer";
import process from "node:process";
import { emitKeypressEvents, type Key as Pressed } from "node:readline";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../../system/errors.ts";

/** A key by its `name`, such as `up`, `ctrl-c` or `alt-b`; or `text` that was typed or pasted. */
export interface Key {
  name: string;
  text?: string;
  pressed?: Pressed;
}

const ESCAPE = "\x1b";
const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const [STATUS_QUERY, STATUS_REPORT] = ["\x1b[5n", "\x1b[0n"];
const MARKERS = [PASTE_START, PASTE_END, STATUS_REPORT];
const MARKER = new RegExp(`(${MARKERS.join("|").replaceAll("[", "\\[")})`);
/** Ctrl-J, Alt-Enter, and Shift-Enter where a terminal tells it from Enter. */
const NEWLINES = ["\n", "\x1b\r", "\x1b[13;2u"];
const [ESCAPE_MS, POLL_MS] = [50, 20];
/** How long a terminal has to report, before it has ever done so and afterwards. */
const [FIRST_REPORT_MS, REPORT_MS] = [1_000, 10_000];

function keyOf(pressed: Pressed): Key {
  const { sequence = "", name = "", ctrl, meta } = pressed;
  if (NEWLINES.includes(sequence)) return { name: "text", text: "\n" };
  if (/^\P{Cc}+$/u.test(sequence)) return { name: "text", text: sequence };
  if (name === "escape") return { name };
  return { name: `${ctrl ? "ctrl-" : ""}${meta ? "alt-" : ""}${name}`, pressed };
}

/** The terminal's input, a key at a time. A paste is one key, so nothing in it acts as Enter. */
export class Keyboard {
  readonly #onKey: (key: Key) => void;
  readonly #decoder = new PassThrough();
  readonly #utf8 = new TextDecoder();
  /** The start of what may be a marker. */
  #unfinished = "";
  #timer: ReturnType<typeof setTimeout> | undefined;
  #pasted: string | undefined;
  #lastKeyAt = 0;
  #reports = { asked: 0, given: 0 };

  constructor(onKey: (key: Key) => void) {
    this.#onKey = onKey;
    emitKeypressEvents(this.#decoder);
    this.#decoder.on("keypress", (_text, pressed: Pressed) => onKey(keyOf(pressed)));
  }

  open(): void {
    process.stdin.setRawMode(true);
    process.stdin.on("data", this.#read).resume();
    process.stdout.write("\x1b[?2004h");
  }

  close(): void {
    process.stdout.write("\x1b[?2004l");
    process.stdin.off("data", this.#read).pause();
    // The terminal may have gone.
    attempt(() => process.stdin.setRawMode(false));
  }

  /** Markers are taken out ahead of the key decoder, since Deno's does not know them. */
  readonly #read = (bytes: Uint8Array): void => {
    clearTimeout(this.#timer);
    const text = this.#unfinished + this.#utf8.decode(bytes, { stream: true });
    const tail = text.slice(text.lastIndexOf(ESCAPE));
    this.#unfinished = MARKERS.some((marker) => marker !== tail && marker.startsWith(tail)) ? tail : "";
    for (const piece of text.slice(0, text.length - this.#unfinished.length).split(MARKER))
      if (piece) this.#take(piece);
    if (this.#unfinished !== ESCAPE || this.#pasted !== undefined) return;
    this.#timer = setTimeout(() => {
      this.#unfinished = "";
      this.#onKey({ name: "escape" });
    }, ESCAPE_MS);
  };

  #take(piece: string): void {
    if (piece === STATUS_REPORT && this.#pasted === undefined) return void this.#reports.given++;
    this.#lastKeyAt = performance.now();
    if (this.#pasted === undefined) {
      if (piece === PASTE_START) this.#pasted = "";
      else this.#decoder.emit("data", Buffer.from(piece));
    } else if (piece === PASTE_END) {
      this.#onKey({ name: "text", text: this.#pasted.replace(/\r\n?/g, "\n") });
      this.#pasted = undefined;
    } else this.#pasted += piece;
  }

  /**
   * Resolves once every key that was pressed before the terminal showed what has been written so far has been read,
   * and none has come for `quietMs()`. A terminal's report travels behind those keys, however slow the link.
   */
  async settled(quietMs: () => number, signal: AbortSignal): Promise<void> {
    const [reports, since] = [this.#reports, performance.now()];
    const patience = reports.given > 0 ? REPORT_MS : reports.asked === 0 ? FIRST_REPORT_MS : 0;
    // With nobody reading, the report would go to the shell.
    if (process.stdin.isRaw) {
      reports.asked++;
      process.stdout.write(STATUS_QUERY);
    }
    const isReady = (now = performance.now()): boolean =>
      (reports.given >= reports.asked || now - since > patience) &&
      this.#pasted === undefined &&
      !this.#unfinished &&
      now - this.#lastKeyAt > quietMs();
    // Twice running, because a timer can fire ahead of input that arrived while the process was busy.
    for (let calm = 0; calm < 2 && !signal.aborted; calm = isReady() ? calm + 1 : 0) await sleep(POLL_MS);
  }
}
