import process from "node:process";
import { createInterface } from "node:readline";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const TYPED_AHEAD_MS = 100;
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** Text from a model, a file or a command stays text: nothing in it can move the cursor, hide, or turn a line around. */
export const visible = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (hidden) => `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`,
  );

/** For stderr, where progress goes. */
export function paint(style: keyof typeof STYLES, text: string): string {
  return process.stderr.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
    ? `\x1b[${STYLES[style]}m${text}\x1b[0m`
    : text;
}

export const say = (line: string): void => void process.stderr.write(`${line}\n`);

/** A result. In a pipe it is exactly the text; on a terminal, control characters are spelt out. */
export function print(text: string): void {
  const shown = process.stdout.isTTY ? text.replace(/(?![\n\t])\p{Cc}/gu, visible) : text;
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

export const quote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
