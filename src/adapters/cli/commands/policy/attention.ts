import { unwrap } from "../../../../core/contracts/result.ts";
import { checkDocument, instant, plain } from "../../../../core/decisions/documents.ts";
import { AttentionTerms, DAYS } from "../../../../core/policy/attention/budget.ts";
import { type FlagValues, misuse } from "../../flags.ts";
import { declared } from "./declarations.ts";
import { policyCommand } from "./desk.ts";
import { among, listOf, spanOf, termOf, textOf, timeFrom, usesOf, wholeOf } from "./values.ts";

const HOURS = /^(?:(.+),)?(\d\d?:\d\d)-(\d\d?:\d\d)$/;

/** One day, or a range, which may run over the end of the week. */
function daysIn(range: string): string[] {
  const [first = 0, last = first] = range.split(/-(.*)/, 2).map((day) => DAYS.indexOf(among(DAYS, day, "--hours")));
  return [...DAYS, ...DAYS].slice(first, (last < first ? last + DAYS.length : last) + 1);
}

function hoursFrom(typed: string): object {
  const [, days, from, to] = HOURS.exec(typed.toLowerCase()) ?? [];
  if (!from || !to) throw misuse(`--hours ${typed} cannot be read.`, "Write it as 09:00-18:00 or mon-fri,09:00-18:00.");
  return {
    days: days && [...new Set(days.split(",").flatMap(daysIn))],
    from: from.padStart(5, "0"),
    to: to.padStart(5, "0"),
  };
}

function overridesOf(flags: FlagValues, name: "away" | "available"): object[] {
  return (usesOf(flags, name) ?? []).map((typed) => {
    const [from, to] = typed.split(/\/(.*)/, 2).map(timeFrom);
    if (from === undefined || to === undefined)
      throw misuse(`--${name} ${typed} is not two times.`, "Write it as 2030-08-01T00:00Z/2030-08-15T00:00Z.");
    return { from: instant(from), to: instant(to), available: name === "available" };
  });
}

function termsOf(flags: FlagValues): AttentionTerms {
  const seconds = (name: string): number | undefined => {
    const ms = spanOf(flags, name);
    return ms && ms / 1000;
  };
  const terms = {
    "request/classes": listOf(flags, "only"),
    "prompts/max": wholeOf(flags, "max"),
    "window/seconds": seconds("per"),
    "time-zone": textOf(flags, "zone") ?? new Intl.DateTimeFormat().resolvedOptions().timeZone,
    availability: usesOf(flags, "hours")?.map(hoursFrom),
    overrides: [...overridesOf(flags, "available"), ...overridesOf(flags, "away")],
    "group/max-size": wholeOf(flags, "group"),
    "repeat/min-seconds": seconds("repeat"),
    "timeout/seconds": seconds("timeout"),
    "outside-window": textOf(flags, "outside"),
    overflow: textOf(flags, "overflow"),
  };
  return unwrap(checkDocument(AttentionTerms, plain(terms), "The budget", "attention"));
}

export const setAttention = policyCommand(async (desk, { ownFlags }) => {
  const [terms, term] = [termsOf(ownFlags), termOf(ownFlags)];
  const ref = await (await desk.operator()).attention(terms, term);
  const hours = terms.availability.map(({ days, from, to }) => `${days?.join(",") ?? "daily"} ${from}-${to}`);
  const rate = `at most ${terms["prompts/max"]} prompts in ${textOf(ownFlags, "per") ?? "1h"}`;
  return declared("attention", ref, terms, `${rate}, ${hours.join(" and ")} (${terms["time-zone"]})`, term);
});
