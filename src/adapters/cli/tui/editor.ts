import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { paint, readable } from "../terminal.ts";
import type { Key } from "./keyboard.ts";
import { around, chop, graphemes, hang, untab, widthOf } from "./layout.ts";
import type { Frame, Size } from "./screen.ts";

/** Keys that act within one line, and that readline carries out. */
const LINE_KEYS = /^(home|end|ctrl-([aekuwy]|left|right|delete|backspace)|alt-([bdfy]|delete|backspace))$/;
const ALIASES: Record<string, string> = { "ctrl-b": "left", "ctrl-f": "right", "ctrl-d": "delete" };
/** No grapheme that a person types is longer. */
const LOOKAROUND = 64;

/** Text of several lines, with a cursor. */
export class Editor {
  readonly #line = createInterface({ input: new PassThrough(), terminal: true, historySize: 0 });
  #before = "";
  #after = "";

  constructor(text = "") {
    this.text = text;
  }

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after] = [text, ""];
  }

  #moveTo(offset: number): void {
    const { text } = this;
    [this.#before, this.#after] = [text.slice(0, offset), text.slice(offset)];
  }

  /** The cursor's line, on either side of it. */
  #halves(): [string, string] {
    return [this.#before.slice(this.#before.lastIndexOf("\n") + 1), this.#after.split("\n", 1)[0] ?? ""];
  }

  #moveLine(step: -1 | 1): boolean {
    const [lines, row] = [this.text.split("\n"), this.#before.split("\n").length - 1 + step];
    const target = lines[row];
    if (target === undefined) return false;
    const start = lines.slice(0, row).reduce((sum, line) => sum + line.length + 1, 0);
    this.#moveTo(start + graphemes(target).slice(0, graphemes(this.#halves()[0]).length).join("").length);
    return true;
  }

  #editLine({ pressed }: Key): void {
    const [left, right] = this.#halves();
    Object.assign(this.#line, { line: left + right, cursor: left.length }).write(null, pressed ?? {});
    const { line, cursor } = this.#line;
    this.#before = this.#before.slice(0, this.#before.length - left.length) + line.slice(0, cursor);
    this.#after = line.slice(cursor) + this.#after.slice(right.length);
  }

  /** A backslash just before Enter asks for a new line. */
  continues(): boolean {
    if (!this.#before.endsWith("\\")) return false;
    this.#before = `${this.#before.slice(0, -1)}\n`;
    return true;
  }

  /** Returns false for a key that it has no use for, such as Up on the first line. */
  press(key: Key): boolean {
    const name = ALIASES[key.name] ?? key.name;
    const behind = (): number => graphemes(this.#before.slice(-LOOKAROUND)).at(-1)?.length ?? 0;
    const ahead = (): number => graphemes(this.#after.slice(0, LOOKAROUND))[0]?.length ?? 0;
    if (name === "up" || name === "down") return this.#moveLine(name === "up" ? -1 : 1);
    if (name === "text") this.#before += key.text;
    else if (name === "left") this.#moveTo(this.#before.length - behind());
    else if (name === "right") this.#moveTo(this.#before.length + ahead());
    else if (name === "backspace") this.#before = this.#before.slice(0, this.#before.length - behind());
    else if (name === "delete") this.#after = this.#after.slice(ahead());
    else if (LINE_KEYS.test(name)) this.#editLine(key);
    else return false;
    return true;
  }

  /** The rows around the cursor. Only text that could be among them is laid out, however much was pasted. */
  frame({ width, height }: Size, placeholder: string): Frame {
    const [room, reach] = [width - 2, 2 * width * height];
    const rowsOf = (text: string): string[] =>
      untab(readable(text))
        .split("\n")
        .flatMap((line) => chop(line, room));
    const before = this.#before.slice(-reach);
    // A stand-in for the character under the cursor finds the row that it falls on.
    const leading = rowsOf(`${before}_`);
    const [row, column] = [leading.length - 1, widthOf(leading.at(-1) ?? "") - 1];
    const rows = this.text ? rowsOf(before + this.#after.slice(0, reach)) : [paint("dim", placeholder)];
    if (row === rows.length) rows.push("");
    const { shown, first } = around(rows, row, height);
    const marker = first > 0 ? paint("dim", "↑ ") : paint("cyan", "› ");
    return { rows: hang(marker, shown), cursor: { row: row - first, column: column + 2 } };
  }
}
