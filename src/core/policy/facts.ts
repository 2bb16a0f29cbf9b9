import * as v from "valibot";
import { IMPACTS } from "../contracts/impact.ts";
import { header, Instant, Label } from "../decisions/documents.ts";
import { Digest, Identifier } from "../decisions/identity.ts";
import { Whole } from "../decisions/outcomes.ts";
import { AttentionTerms } from "./attention/budget.ts";
import { DERIVED, Derived } from "./declarations/derived.ts";
import { ENVELOPE, Envelope, PROFILE_PREFIX } from "./declarations/envelope.ts";
import { GUARD, Guard } from "./declarations/guards.ts";
import { REGISTRY, RegistrySelection, selectionName } from "./declarations/registry.ts";
import { revisionOf } from "./declarations/revision.ts";
import { FileName, Manifest, Mode, Priority } from "./packages/manifest.ts";
import { BindingRef, Key, SIGNED } from "./signed.ts";

// Everything that the policy stream holds, one document a record.

export const BINDING = "node-operator-binding.v1";
export const AUTHORITY = "package-signing-authority.v1";
export const ATTENTION = "operator-attention-budget.v1";
export const ACTIVATION = "operator-extension-activation.v1";
export const TRIAL = "operator-extension-session-activation.v1";
export const ENVELOPE_REVOCATION = "operator-resource-envelope-revocation.v1";
export const REVOCATION = "operator-extension-revocation.v1";
export const SAFE_MODE = "operator-extension-safe-mode.v1";
export const INSTALLATION = "operator-extension-installation.v1";
export const TRANSITION = "operator-extension-transition.v1";

const TransitionId = Identifier("operator-extension-transition");

const signed = <const S extends string, const E extends v.ObjectEntries>(schema: S, entries: E) =>
  v.strictObject({ ...header(schema), ...entries, ...SIGNED });

const Attention = v.strictObject({
  ...header(ATTENTION),
  "budget/id": Identifier("operator-attention-budget"),
  ...AttentionTerms.entries,
  ...revisionOf("operator-attention-budget"),
});

const Activating = {
  "transition/id": TransitionId,
  "package/name": Label,
  "package/digest": Digest,
  "plan/digest": Digest,
  basis: Whole,
  "operational/class": v.picklist(IMPACTS),
  producers: v.array(v.strictObject({ file: FileName, mode: Mode, priority: Priority })),
};

/** A declaration, an activation, a package, or an operator's or author's key. */
const Revoking = { "subject/ref": v.pipe(v.string(), v.maxLength(200)) };

export const SignedFact = v.variant("schema", [
  signed(BINDING, { "binding/id": BindingRef, key: Key }),
  signed(AUTHORITY, { key: Key }),
  Envelope,
  Guard,
  Derived,
  Attention,
  RegistrySelection,
  signed(ACTIVATION, { ...Activating, rollback: v.optional(v.literal(true)), "expires-at": v.optional(Instant) }),
  /** It is in force only in the engine that has this `session/id`, which is never stored anywhere else. */
  signed(TRIAL, { ...Activating, "session/id": v.string(), "expires-at": Instant }),
  signed(ENVELOPE_REVOCATION, Revoking),
  signed(REVOCATION, Revoking),
  /** `damage` are the records that the operator was told do not verify. */
  signed(SAFE_MODE, { action: v.picklist(["enter", "exit", "reset"]), damage: v.array(Whole) }),
]);
export type SignedFact = v.InferOutput<typeof SignedFact>;

/** `hooks` are those that a fixture has exercised. */
export const Report = v.strictObject({
  "corpus/digest": Digest,
  refusals: Whole,
  fixtures: Whole,
  hooks: v.array(v.string()),
});
export type Report = v.InferOutput<typeof Report>;

/** These give no authority, so nobody signs them. */
export const PolicyFact = v.variant("schema", [
  SignedFact,
  v.strictObject({
    ...header(INSTALLATION),
    "package/digest": Digest,
    manifest: Manifest,
    authors: v.array(Key),
    report: Report,
    at: Instant,
  }),
  v.strictObject({
    ...header(TRANSITION),
    "transition/id": TransitionId,
    state: v.picklist(["planned", "finalized", "failed"]),
    at: Instant,
  }),
]);
export type PolicyFact = v.InferOutput<typeof PolicyFact>;

export type FactOf<S extends PolicyFact["schema"]> = Extract<PolicyFact, { schema: S }>;

export type Declaration = FactOf<typeof ENVELOPE | typeof GUARD | typeof DERIVED | typeof ATTENTION | typeof REGISTRY>;
export type Activation = FactOf<typeof ACTIVATION | typeof TRIAL>;

export const isDeclaration = (fact: PolicyFact): fact is Declaration => "revision/no" in fact;

/** A declaration's identifier, and the name that all its revisions share. */
export function identityOf(declaration: Declaration): { ref: string; name: string } {
  switch (declaration.schema) {
    case ENVELOPE:
      return {
        ref: declaration["envelope/id"],
        name: `envelope:${declaration.profile["profile/ref"].slice(PROFILE_PREFIX.length)}`,
      };
    case GUARD:
      return { ref: declaration["guard/id"], name: `guard:${declaration["guard/name"]}` };
    case DERIVED:
      return { ref: declaration["declaration/id"], name: declaration["capability/id"] };
    case REGISTRY:
      return { ref: declaration["selection/id"], name: selectionName(declaration.domain) };
    case ATTENTION:
      return { ref: declaration["budget/id"], name: "attention" };
  }
}
