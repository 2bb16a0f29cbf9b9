import * as v from "valibot";
import { type CapabilityPolicy, intersection, type Selector } from "../../authority/policy.ts";
import { IMPACTS } from "../../contracts/impact.ts";
import { done, type Result } from "../../contracts/result.ts";
import { header, Label } from "../../decisions/documents.ts";
import type { EffectSize } from "../../decisions/governor.ts";
import { Identifier } from "../../decisions/identity.ts";
import { Whole } from "../../decisions/outcomes.ts";
import { refuse } from "../../decisions/refusals.ts";
import { CapabilityIds, kindOf, OF_OPERATIONS, selectorsOf } from "./capabilities.ts";
import { revisionOf } from "./revision.ts";

export const GUARD = "operator-guard-hook.v1";

export const EFFECTS = "agent-effect-admission";

/** Where a guard can stand, the kinds of capability that it may list there, and what passes it unasked. */
export const ANCHORS: Record<string, { kinds: string[]; passes?: Selector[] }> = {
  "package-activation": { kinds: ["hook", "backend"] },
  "capability-use": { kinds: OF_OPERATIONS, passes: [] },
  "command-execution": {
    kinds: ["runtime", "tool", "trait"],
    passes: [
      { access: "observe" },
      { access: "mutate" },
      { access: "control" },
      { access: "interact" },
      { operation: "BARE" },
    ],
  },
  [EFFECTS]: {
    kinds: OF_OPERATIONS,
    passes: [
      { access: "observe" },
      { access: "control" },
      { access: "interact" },
      { operation: "BARE" },
      { scheme: "worker" },
    ],
  },
  "model-selection": { kinds: ["model", "provider", "location"] },
};

export const ANCHOR_IDS = Object.keys(ANCHORS);

const Most = v.optional(v.pipe(Whole, v.minValue(1, "a whole number from 1")));

/** Each axis goes with one operation, and is the name of the field that holds its value. */
const OPERATIONS = { "grant-set": "restrict", budget: "narrow", "operational-class": "raise-risk" };

/** Where a guard stands, and the one restriction that it makes there. */
export const GuardTerms = v.strictObject({
  "guard/name": Label,
  "anchor/id": v.string(),
  operation: v.picklist(["restrict", "narrow", "raise-risk", "select", "order"]),
  "grant-set": v.optional(CapabilityIds),
  /** The files and bytes of one effect, and the effects of one loop. */
  budget: v.optional(v.strictObject({ files: Most, bytes: Most, count: Most })),
  "operational-class": v.optional(v.picklist(IMPACTS)),
});
export type GuardTerms = v.InferOutput<typeof GuardTerms>;

export const Guard = v.strictObject({
  ...header(GUARD),
  "guard/id": Identifier("operator-guard-hook"),
  ...GuardTerms.entries,
  ...revisionOf("operator-guard-hook"),
});

/** A guard in force, under the name by which a refusal cites it. */
export interface ActiveGuard {
  source: string;
  terms: GuardTerms;
}

/** Only seven pairings of anchor and axis mean anything. */
export function checkGuard(terms: GuardTerms): Result<void> {
  const [{ "anchor/id": anchor, operation }, source] = [terms, `guard:${terms["guard/name"]}`];
  const { kinds } = (Object.hasOwn(ANCHORS, anchor) && ANCHORS[anchor]) || {};
  if (!kinds) {
    const recovery = `The anchors are ${ANCHOR_IDS.join(", ")}.`;
    return refuse("guard/anchor-unknown", `${source} names no anchor.`, { boundary: "guard", source, recovery });
  }
  const unsupported = (detail: string): Result<void> =>
    refuse("guard/semantic-unsupported", `${source} ${detail}.`, { boundary: anchor, source });
  const [given, ...more] = Object.entries(OPERATIONS).filter(([axis]) => terms[axis as keyof typeof OPERATIONS]);
  if (given?.[1] !== operation || more.length > 0)
    return unsupported("must restrict a grant-set, narrow a budget, or raise-risk to an operational-class");
  if (operation !== "restrict" && anchor !== EFFECTS) return unsupported(`can ${operation} only at ${EFFECTS}`);
  const isForeign = terms["grant-set"]?.some((id) => !kinds.includes(kindOf(id)));
  return isForeign ? unsupported(`can list only these kinds at ${anchor}: ${kinds.join(", ")}`) : done;
}

/** The guards over operations, as layers of capability policy. */
export function guardLayers(guards: readonly ActiveGuard[]): Record<string, CapabilityPolicy> {
  const layers = guards.flatMap(({ source, terms: { "anchor/id": boundary, "grant-set": ids } }) => {
    const passes = ANCHORS[boundary]?.passes;
    return ids && passes ? [[source, { ...intersection([{ only: [...passes, ...selectorsOf(ids)] }]), boundary }]] : [];
  });
  return Object.fromEntries(layers);
}

/** Refuses something that has none of the capabilities that a guard at the anchor lists. */
export function admitAt(anchor: string, has: readonly string[], guards: readonly ActiveGuard[]): Result<void> {
  const against = guards.find(
    ({ terms }) => terms["anchor/id"] === anchor && terms["grant-set"]?.some((id) => has.includes(id)) === false,
  );
  if (!against) return done;
  const { source } = against;
  return refuse("guard/denied", `The operator's policy (${source}) does not allow ${has[0]}.`, {
    boundary: anchor,
    source,
  });
}

const MEASURES = { files: "files in one effect", bytes: "bytes in one effect", count: "effects in one task" };

export function admitSize(size: EffectSize, guards: readonly ActiveGuard[]): Result<void> {
  for (const { source, terms } of guards) {
    for (const [axis, most] of Object.entries(terms.budget ?? {}) as [keyof EffectSize, number][]) {
      const detail = `The operator's policy (${source}) allows at most ${most} ${MEASURES[axis]}.`;
      if (size[axis] > most) return refuse("limit/exceeded", detail, { boundary: EFFECTS, source, axis });
    }
  }
  return done;
}
