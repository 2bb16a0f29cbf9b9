import type { Contribution } from "../../decisions/compose.ts";
import { instant } from "../../decisions/documents.ts";
import { isHook } from "../../decisions/hooks.ts";
import type { Limits } from "../../decisions/outcomes.ts";
import { REFUSALS } from "../../decisions/refusals.ts";
import type { System } from "../../ports/system.ts";
import type { AuditFact, Recorded, RecordedRefusal, RefusalFact } from "../audit.ts";
import { decisionEntry, producerSource } from "./decisions.ts";
import type { DeclarationEntry, Detail, RefusalEntry, Source } from "./entries.ts";
import { type Holdings, sourceOf } from "./holdings.ts";

// From a refusal, which holds only names, to whatever stood behind those names when it was made.

type Refused = RefusalFact & Partial<RecordedRefusal>;

export interface Trail {
  holdings: Holdings;
  decisions: readonly Recorded[];
  /** Whatever else a refusal may cite. */
  others: readonly Detail[];
  system: System;
}

/** A hook can refuse where no loop or row comes to carry it, so such a decision counts by itself. */
export function refusalsIn(facts: readonly AuditFact[]): RecordedRefusal[] {
  const noted = new Set(facts.map((fact) => fact.type === "refusal" && fact.invocation));
  return facts.flatMap((fact): RecordedRefusal[] => {
    if (fact.type === "refusal") return [fact];
    const { at, workspace, worker, code, contributions } = fact;
    const { "hook/id": boundary, "invocation/id": invocation } = fact.offer;
    const source = contributions.findLast((one) => one.code === code)?.ref;
    return code && !noted.has(invocation)
      ? [{ type: "refusal", at, workspace, worker, code, boundary, source, invocation, retryable: false }]
      : [];
  });
}

const fieldOf = (axis = ""): keyof Limits => axis.replace(/[A-Z]/g, "-$&").toLowerCase() as keyof Limits;

/** The producers but for which the decision would have been milder. */
function decidersOf({ offer, outcome, contributions }: Recorded, { source, axis }: Refused): Contribution[] {
  const named = contributions.filter(({ ref }) => ref === source);
  if (named.length > 0) return named;
  return contributions.filter(({ outcome: own }) => {
    if (own?.kind === "narrow" && outcome?.kind === own.kind) {
      const [field, limit] = [fieldOf(axis), Number(own.limits[fieldOf(axis)])];
      return limit === Number(outcome.limits[field]) && limit < Number(offer.context[field] ?? Infinity);
    }
    if (own?.kind === "raise-risk") return own.class !== offer.context.class || own.review !== offer.context.review;
    if (own?.kind === "restrict")
      return own.verdict !== "allow" || own["candidate/ids"].length < offer.candidates.length;
    return own !== undefined;
  });
}

function decisionBehind(refusal: Refused, decisions: readonly Recorded[]): Recorded | undefined {
  const { invocation, source, axis, workspace, worker, at = Infinity } = refusal;
  if (invocation) return decisions.findLast(({ offer }) => offer["invocation/id"] === invocation);
  if (!isHook(source)) return undefined;
  const before = decisions.filter(
    (one) =>
      one.offer["hook/id"] === source &&
      one.workspace === workspace &&
      one.at <= at &&
      decidersOf(one, refusal).length > 0,
  );
  // A worker's turns and cost were narrowed when another started it. Its own fan-out binds only those below it.
  if (axis === "maxTurns" || axis === "maxCostUsd") return before.findLast((one) => one.worker !== worker);
  return before.findLast((one) => one.worker === worker) ?? before.at(-1);
}

/** A name passes from one revision to the next, so it means the latest that had been signed by then and had not expired. */
function declarationBehind({ source, at = Infinity }: Refused, all: readonly DeclarationEntry[]): Source | undefined {
  const named = all.filter(({ ref, name }) => ref === source || name === source);
  const signed = named.filter(({ signed }) => Date.parse(signed.at) <= at);
  const entry = signed.find(({ expiresAt }) => !expiresAt || Date.parse(expiresAt) > at) ?? signed[0] ?? named.at(-1);
  return entry && sourceOf(entry);
}

function sourcesOf(refusal: Refused, decision: Recorded | undefined, { holdings, others }: Trail): Source[] {
  const { generations, declarations, packages, damage } = holdings;
  const producers = (decision ? decidersOf(decision, refusal) : []).map(({ ref: name, generation }) =>
    producerSource(
      { ref: `${name}@${generation}`, name },
      generations.find(({ number }) => number === generation),
    ),
  );
  const { source } = refusal;
  if (producers.length > 0 || source === undefined) return producers;
  const generation = generations.find(({ ref }) => ref === source);
  const signed = generation ? sourceOf(generation) : declarationBehind(refusal, declarations);
  const other = [...packages, ...damage, ...others].find(({ ref, name }) => ref === source || name === source);
  const { kind = isHook(source) ? "hook" : "unknown", ref = source, name = source } = other ?? {};
  return [signed ?? { kind, ref, name }];
}

export function refusalEntry(refusal: Refused, trail: Trail): RefusalEntry {
  const { code, boundary, axis, retryable, at, workspace, worker } = refusal;
  const decision = decisionBehind(refusal, trail.decisions);
  const sources = sourcesOf(refusal, decision, trail);
  const identity = JSON.stringify([at, workspace, worker, code, boundary, axis, refusal.source]);
  const ref = `refusal:${trail.system.digest(identity).slice(0, 12)}`;
  const from = sources.map(({ name }) => name).join(" and ") || "the engine's own rules";
  return {
    ...{ kind: "refusal", ref, name: ref, code, boundary, axis, retryable, workspace, worker, sources },
    summary: `${code} at ${boundary}${axis ? ` (${axis})` : ""}, from ${from}`,
    at: at === undefined ? undefined : instant(at),
    decision: decision && decisionEntry(decision),
  };
}

export const meaningOf = ({ code }: Pick<RefusalEntry, "code">): string => REFUSALS[code][1];
