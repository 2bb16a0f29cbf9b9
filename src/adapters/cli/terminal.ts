import process from "node:process";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { UNSEEN } from "../../core/text/characters.ts";

const TYPED_AHEAD_MS = 100;
/** The codes that turn each on and off. They are the terminal's own colours, so they suit a light theme and a dark one. */
const STYLES = {
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  struck: [9, 29],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  magenta: [35, 39],
  cyan: [36, 39],
} as const;
export type Style = keyof typeof STYLES;

const HIDDEN = new RegExp(`(?![\\n\\t ])[${UNSEEN}]`, "gu");
/** Spaces, an emoji's own marks, and the joiners that some scripts are spelt with. */
const PART_OF_PROSE =
  /\p{Zs}|(?<=\p{Emoji})[\ufe0e\ufe0f]|(?<=[\p{L}\p{M}\p{Emoji}])(?<![\0-~])[\u200c\u200d](?![\0-~])/uy;

const spelt = (hidden: string): string => `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;

/** Text from a model, a file or a command stays text: nothing in it can move the cursor, hide, or turn a line around. */
export const visible = (text: string): string => text.replace(HIDDEN, spelt);

/** For a name, which must not be able to start a line of its own. */
export const visibleLine = (text: string): string => visible(text).replace(/[\n\t]/g, spelt);

/** As `visible`, for prose that nobody is asked to approve. */
export const readable = (text: string): string =>
  text.replace(HIDDEN, (hidden, offset: number) => {
    PART_OF_PROSE.lastIndex = offset;
    return PART_OF_PROSE.test(text) ? hidden : spelt(hidden);
  });

export const hasColour = (): boolean =>
  Boolean(process.stderr.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb";

/** For stderr, where progress goes. Each line is styled by itself, so lines can be moved or left out. */
export function paint(style: Style, text: string): string {
  if (!hasColour()) return text;
  const [on, off] = STYLES[style].map((code) => `\x1b[${code}m`) as [string, string];
  return text.replace(/.+/g, (line) => on + line.replaceAll(off, off + on) + off);
}

export const say = (line: string): void => void process.stderr.write(`${line}\n`);

/** A result. In a pipe it is exactly the text; on a terminal, hidden characters are spelt out. */
export function print(text: string): void {
  const shown = process.stdout.isTTY ? readable(text) : text;
  process.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`);
}

/** Some line readers split on U+2028, and some terminals act on C1 controls, so those are escaped too. */
export const printJson = (value: unknown): void =>
  print(
    JSON.stringify(value).replace(
      /[\u007f-\u009f\u2028\u2029]/g,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
  );

export const readStdin = (): Promise<string> => readAll(process.stdin);

export const canAsk = (): boolean =>
  Boolean(process.stdin.isTTY && process.stderr.isTTY) && !process.stdin.readableEnded;

/** Whether there is a whole terminal to draw on. With any stream redirected, everything stays plain. */
export const canDraw = (): boolean => canAsk() && Boolean(process.stdout.isTTY) && process.env.TERM !== "dumb";

/** Undefined if the input ends, or `signal` aborts, before there is an answer. */
export async function ask(question: string, signal: AbortSignal): Promise<string | undefined> {
  // The terminal does the line editing, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const closed = new Promise<undefined>((resolve) => lines.once("close", () => resolve(undefined)));
  // Lines that were typed before the question was put do not answer it, so they are read with no listener.
  await sleep(TYPED_AHEAD_MS);
  process.stderr.write(question);
  const line = new Promise<string>((resolve) => lines.once("line", resolve));
  return Promise.race([line, closed]).finally(() => lines.close());
}

/** As `ask`, with nothing echoed. Undefined after Ctrl-C or Ctrl-D. */
export function askSecret(question: string): Promise<string | undefined> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal: true, historySize: 0 });
  process.stderr.write(question);
  return new Promise<string | undefined>((resolve) => {
    lines.once("line", resolve);
    for (const ending of ["SIGINT", "close"]) lines.once(ending, () => resolve(undefined));
  }).finally(() => {
    lines.close();
    say("");
  });
}

export const quote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
