import { plural } from "../../../core/text/characters.ts";
import type { Bill } from "./api/shapes.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** What a provider did not report is unknown, and never shown as zero. */
export const UNKNOWN = "–";

export const count = (number: number | undefined): string => number?.toLocaleString("en") ?? UNKNOWN;

export const compact = (number: number | undefined): string =>
  number === undefined ? UNKNOWN : COMPACT.format(number);

export const share = (part: number | undefined, whole: number | undefined): string =>
  part === undefined || !whole ? UNKNOWN : `${Math.round((100 * part) / whole)}%`;

export const dollars = (amount: number): string =>
  `$${amount === 0 || amount >= 0.1 ? amount.toFixed(2) : amount.toLocaleString("en", { maximumSignificantDigits: 2 })}`;

export const cost = ({ costUsd, unpriced }: Bill): string =>
  costUsd === null ? UNKNOWN : `${unpriced > 0 ? "≥ " : ""}${dollars(Number(costUsd))}`;

export const lineOf = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");

/** How many requests were made and what they cost, as far as there is anything to say. */
export const billed = (usage: Bill): string[] =>
  usage.requests === 0 ? [] : [plural(usage.requests, "request"), ...(usage.costUsd === null ? [] : [cost(usage)])];

export const cacheShare = ({ inputTokenDetails, inputTokens }: Bill): string =>
  share(inputTokenDetails?.cacheReadTokens, inputTokens);

export const turnName = ({ loop, turn }: { loop: number; turn: number }): string => `${loop}/${turn}`;

export function ago(time: number): string {
  const elapsed = Date.now() - time;
  const [unit, ms] = UNITS.find(([, ms]) => elapsed >= ms) ?? [];
  return unit && ms ? RELATIVE.format(-Math.floor(elapsed / ms), unit) : "just now";
}
