import process from "node:process";
import { fit, widthOf } from "./layout.ts";

export interface Size {
  width: number;
  height: number;
}

export interface Frame {
  rows: string[];
  cursor: { row: number; column: number };
}

const FRAME_MS = 30;
/** A frame is shown whole, and a row whose width was misjudged is cut instead of taking two. */
const [BEGIN, END] = ["\x1b[?2026h\x1b[?25l", "\x1b[?25h\x1b[?2026l"];
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;
const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");

/** Finished rows scroll as any program's do. Below them is a live area, which is redrawn. */
export class Screen {
  readonly #compose: (size: Size) => Frame;
  #finished: string[] = [];
  #drawn: Frame | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isOpen = false;

  constructor(compose: (size: Size) => Frame) {
    this.#compose = compose;
  }

  /** The last column stays empty, since terminals differ on what writing to it does. */
  get size(): Size {
    const { columns, rows } = process.stdout;
    return { width: Math.max((columns || 80) - 1, 10), height: Math.max((rows || 24) - 1, 3) };
  }

  open(): void {
    this.#isOpen = true;
    process.stdout.on("resize", this.refresh);
    this.flush();
  }

  /** Leaves the finished rows, with the cursor below them. */
  close(): void {
    process.stdout.off("resize", this.refresh);
    this.#write(undefined);
    this.#isOpen = false;
  }

  print(rows: readonly string[]): void {
    for (const row of rows) this.#finished.push(row);
    this.refresh();
  }

  readonly refresh = (): void => {
    if (this.#isOpen) this.#timer ??= setTimeout(() => this.flush(), FRAME_MS);
  };

  flush(): void {
    const { size } = this;
    const { rows, cursor } = this.#compose(size);
    // Rows that have scrolled off the top could not be erased.
    const first = Math.min(Math.max(0, rows.length - size.height), cursor.row);
    this.#write({
      rows: rows.slice(first, first + size.height).map((row) => fit(row, size.width)),
      cursor: { row: cursor.row - first, column: cursor.column },
    });
  }

  /** A terminal that has been narrowed has wrapped the rows that were drawn on it. */
  #erase(): string {
    if (!this.#drawn) return "";
    const [{ rows, cursor }, columns] = [this.#drawn, this.size.width + 1];
    const above = rows.slice(0, cursor.row).reduce((sum, row) => sum + (Math.ceil(widthOf(row) / columns) || 1), 0);
    // Erasing down from the top left corner makes some terminals push the old frame into the scrollback.
    return `${up(above + Math.floor(cursor.column / columns))}\r\x1b[K\x1b[C\x1b[J\r`;
  }

  #write(frame: Frame | undefined): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // Output makes some terminals jump to the bottom, away from a diff that is being read.
    const isUnchanged = this.#finished.length === 0 && JSON.stringify(frame) === JSON.stringify(this.#drawn);
    if (!this.#isOpen || isUnchanged) return;
    const finished = this.#finished.map((row) => `${row}\r\n`).join("");
    const live = frame
      ? `${unwrapped(frame.rows.join("\r\n"))}${up(frame.rows.length - 1 - frame.cursor.row)}\x1b[${frame.cursor.column + 1}G`
      : "";
    process.stdout.write(BEGIN + this.#erase() + finished + live + END);
    [this.#finished, this.#drawn] = [[], frame];
  }
}
