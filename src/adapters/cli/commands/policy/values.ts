// The values of a policy command's own flags.
import type { Term } from "../../../../core/api.ts";
import { type FlagValues, misuse } from "../../flags.ts";

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const SPAN = /^(\d{1,6})([smhdw])$/;
const TIME = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

export const textOf = (flags: FlagValues, name: string): string | undefined => flags[name] as string | undefined;

/** Each use of a flag that repeats. */
export const usesOf = (flags: FlagValues, name: string): string[] | undefined => flags[name] as string[] | undefined;

/** The same, where one use may hold several with commas between them. */
export const listOf = (flags: FlagValues, name: string): string[] | undefined =>
  usesOf(flags, name)?.flatMap((use) => use.split(","));

export function among<const T extends string>(choices: readonly T[], typed: string, place: string): T {
  const choice = choices.find((one) => one === typed);
  if (choice === undefined)
    throw misuse(`${place} does not take ${JSON.stringify(typed)}.`, `It takes ${choices.join(", ")}.`);
  return choice;
}

export function choiceOf<const T extends string>(
  flags: FlagValues,
  name: string,
  choices: readonly T[],
): T | undefined {
  const typed = textOf(flags, name);
  return typed === undefined ? undefined : among(choices, typed, `--${name}`);
}

export function wholeOf(flags: FlagValues, name: string): number | undefined {
  const typed = textOf(flags, name);
  if (typed === undefined) return undefined;
  if (!/^\d{1,15}$/.test(typed)) throw misuse(`--${name} ${typed} is not a whole number.`, "Use digits alone.");
  return Number(typed);
}

/** In milliseconds. */
export function spanOf(flags: FlagValues, name: string): number | undefined {
  const typed = textOf(flags, name);
  if (typed === undefined) return undefined;
  const [, count, unit = ""] = SPAN.exec(typed) ?? [];
  const ms = UNITS[unit];
  if (!ms) throw misuse(`--${name} ${typed} is not a span of time.`, "Write it as 90s, 15m, 12h, 7d or 2w.");
  return Number(count) * ms;
}

/** Undefined unless it is a time that exists. One with no offset would mean different things on different machines. */
export function timeFrom(typed: string): number | undefined {
  const [[, day], time] = [TIME.exec(typed) ?? [], Date.parse(typed)];
  // `Date.parse` reads 30 February as a day in March.
  return day && time && new Date(day).toISOString().startsWith(day) ? time : undefined;
}

/** `kept` is the expiry that stands if none is given. */
export function termOf(flags: FlagValues, kept?: number): Term {
  const [typed, reason] = [textOf(flags, "expires"), textOf(flags, "reason")];
  if (typed === undefined) return { expiresAt: kept, reason };
  if (typed === "never") return { reason };
  const expiresAt = SPAN.test(typed) ? Date.now() + Number(spanOf(flags, "expires")) : timeFrom(typed);
  if (expiresAt === undefined)
    throw misuse(
      `--expires ${typed} is neither a span nor a time.`,
      "Write it as 12h or 7d, or with its offset, as 2030-01-31T18:00Z.",
    );
  return { expiresAt, reason };
}

export const until = ({ expiresAt }: Term): string =>
  expiresAt === undefined ? "" : `, until ${new Date(expiresAt).toISOString()}`;
