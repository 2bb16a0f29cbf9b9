import * as v from "valibot";
import { isTimeZone } from "./zone.ts";

export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"] as const;
export const REQUEST_CLASSES = ["effect-consent", "question"] as const;

/** No span is longer, so two days of the ledger are enough for any decision. */
const DAY_SECONDS = 86_400;

function whole(least: number, most: number) {
  const message = `Give a whole number from ${least} to ${most}.`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(least, message), v.maxValue(most, message));
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

function isInstant(text: string): boolean {
  if (!RFC_3339.test(text) || Number.isNaN(Date.parse(text))) return false;
  // `Date.parse` reads 30 February as a day in March.
  const day = text.slice(0, 10);
  return new Date(day).toISOString().startsWith(day);
}

const Instant = v.pipe(v.string(), v.check(isInstant, "Give a date, time and offset, such as 2027-03-01T09:00:00Z."));

/** Hours on the zone's wall clock. Those that cross midnight belong to the day on which they start. */
const Hours = v.pipe(
  v.strictObject({
    days: v.optional(v.pipe(v.array(v.picklist(DAYS)), v.nonEmpty("Name a day, or omit days."), v.maxLength(7))),
    from: v.pipe(v.string(), v.regex(/^([01]\d|2[0-3]):[0-5]\d$/, "Give a time from 00:00 to 23:59.")),
    to: v.pipe(v.string(), v.regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, "Give a time from 00:00 to 24:00.")),
  }),
  v.check(({ from, to }) => from !== to, "The hours start and end together. A whole day is 00:00 to 24:00."),
);

const Override = v.pipe(
  v.strictObject({ from: Instant, to: Instant, available: v.boolean() }),
  v.check(({ from, to }) => Date.parse(from) < Date.parse(to), "An override must end after it starts."),
);

/** When, and how often, an operator may be interrupted. */
export const AttentionTerms = v.strictObject({
  "request/classes": v.optional(
    v.pipe(v.array(v.picklist(REQUEST_CLASSES)), v.nonEmpty("Name a class, or omit the list."), v.maxLength(2)),
    () => [...REQUEST_CLASSES],
  ),
  "prompts/max": v.optional(whole(0, 1000), 20),
  "window/seconds": v.optional(whole(1, DAY_SECONDS), 3600),
  "time-zone": v.optional(
    v.pipe(v.string(), v.check(isTimeZone, "Give an IANA time zone, such as Europe/Warsaw.")),
    "UTC",
  ),
  /** An empty list leaves only the overrides. */
  availability: v.optional(v.pipe(v.array(Hours), v.maxLength(32)), () => [{ from: "00:00", to: "24:00" }]),
  /** Where two overlap, the one listed later holds. */
  overrides: v.optional(v.pipe(v.array(Override), v.maxLength(64)), () => []),
  /** Counts the request that opened the group. */
  "group/max-size": v.optional(whole(1, 1000), 10),
  "repeat/min-seconds": v.optional(whole(0, DAY_SECONDS), 60),
  "timeout/seconds": v.optional(whole(1, DAY_SECONDS), 3600),
  "outside-window": v.optional(v.picklist(["defer", "deny"]), "defer"),
  overflow: v.optional(v.picklist(["group", "defer", "deny"]), "defer"),
  /** Never zero: a budget cannot hide the security lane. */
  "security/max": v.optional(whole(1, 1000), 5),
});
export type AttentionTerms = v.InferOutput<typeof AttentionTerms>;
