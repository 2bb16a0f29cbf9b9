import { Editor } from "./editor.ts";
import type { Key } from "./keyboard.ts";
import { type Choice, menuRows, stepFrom } from "./menu.ts";
import type { Frame, Size } from "./screen.ts";

const [INPUT_ROWS, MENU_ROWS] = [10, 14];

export interface ComposerOptions {
  /** Earlier messages, oldest first. */
  history: readonly string[];
  /** What the whole of the text could become. */
  suggest(text: string): Choice<string>[];
  submit(text: string): void;
}

/** Where messages are written: an editor with history and suggestions. */
export class Composer {
  readonly #editor = new Editor();
  readonly #options: ComposerOptions;
  /** How far back in the history the text is from. */
  #back = 0;
  #draft = "";
  #suggestions: Choice<string>[] = [];
  #index = 0;

  constructor(options: ComposerOptions) {
    this.#options = options;
  }

  get text(): string {
    return this.#editor.text;
  }

  set text(text: string) {
    this.#editor.text = text;
    [this.#back, this.#suggestions] = [0, []];
  }

  #recall(step: -1 | 1): void {
    const [{ history }, back] = [this.#options, this.#back + step];
    if (back < 0 || back > history.length) return;
    if (this.#back === 0) this.#draft = this.text;
    this.text = back === 0 ? this.#draft : (history.at(-back) ?? "");
    this.#back = back;
  }

  #submit(text: string): void {
    if (!text.trim()) return;
    this.text = "";
    this.#options.submit(text);
  }

  press(key: Key): void {
    const [{ name }, { text }, suggested] = [key, this, this.#suggestions[this.#index]?.value];
    if (name === "return") {
      if (!this.#editor.continues()) this.#submit(suggested ?? text);
    } else if (suggested && name === "tab") this.text = `${suggested} `;
    else if (name === "up" || name === "down") {
      if (suggested) this.#index = stepFrom(this.#index, name, this.#suggestions.length);
      else if (!this.#editor.press(key)) this.#recall(name === "up" ? 1 : -1);
    } else if (this.#editor.press(key) && this.text !== text) {
      [this.#suggestions, this.#index] = [this.#options.suggest(this.text), 0];
    }
  }

  frame({ width, height }: Size, placeholder: string): Frame {
    const { rows, cursor } = this.#editor.frame(
      { width, height: Math.max(1, Math.min(INPUT_ROWS, height)) },
      placeholder,
    );
    const room = Math.min(MENU_ROWS, height - rows.length);
    const menu = menuRows(this.#suggestions, this.#index, Math.max(room, 2));
    return { rows: [...menu, ...rows], cursor: { ...cursor, row: menu.length + cursor.row } };
  }
}
