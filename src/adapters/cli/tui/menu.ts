import { paint } from "../terminal.ts";
import { around, pad, widthOf } from "./layout.ts";

/** Its texts are safe to print. */
export interface Choice<T> {
  label: string;
  note?: string;
  value: T;
}

/** Where Up or Down leads from `index`, which is -1 while nothing is chosen. */
export const stepFrom = (index: number, key: "up" | "down", count: number): number =>
  key === "down" ? (index + 1) % count : (index <= 0 ? count : index) - 1;

export function menuRows(choices: Choice<unknown>[], index: number, height: number): string[] {
  const isCut = choices.length > height;
  const { shown, first } = around(choices, index, Math.max(1, height - Number(isCut)));
  const left = Math.max(0, ...shown.map(({ label, note }) => (note ? widthOf(label) : 0)));
  const rows = shown.map(({ label, note }, place) => {
    const name = first + place === index ? paint("cyan", `❯ ${paint("bold", label)}`) : `  ${label}`;
    return note ? `${pad(name, left + 4)}${paint("dim", note)}` : name;
  });
  return isCut ? [...rows, paint("dim", `  ${Math.max(index, 0) + 1} of ${choices.length}`)] : rows;
}

/** Those that hold every word of `typed`. */
export function matching<T>(choices: Choice<T>[], typed: string): Choice<T>[] {
  const words = typed.toLowerCase().split(/\s+/);
  return choices.filter(({ label, note = "" }) =>
    words.every((word) => `${label} ${note}`.toLowerCase().includes(word)),
  );
}
