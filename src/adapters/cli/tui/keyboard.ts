import process from "node:process";
import { createInterface, emitKeypressEvents, type Key as Pressed } from "node:readline";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../../system/errors.ts";

/** A key by its `name`, such as `up`, `ctrl-c` or `alt-b`; or `text` that was typed or pasted. */
export interface Key {
  name: string;
  text?: string;
  pressed?: Pressed;
}

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const [STATUS_QUERY, STATUS_REPORT] = ["\x1b[5n", "\x1b[0n"];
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
  #pasted: string[] | undefined;
  #lastKeyAt = 0;
  #reports = { asked: 0, given: 0 };

  constructor(onKey: (key: Key) => void) {
    this.#onKey = onKey;
    emitKeypressEvents(this.#decoder, createInterface({ input: new PassThrough(), escapeCodeTimeout: ESCAPE_MS }));
    this.#decoder.on("keypress", (_text, pressed: Pressed) => this.#take(pressed));
  }

  readonly #read = (bytes: Uint8Array): void => void this.#decoder.write(bytes);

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

  #take(pressed: Pressed): void {
    const { sequence = "" } = pressed;
    if (sequence === STATUS_REPORT && !this.#pasted) return void this.#reports.given++;
    this.#lastKeyAt = performance.now();
    if (!this.#pasted) {
      if (sequence === PASTE_START) this.#pasted = [];
      else this.#onKey(keyOf(pressed));
      return;
    }
    // An escape at the end of the pasted text makes the decoder split the marker anywhere.
    this.#pasted.push(sequence);
    if (!this.#pasted.slice(-PASTE_END.length).join("").endsWith(PASTE_END)) return;
    const text = this.#pasted.join("").slice(0, -PASTE_END.length).replace(/\r\n?/g, "\n");
    this.#pasted = undefined;
    this.#onKey({ name: "text", text });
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
      (reports.given >= reports.asked || now - since > patience) && !this.#pasted && now - this.#lastKeyAt > quietMs();
    // Twice running, because a timer can fire ahead of input that arrived while the process was busy.
    for (let calm = 0; calm < 2 && !signal.aborted; calm = isReady() ? calm + 1 : 0) await sleep(POLL_MS);
  }
}
