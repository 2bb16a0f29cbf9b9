import { paint } from "../terminal.ts";
import { Editor } from "./editor.ts";
import type { Key } from "./keyboard.ts";
import { wrap } from "./layout.ts";
import { type Choice, menuRows, stepFrom } from "./menu.ts";
import type { Frame, Size } from "./screen.ts";

const [MENU_ROWS, INPUT_ROWS] = [9, 4];

/** A question that is answered by picking a choice, by typing, or either. Its texts are safe to print. */
export interface Prompt<T> {
  title: string;
  placeholder: string;
  /** What the input starts with. */
  text?: string;
  choices?(typed: string): Choice<T>[];
  /** The choice that Enter takes, unless the arrows pick another. -1 is none; the default is the first. */
  preferred?(typed: string): number;
  /** What Enter gives when no choice is picked. */
  read?(typed: string): { value: T } | { complaint: string };
}

/** A prompt while it is being answered. */
export class Dialog<T> {
  readonly #prompt: Prompt<T>;
  readonly #editor: Editor;
  readonly #settle: (value: T | undefined) => void;
  #choices: Choice<T>[] = [];
  #index = -1;
  #complaint: string | undefined;

  /** `settle` gets undefined if the prompt is dismissed. */
  constructor(prompt: Prompt<T>, settle: (value: T | undefined) => void) {
    this.#prompt = prompt;
    this.#editor = new Editor(prompt.text);
    this.#settle = settle;
    this.#update();
  }

  #update(): void {
    const typed = this.#editor.text.trim();
    this.#choices = this.#prompt.choices?.(typed) ?? [];
    this.#index = this.#prompt.preferred?.(typed) ?? 0;
    this.#complaint = undefined;
  }

  #submit(): void {
    const answer = this.#choices[this.#index] ?? this.#prompt.read?.(this.#editor.text.trim());
    if (answer && "value" in answer) this.#settle(answer.value);
    else this.#complaint = answer?.complaint;
  }

  press(key: Key): void {
    const [{ name }, { text }] = [key, this.#editor];
    if (name === "escape") this.#settle(undefined);
    else if (name === "return") this.#submit();
    else if ((name === "up" || name === "down") && this.#choices.length > 0)
      this.#index = stepFrom(this.#index, name, this.#choices.length);
    else if (this.#editor.press(key) && this.#editor.text !== text) this.#update();
  }

  frame({ width, height }: Size): Frame {
    const title = wrap(this.#prompt.title, width);
    const input = this.#editor.frame({ width, height: INPUT_ROWS }, this.#prompt.placeholder);
    const complaint = this.#complaint ? wrap(paint("red", this.#complaint), width) : [];
    const room = Math.min(MENU_ROWS, height - title.length - input.rows.length - complaint.length);
    const above = [...title, ...menuRows(this.#choices, this.#index, Math.max(room, 3))];
    return {
      rows: [...above, ...input.rows, ...complaint],
      cursor: { ...input.cursor, row: above.length + input.cursor.row },
    };
  }
}
