import type { Impact } from "../contracts/impact.ts";
import type { Result } from "../contracts/result.ts";
import { checkDocument, instant, plain } from "../decisions/documents.ts";
import type { Purpose } from "../decisions/governor.ts";
import { newIdentifier } from "../decisions/identity.ts";
import type { System } from "../ports/system.ts";
import { ENVELOPE, Envelope, type EnvelopeLimits, PROFILE, PROFILE_PREFIX } from "./declarations/envelope.ts";
import { BINDING, ENVELOPE_REVOCATION, REVOCATION, SignedFact } from "./facts.ts";
import type { Challenge } from "./signed.ts";
import type { PolicyState } from "./state.ts";
import { profileDigest } from "./transitions.ts";

/** A document, less what makes it an operator's. */
export type Draft = { schema: string } & Record<string, unknown>;

/** What any declaration or activation may be given. */
export interface Term {
  /** In milliseconds since the epoch. Default: never. */
  expiresAt?: number;
  /** Kept with it for whoever asks later. */
  reason?: string;
}

/** An envelope's name, term and scope. */
export interface EnvelopeOptions extends Term {
  /** Envelopes of different names all apply, and the lowest value wins. Default: `default`. */
  name?: string;
  /** Default: all of them. */
  operations?: Purpose[];
  /** The impact classes that it is for. Default: all. */
  classes?: Impact[];
}

/** A time that does not exist is left for the document's schema to refuse. */
const writtenTime = (ms: number): string => (Math.abs(ms) < 8e15 ? instant(ms) : String(ms));

export const termOf = ({ expiresAt, reason }: Term): object => ({
  "expires-at": expiresAt === undefined ? undefined : writtenTime(expiresAt),
  reason,
});

/** The keys that make a document the next revision under its name. */
export function nextRevision(name: string, term: Term, state: PolicyState): object {
  const before = state.latest(name);
  return { "revision/no": (before?.document["revision/no"] ?? 0) + 1, "supersedes/ref": before?.ref, ...termOf(term) };
}

export function envelopeDraft(
  limits: EnvelopeLimits,
  options: EnvelopeOptions,
  state: PolicyState,
  system: System,
): Draft {
  const { name = "default", operations, classes } = options;
  const given = plain({ schema: PROFILE, "profile/ref": PROFILE_PREFIX + name, limits });
  const profile = checkDocument(Envelope.entries.profile, given, "", "");
  return {
    schema: ENVELOPE,
    "envelope/id": newIdentifier("operator-envelope", system),
    scope: { component: "agent", operations },
    "experiment/classes": classes,
    "profile/schema": PROFILE,
    // A profile that does not pass is refused with the whole document.
    "profile/digest": profileDigest(profile.ok ? profile.value : {}, system),
    profile: given,
    ...nextRevision(`envelope:${name}`, options, state),
  };
}

export const bindingDraft = (binding: string, key: string): Draft => ({ schema: BINDING, "binding/id": binding, key });

export const revocationDraft = (ref: string, reason?: string): Draft => ({
  schema: ref.startsWith("operator-envelope:") ? ENVELOPE_REVOCATION : REVOCATION,
  "subject/ref": ref,
  reason,
});

/** The whole document, with its defaults written out so that they are signed too, and a blank for the signature. */
export function unsigned(draft: Draft, binding: string, challenge: Challenge, system: System): Result<SignedFact> {
  const signature = { alg: "ed25519", value: "0".repeat(128) };
  const document = {
    "issued-at": instant(system.now()),
    ...draft,
    "operator/binding-ref": binding,
    challenge,
    signature,
  };
  return checkDocument(SignedFact, plain(document), "The document", "admission");
}
