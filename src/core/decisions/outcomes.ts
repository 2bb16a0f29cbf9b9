import * as v from "valibot";
import { IMPACTS, type Impact } from "../contracts/impact.ts";
import type { NARROWABLE } from "./hooks.ts";

export const Whole = v.pipe(v.number(), v.safeInteger("a whole number"), v.minValue(0, "a whole number"));

/** With so few digits, decimals compare as numbers exactly as they do as written. */
export const Decimal = v.pipe(
  v.union([v.number(), v.string()], "a decimal"),
  v.transform(String),
  v.regex(/^-?\d{1,9}(\.\d{1,6})?$/, "a decimal with at most six places"),
  v.transform((text) => String(Number(text))),
);

/** The limits that an answer to `shape-fanout` can lower. */
export const Limits = v.strictObject({
  "max-children": v.optional(Whole),
  "max-depth": v.optional(Whole),
  "max-turns": v.optional(v.pipe(Whole, v.minValue(1, "a whole number from 1"))),
  "max-cost-usd": v.optional(v.pipe(Decimal, v.excludes("-", "an amount from 0"))),
} satisfies Record<keyof typeof NARROWABLE, unknown>);
export type Limits = v.InferOutput<typeof Limits>;

export const VERDICTS = ["allow", "defer", "deny"] as const;

const Ids = v.array(v.string());

/** What a producer may propose, by hook class. What it leaves out stays as it was offered. */
export const PROPOSALS = {
  select: v.strictObject({ kind: v.literal("select"), "candidate/id": v.string() }),
  "select-profile": v.strictObject({ kind: v.literal("select-profile"), "candidate/id": v.string() }),
  order: v.strictObject({ kind: v.literal("order"), "candidate/ids": Ids }),
  narrow: v.strictObject({ kind: v.literal("narrow"), limits: v.optional(Limits), "candidate/ids": v.optional(Ids) }),
  restrict: v.strictObject({
    kind: v.literal("restrict"),
    verdict: v.optional(v.picklist(VERDICTS)),
    "candidate/ids": v.optional(Ids),
  }),
  "raise-risk": v.strictObject({
    kind: v.literal("raise-risk"),
    class: v.optional(v.picklist(IMPACTS)),
    review: v.optional(v.boolean()),
  }),
};

export const DEFERRAL = { kind: "defer-to-host" } as const;

/** A decision in full. Equal decisions are equal as JSON. */
export type Outcome =
  | { kind: "select"; "candidate/id": string }
  | { kind: "select-profile"; "candidate/id": string }
  | { kind: "order"; "candidate/ids": string[] }
  | { kind: "narrow"; limits: Limits; "candidate/ids": string[] }
  | { kind: "restrict"; verdict: (typeof VERDICTS)[number]; "candidate/ids": string[] }
  | { kind: "raise-risk"; class: Impact; review: boolean };

/** Each limit at its lowest. */
export function lowest(...all: readonly Readonly<Record<string, unknown>>[]): Limits {
  const least = (name: string): unknown =>
    all
      .map((limits) => limits[name])
      .filter((value) => value !== undefined)
      .sort((a, b) => Number(a) - Number(b))[0];
  return Object.fromEntries(
    Object.keys(Limits.entries).flatMap((name) => (least(name) === undefined ? [] : [[name, least(name)]])),
  );
}
