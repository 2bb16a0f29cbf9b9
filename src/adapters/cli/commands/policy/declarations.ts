import type { GuardTerms, Term } from "../../../../core/api.ts";
import { IMPACTS } from "../../../../core/contracts/impact.ts";
import { ANCHOR_IDS, EFFECTS } from "../../../../core/policy/declarations/guards.ts";
import { derivedName, type FlagValues, misuse } from "../../flags.ts";
import type { Invocation } from "../../invocation.ts";
import { type Done, policyCommand } from "./desk.ts";
import { guardText } from "./plan-text.ts";
import { choiceOf, listOf, termOf, textOf, until, wholeOf } from "./values.ts";

/** `says` is its terms in words. */
export const declared = (name: string, ref: string, terms: object, says: string, term: Term): Done => ({
  json: { name, ref, terms, expiresAt: term.expiresAt },
  text: `${name} is in force${until(term)}: ${says}.`,
});

function guardFrom(name: string, flags: FlagValues): GuardTerms {
  const [allowed, raised, at] = [listOf(flags, "allow"), choiceOf(flags, "raise", IMPACTS), textOf(flags, "at")];
  const budget = {
    files: wholeOf(flags, "max-files"),
    bytes: wholeOf(flags, "max-bytes"),
    count: wholeOf(flags, "max-effects"),
  };
  const isBudget = Object.values(budget).some((most) => most !== undefined);
  if ([allowed, raised, isBudget].filter(Boolean).length !== 1)
    throw misuse(
      "A guard does one thing.",
      "Give --allow, or --raise, or any of --max-files, --max-bytes and --max-effects.",
    );
  if (allowed && !at) throw misuse("--allow needs an anchor.", `Add --at with one of ${ANCHOR_IDS.join(", ")}.`);

  const place = { "guard/name": name, "anchor/id": at ?? EFFECTS };
  if (allowed) return { ...place, operation: "restrict", "grant-set": allowed.filter((id) => id !== "none") };
  return raised
    ? { ...place, operation: "raise-risk", "operational-class": raised }
    : { ...place, operation: "narrow", budget };
}

const guardName = (typed: string): string => typed.replace(/^guard:/, "");

export const setGuard = policyCommand(async (desk, { ownFlags, words: [name = ""] }) => {
  const [terms, term] = [guardFrom(guardName(name), ownFlags), termOf(ownFlags)];
  const ref = await (await desk.operator()).guard(terms, term);
  return declared(`guard:${terms["guard/name"]}`, ref, terms, guardText(terms), term);
});

export const setDerived = policyCommand(async (desk, { ownFlags, words: [name = "", ...capabilities] }) => {
  const [guard, term] = [textOf(ownFlags, "guard"), termOf(ownFlags)];
  const terms = {
    "capability/id": derivedName(name),
    components: capabilities.map((id) => ({ "capability/id": id, "grant/ref": guard && `guard:${guardName(guard)}` })),
    restrictions: { "room/ids": listOf(ownFlags, "room"), "output/schema-refs": listOf(ownFlags, "schema") },
  };
  const ref = await (await desk.operator()).derive(terms, term);
  return declared(derivedName(name), ref, terms, `only ${capabilities.join(", ")}`, term);
});

export const revoking = (
  subjectOf: (word: string, flags: FlagValues) => string,
): ((invocation: Invocation) => Promise<number>) =>
  policyCommand(async (desk, { ownFlags, words: [word = ""] }) => {
    const subject = subjectOf(word, ownFlags);
    await (await desk.operator()).revoke(subject, textOf(ownFlags, "reason"));
    return { json: { revoked: subject }, text: `${subject} is revoked, from its next use on every instance.` };
  });

export const revoke = revoking((name) => name);
export const revokeEnvelope = revoking((_, flags) => `envelope:${textOf(flags, "name") ?? "default"}`);
export const revokeGuard = revoking((name) => `guard:${guardName(name)}`);
export const revokeDerived = revoking(derivedName);
export const revokeAttention = revoking(() => "attention");
