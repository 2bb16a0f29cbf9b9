import fc from "fast-check";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { AttentionUse, admitRequest, attentionUsage } from "../../src/core/policy/attention/admit.ts";
import { AttentionTerms, DAYS } from "../../src/core/policy/attention/budget.ts";
import { availability } from "../../src/core/policy/attention/windows.ts";

const MINUTE = 60_000;
const termsOf = (terms: object) => v.parse(AttentionTerms, terms);
const utc = (time: string) => (time === "never" ? Infinity : Date.parse(`2027-${time}:00Z`));
const daily = (from: string, to: string, zone = "UTC") => ({ "time-zone": zone, availability: [{ from, to }] });
const override = (from: string, to: string, available: boolean) => ({
  from: `2027-${from}:00Z`,
  to: `2027-${to}:00Z`,
  available,
});

test.each<[object, string]>([
  [{ "time-zone": "Mars/Olympus" }, "IANA"],
  [{ "time-zone": "+02:00" }, "IANA"],
  [{ "window/seconds": 86_401 }, "1 to 86400"],
  [{ "security/max": 0 }, "1 to 1000"],
  [{ overflow: "approve" }, "approve"],
  [{ "prompt/max": 1 }, "prompt/max"],
  [daily("9:00", "18:00"), "00:00 to 23:59"],
  [daily("09:00", "09:00"), "whole day"],
  [{ overrides: [override("02-30T00:00", "04-01T00:00", true)] }, "date, time and offset"],
  [{ overrides: [override("03-02T00:00", "03-01T00:00", true)] }, "end after"],
])("the terms %j are refused", (terms, message) => {
  expect(() => termsOf(terms)).toThrow(message);
});

describe("availability", () => {
  const office = { availability: [{ days: DAYS.slice(0, 5), from: "09:00", to: "18:00" }] };
  const sundayNight = { availability: [{ days: ["sun"], from: "22:00", to: "06:00" }] };
  const away = override("01-04T00:00", "02-01T00:00", false);
  const warsaw = (from: string, to: string) => daily(from, to, "Europe/Warsaw");

  // biome-ignore format: a table
  test.each<[string, object, string, boolean, string]>([
    ["always, by default", {}, "01-04T12:00", true, "never"],
    ["never, with no hours", { availability: [] }, "01-04T12:00", false, "never"],
    ["the start is inside", office, "01-04T09:00", true, "01-04T18:00"],
    ["the end is outside", office, "01-08T18:00", false, "01-11T09:00"],
    ["a night runs into the next week", sundayNight, "01-04T01:00", true, "01-04T06:00"],
    ["hours that touch are one", { availability: [{ from: "20:00", to: "24:00" }, { from: "00:00", to: "02:00" }] }, "01-04T21:00", true, "01-05T02:00"],
    ["a half-hour zone", daily("09:00", "18:00", "Asia/Kolkata"), "01-04T00:00", false, "01-04T03:30"],
    ["a skipped start opens when the gap ends", warsaw("02:30", "04:00"), "03-28T00:00", false, "03-28T01:00"],
    ["skipped hours wait a day", warsaw("02:10", "02:50"), "03-28T00:00", false, "03-29T00:10"],
    ["repeated hours come twice", warsaw("02:10", "02:50"), "10-31T00:55", false, "10-31T01:10"],
    ["a long night", warsaw("22:00", "06:00"), "10-30T20:00", true, "10-31T05:00"],
    ["an override closes", { ...office, overrides: [away] }, "01-05T12:00", false, "02-01T09:00"],
    ["the later override holds", { overrides: [away, override("01-09T10:00", "01-09T11:00", true)] }, "01-05T12:00", false, "01-09T10:00"],
    ["an override extends the day", { ...office, overrides: [override("01-04T18:00", "01-04T20:00", true)] }, "01-04T12:00", true, "01-04T20:00"],
  ])("%s", (_, terms, now, open, change) => {
    expect(availability(termsOf(terms), utc(now))).toEqual({ open, [open ? "until" : "next"]: utc(change) });
  });

  test("agrees with reading the wall clock each minute", () => {
    const SPAN = 1800;
    const scenes = [
      ["Europe/Warsaw", "03-27T12:00"],
      ["America/St_Johns", "11-06T12:00"],
      ["Australia/Lord_Howe", "04-03T00:00"],
      ["America/Santiago", "09-04T12:00"],
    ].map(([timeZone, time = ""]) => {
      const clock = new Intl.DateTimeFormat("en-GB", {
        timeZone,
        weekday: "short",
        hour: "2-digit",
        minute: "2-digit",
      });
      const minutes = Array.from({ length: SPAN }, (_, index) => {
        const at = utc(time) + index * MINUTE;
        const text = clock.format(at).toLowerCase();
        return { at, day: DAYS.findIndex((day) => text.startsWith(day)), time: text.slice(-5) };
      });
      return { timeZone, start: utc(time), minutes };
    });
    const time = fc
      .tuple(fc.constantFrom("00", "01", "02", "03", "12", "23"), fc.constantFrom("00", "15", "30", "45"))
      .map((parts) => parts.join(":"));
    const hours = fc.record({ days: fc.subarray([...DAYS], { minLength: 1 }), from: time, to: time });
    const weeks = fc.array(
      hours.filter(({ from, to }) => from !== to),
      { maxLength: 4 },
    );
    const spells = fc.array(fc.tuple(fc.nat(SPAN), fc.integer({ min: 1, max: 300 }), fc.boolean()), { maxLength: 3 });

    const property = fc.property(fc.constantFrom(...scenes), weeks, spells, fc.gen(), (scene, week, spans, draw) => {
      const iso = (minute: number) => new Date(scene.start + minute * MINUTE).toISOString();
      const overrides = spans.map(([from, length, available]) => ({
        from: iso(from),
        to: iso(from + length),
        available,
      }));
      const terms = termsOf({ "time-zone": scene.timeZone, availability: week, overrides });
      const model = scene.minutes.map(({ day, time }, minute) => {
        const usual = week.some(({ days, from, to }) => {
          const [today, yesterday] = [day, (day + 6) % 7].map((one) => days.some((name) => name === DAYS[one]));
          return from < to ? today && from <= time && time < to : (today && from <= time) || (yesterday && time < to);
        });
        return spans.findLast(([from, length]) => from <= minute && minute < from + length)?.[2] ?? usual;
      });
      for (let minute = draw(fc.nat, 96); minute < SPAN; minute += 97) {
        const found = availability(terms, scene.start + minute * MINUTE + 1234);
        const change = ((found.open ? found.until : found.next) - scene.start) / MINUTE;
        expect([found.open, change < SPAN ? change : -1]).toEqual([
          model[minute],
          model.indexOf(!model[minute], minute),
        ]);
      }
    });
    fc.assert(property, { seed: 11, numRuns: 150 });
  });
});

describe("admission", () => {
  const NOON = utc("01-04T12:00");
  const at = (minute: number) => NOON + minute * MINUTE;

  /** Each step is a key and the minute after noon at which it is asked. A key that starts with `!` is a security notice. */
  function play(terms: object, steps: string) {
    const ledger: AttentionUse[] = [];
    for (const [index, step] of steps.split(" ").entries()) {
      const [key = "", minute] = step.split("@");
      const request = {
        request: `r${index}`,
        class: key.startsWith("!") ? "security-notice" : "question",
        key,
      } as const;
      ledger.push(v.parse(AttentionUse, admitRequest(termsOf(terms), ledger, request, at(Number(minute)))));
    }
    return ledger;
  }
  const told = ({ outcome, group, reason, until }: AttentionUse) =>
    [outcome, outcome === "grouped" && group, reason, until && (until - NOON) / MINUTE].filter(Boolean).join(" ");
  const one = { "prompts/max": 1 };

  // biome-ignore format: a table
  test.each<[string, object, string, string]>([
    ["equivalent requests cost one prompt", one, "a@0 a@1 a@2", "asked, grouped r0, grouped r0"],
    ["the cap rolls", { "prompts/max": 2 }, "a@0 b@10 c@20 c@60 d@61", "asked, asked, deferred exhausted 60, asked, deferred exhausted 70"],
    ["a clock set back keeps the cap", one, "a@0 b@-600", "asked, deferred exhausted 60"],
    ["overflow may deny", { ...one, overflow: "deny" }, "a@0 b@1", "asked, denied exhausted"],
    ["overflow may share a prompt that has room", { ...one, overflow: "group", "group/max-size": 2 }, "a@0 b@1 c@2", "asked, grouped r0 exhausted, deferred exhausted 60"],
    ["a full group waits for the repeat interval", { "group/max-size": 2 }, "a@0 a@0 a@0 a@1 a@1", "asked, grouped r0, deferred group-full 1, asked, grouped r3"],
    ["an expired group takes no one", { "timeout/seconds": 60, "repeat/min-seconds": 600 }, "a@0 a@1 a@10", "asked, deferred repeated 10, asked"],
    ["quiet hours defer", daily("13:00", "14:00"), "a@0 a@60", "deferred outside-window 60, asked"],
    ["quiet hours may deny", { ...daily("13:00", "14:00"), "outside-window": "deny" }, "a@0", "denied outside-window"],
    ["a deferral ends in open hours", { ...one, ...daily("12:00", "12:30") }, "a@0 b@1", "asked, deferred exhausted 1440"],
    ["a wait with no end is a denial", { "prompts/max": 0 }, "a@0", "denied exhausted"],
    ["a class outside the budget is not held", { "prompts/max": 0, "request/classes": ["effect-consent"] }, "a@0", "asked"],
    ["notices ignore quiet hours and the cap", { "prompts/max": 0, availability: [] }, "!a@0 b@0", "asked, denied outside-window"],
    ["notices are aggregated, and cost no prompt", { ...one, "security/max": 2 }, "!a@0 !a@1 !b@2 !c@3 d@4 !c@60", "asked, grouped r0 repeated, asked, grouped r2 exhausted, asked, asked"],
  ])("%s", (_, terms, steps, expected) => {
    expect(play(terms, steps).map(told).join(", ")).toBe(expected);
  });

  const request = { request: "r0", class: "question", key: "a" } as const;

  // biome-ignore format: a table
  test.each<[string, object, number, number, object]>([
    ["the request's expiry is the deadline", {}, 5, 99, { deadline: at(5) }],
    ["the budget's expiry is the deadline", {}, 99, 6, { deadline: at(6) }],
    ["the timeout is the deadline", { "timeout/seconds": 420 }, 99, 99, { deadline: at(7) }],
    ["the window's end is the deadline", daily("09:00", "12:08"), 99, 99, { deadline: at(8) }],
    ["an expired request is denied", {}, 0, 99, { outcome: "denied" }],
    ["a request that would expire waiting is denied", daily("13:00", "14:00"), 60, 99, { outcome: "denied" }],
    ["a deferral ends with the budget", daily("13:00", "14:00"), 99, 9, { outcome: "deferred", until: at(9) }],
    ["an expired budget holds nothing", { availability: [] }, 99, 0, { outcome: "asked", deadline: at(99) }],
  ])("%s", (_, terms, expiry, budgetExpiry, expected) => {
    const use = admitRequest(termsOf(terms), [], { ...request, expiresAt: at(expiry) }, NOON, at(budgetExpiry));
    expect(use).toMatchObject(expected);
  });

  test("a replay keeps its deadline, but a deferred request is decided again", () => {
    const ledger = play(one, "a@0 a@1 b@2");
    const again = (id: string, key: string) =>
      admitRequest(termsOf(one), ledger, { ...request, request: id, key }, at(60));
    expect(again("r0", "a")).toBe(ledger[0]);
    expect(again("r1", "a")).toBe(ledger[1]);
    expect(again("r2", "b")).toMatchObject({ outcome: "asked", deadline: at(120) });
  });

  test("usage shows the window's counters and the live groups, without keys", () => {
    expect(attentionUsage(termsOf(one), play(one, "z@-70 a@0 a@1 b@2 !c@3 !c@4"), at(5))).toEqual({
      ...{ prompts: 1, remaining: 0, grouped: 1, deferred: 1, denied: 0, security: { shown: 1, counted: 1 } },
      groups: [{ group: "r1", class: "question", at: NOON, deadline: at(60), members: ["r1", "r2"] }],
    });
  });

  test("no stream of requests passes the cap or the group size", () => {
    const steps = fc.array(fc.tuple(fc.constantFrom(..."abcde"), fc.nat(200)), { minLength: 20, maxLength: 60 });
    const property = fc.property(steps, fc.constantFrom("group", "defer", "deny"), (drawn, overflow) => {
      const script = drawn.map((step) => step.join("@")).join(" ");
      const ledger = play({ "prompts/max": 3, "group/max-size": 3, overflow }, script);
      const asked = ledger.filter(({ outcome }) => outcome === "asked");
      expect(asked).not.toEqual([]);
      for (const first of asked) {
        expect(asked.filter((use) => use.at >= first.at && use.at < first.at + 60 * MINUTE).length).toBeLessThan(4);
        expect(ledger.filter(({ group }) => group === first.request).length).toBeLessThan(4);
      }
    });
    fc.assert(property, { seed: 11, numRuns: 50 });
  });
});
