import { fail, ok, type Result } from "../../contracts/result.ts";
import { FIXED_LIMITS } from "../../decisions/bounds.ts";
import { plain } from "../../decisions/documents.ts";
import { REFUSALS, type RefusalCode } from "../../decisions/refusals.ts";
import { SETTINGS, type SettingName } from "../../settings/settings.ts";
import type { Entry, Inspection, RefusalCodeEntry } from "./entries.ts";
import { type Fact, factsOf } from "./facts.ts";
import { meaningOf } from "./refusals.ts";
import { fixedLimitEntry, settingEntry } from "./settings.ts";

/** One entry of the projection, with the same in words. */
export type Explanation = Entry & { facts: Fact[] };

function codeEntry(code: RefusalCode, { refusals, decisive, audit }: Inspection): RefusalCodeEntry {
  const [last, count = 0] = [[decisive, ...refusals].find((one) => one?.code === code), audit.refusals[code]];
  const [summary, [status]] = [meaningOf({ code }), REFUSALS[code]];
  return { kind: "refusal-code", ref: code, name: code, summary, status, count, last };
}

/** Where two have one name, the first is meant: the engine's own words, then what is in force, then the newest. */
function entriesOf(all: Inspection): Entry[] {
  const signed = [
    ...all.generations,
    ...all.envelopes,
    ...all.guards,
    ...all.derived,
    ...all.budgets,
    ...all.selections,
  ];
  const held = signed.toSorted((a, b) => Number(b.inForce) - Number(a.inForce));
  const refusals = [...(all.decisive ? [all.decisive] : []), ...all.refusals];
  return [
    ...all.differences,
    ...(Object.keys(SETTINGS) as SettingName[]).map((name) => settingEntry(name)),
    ...(Object.keys(FIXED_LIMITS) as (keyof typeof FIXED_LIMITS)[]).map(fixedLimitEntry),
    ...(Object.keys(REFUSALS) as RefusalCode[]).map((code) => codeEntry(code, all)),
    ...[...all.hooks, all.defaults, all.attention, ...all.attention.security.notices],
    ...[...(all.safeMode ? [all.safeMode] : []), ...all.damage, ...held],
    ...held.flatMap((one) => (one.kind === "generation" ? one.producers : [])),
    ...[...all.packages, ...all.transitions, ...all.operators, ...all.trustRoots, ...refusals],
    ...[...refusals.map(({ decision }) => decision), ...all.hooks.map(({ last }) => last)].flatMap((one) => one ?? []),
    ...[...all.registries.entries, ...all.peers.entries],
  ];
}

export const explained = (entry: Entry): Explanation => plain({ ...entry, facts: factsOf(entry) });

/** With no subject it is the decisive restriction, or if nothing has been refused, the defaults. */
export function explain(all: Inspection, subject?: string): Result<Explanation> {
  if (subject === undefined)
    return ok(explained(all.decisive ?? { ...all.defaults, summary: "no refusal is on record" }));
  const entries = entriesOf(all);
  const entry =
    entries.find(({ ref }) => ref === subject) ??
    entries.find((one) => one.name === subject || ("key" in one && one.key === subject));
  if (entry) return ok(explained(entry));

  const letters = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, "");
  const sought = letters(String(subject));
  const near =
    sought &&
    entries.find(({ name }) => [name, ...name.split(/[:/]/)].some((part) => letters(part).startsWith(sought)));
  // The subject is not echoed: it could be anything that was pasted.
  return fail(404, "unknown-subject", "Policy has nothing of that name or ref.", {
    recovery: near
      ? `Did you mean ${near.name}?`
      : "Name a setting, a fixed limit, a hook, a refusal code, or anything that `inspect` lists.",
  });
}
