import process from "node:process";
import { paint } from "../terminal.ts";
import { Composer, type ComposerOptions } from "./composer.ts";
import { Dialog, type Prompt } from "./dialog.ts";
import { type Key, Keyboard } from "./keyboard.ts";
import { widthOf } from "./layout.ts";
import { type Frame, Screen, type Size } from "./screen.ts";

/** The pause in typing that an unexpected question waits for, with nothing written and in the middle of a message. */
const [QUIET_MS, DRAFTING_QUIET_MS] = [150, 1_000];
const WAKE_MS = 100;

/** What the interface shows and does. */
export interface Content extends ComposerOptions {
  /** What is going on, for above the input. */
  activity(size: Size): string[];
  placeholder(): string;
  status(width: number): string;
  /** Stops the work under way. Returns false if there is none. */
  stop(): boolean;
  quit(how: "asked" | "interrupted"): void;
}

/** Rows for the scrollback, given the width. */
export type Block = (width: number) => string[];

/** The terminal as a whole: scrollback, then activity, the status line, and the input or a dialog. */
export class Ui {
  readonly composer: Composer;
  readonly #content: Content;
  readonly #screen = new Screen((size) => this.#compose(size));
  readonly #keyboard = new Keyboard((key) => this.#press(key));
  #dialog: Pick<Dialog<unknown>, "press" | "frame"> | undefined;
  /** Output that waits, so that it cannot come between a question and what it is about. */
  #held: Block[] | undefined;
  #isSettling = false;
  #wasInterrupted = false;
  #endsBlank = false;
  #waking: ReturnType<typeof setTimeout> | undefined;

  constructor(content: Content) {
    this.#content = content;
    this.composer = new Composer(content);
  }

  open(): void {
    process.on("exit", this.close).on("SIGINT", this.#interrupt);
    process.stdin.on("end", this.#hangUp).on("error", this.#hangUp);
    this.#keyboard.open();
    this.#screen.open();
  }

  readonly close = (): void => {
    clearTimeout(this.#waking);
    process.off("exit", this.close).off("SIGINT", this.#interrupt);
    process.stdin.off("end", this.#hangUp).off("error", this.#hangUp);
    this.#screen.close();
    this.#keyboard.close();
  };

  refresh(): void {
    this.#screen.refresh();
  }

  /** Adds to the scrollback. Blank rows at the edges of blocks never double up. */
  print(block: Block): void {
    if (this.#held) this.#held.push(block);
    else this.#emit(block);
  }

  #emit(block: Block): void {
    const rows = block(this.#screen.size.width);
    if (this.#endsBlank && rows[0] === "") rows.shift();
    if (rows.length > 0) this.#endsBlank = rows.at(-1) === "";
    this.#screen.print(rows);
  }

  /** Undefined if it is dismissed, or if `signal` aborts. */
  ask<T>(prompt: Prompt<T>, signal?: AbortSignal): Promise<T | undefined> {
    return new Promise((resolve) => {
      const dismiss = (): void => settle(undefined);
      const settle = (value: T | undefined): void => {
        signal?.removeEventListener("abort", dismiss);
        this.#dialog = undefined;
        this.refresh();
        resolve(value);
      };
      this.#dialog = new Dialog(prompt, settle);
      signal?.addEventListener("abort", dismiss);
      if (signal?.aborted) dismiss();
      this.refresh();
    });
  }

  /**
   * Breaks in with something that the user did not ask for. `subject` is shown first, and keys go on to the composer
   * until all that were pressed before it appeared have been read. Only then may `questions` ask.
   */
  async breakIn(subject: Block, signal: AbortSignal, questions: (print: Ui["print"]) => Promise<void>): Promise<void> {
    this.#emit(subject);
    [this.#held, this.#isSettling] = [[], true];
    try {
      this.#screen.flush();
      await this.#keyboard.settled(() => (this.composer.text ? DRAFTING_QUIET_MS : QUIET_MS), signal);
      this.#isSettling = false;
      await questions((block) => this.#emit(block));
    } finally {
      for (const block of this.#held) this.#emit(block);
      [this.#held, this.#isSettling] = [undefined, false];
    }
  }

  readonly #hangUp = (): void => void process.kill(process.pid, "SIGHUP");

  readonly #interrupt = (): void => {
    if (this.#wasInterrupted) this.#content.quit("interrupted");
    else if (!this.#content.stop()) {
      if (this.#dialog) this.#dialog.press({ name: "escape" });
      else this.composer.text = "";
    }
    this.#wasInterrupted = true;
    this.refresh();
  };

  /** Raw input has no job control of its own. The timer runs once the process is continued, or if it never stopped. */
  #suspend(): void {
    this.close();
    this.#waking = setTimeout(() => this.open(), WAKE_MS);
    process.kill(0, "SIGTSTP");
  }

  #press(key: Key): void {
    if (key.name === "ctrl-c") return void this.#interrupt();
    this.#wasInterrupted = false;
    if (key.name === "ctrl-z" && process.platform !== "win32") this.#suspend();
    else if (this.#dialog) this.#dialog.press(key);
    else if (key.name === "escape") this.#content.stop();
    else if (key.name === "ctrl-d" && !this.composer.text) this.#content.quit("asked");
    else this.composer.press(key);
    this.refresh();
  }

  #compose({ width, height }: Size): Frame {
    const room = { width, height: height - 3 };
    const placeholder = this.#isSettling ? "" : this.#content.placeholder();
    const input = this.#dialog?.frame(room) ?? this.composer.frame(room, placeholder);
    const spare = Math.max(1, room.height - input.rows.length);
    const waiting = this.#isSettling && this.composer.text ? [paint("yellow", "Pause typing to answer this.")] : [];
    const activity =
      this.#held || this.#dialog ? waiting : this.#content.activity({ width, height: spare }).slice(-spare);
    const above = [
      ...(this.#endsBlank ? [] : [""]),
      ...activity,
      ...(activity.length > 0 ? [""] : []),
      this.#rule(width),
    ];
    return { rows: [...above, ...input.rows], cursor: { ...input.cursor, row: above.length + input.cursor.row } };
  }

  /** The status is above the input because, on narrowing, some terminals misplace a cursor that has wide rows below it. */
  #rule(width: number): string {
    const line = (length: number): string => paint(this.#dialog ? "yellow" : "dim", "─".repeat(Math.max(0, length)));
    const status = this.#wasInterrupted
      ? paint("yellow", "Press Ctrl-C again to exit")
      : this.#content.status(width - 4);
    return `${line(1)} ${status} ${line(width - widthOf(status) - 3)}`;
  }
}
