import { done, FencelineError, type Result } from "../contracts/result.ts";
import { fixed } from "../decisions/bounds.ts";
import { isRefusal, refuse } from "../decisions/refusals.ts";
import { auditStream } from "../journal/stream.ts";
import { GUARD, type GuardTerms } from "./declarations/guards.ts";
import {
  ACTIVATION,
  BINDING,
  ENVELOPE_REVOCATION,
  INSTALLATION,
  type PolicyFact,
  REVOCATION,
  SAFE_MODE,
  TRANSITION,
  TRIAL,
} from "./facts.ts";
import { limitsUnder } from "./in-force.ts";
import type { PolicyNode } from "./node.ts";

// What is asked of a fact only when it is offered, because it depends on the clock or on this engine's settings.

/** How far ahead of this clock an operator's may be. */
const SKEW_MS = 60_000;

/** These take away, or do nothing, so safe mode allows them. */
const HARMLESS: string[] = [SAFE_MODE, REVOCATION, ENVELOPE_REVOCATION, TRANSITION, INSTALLATION];

function checkFreshness(fact: PolicyFact, now: number): Result<void> {
  const age = "signature" in fact ? now - Date.parse(fact["issued-at"]) : 0;
  return age > fixed("challengeMs") || age < -SKEW_MS
    ? refuse("activation/challenge-stale", "The document was not signed just now.", {
        boundary: "live-operator",
        recovery: "Sign a new one.",
      })
    : done;
}

function checkMode(fact: PolicyFact, { state, force }: PolicyNode): Result<void> {
  const isWayOut =
    fact.schema === SAFE_MODE ? fact.action !== "exit" : fact.schema === BINDING && state.operators.size === 0;
  if (isWayOut) return done;
  if (state.damage.size > 0 && (fact.schema === SAFE_MODE || force.refusal?.code === "policy/damaged")) {
    return refuse("policy/damaged", "Some stored policy does not verify.", {
      boundary: "policy-stream",
      recovery: "`fenceline policy safe-mode reset` revokes it all, and you can then start again.",
    });
  }
  return !state.safeMode || HARMLESS.includes(fact.schema)
    ? done
    : refuse("extension/safe-mode", "In safe mode, policy can be revoked but not added to.", {
        boundary: "safe-mode",
        recovery: "Leave it first: `fenceline policy safe-mode off`.",
      });
}

/** The guards that a fact brings, and whether a guard in force is one that they replace. */
function guardsIn(fact: PolicyFact, { state }: PolicyNode): [GuardTerms[], (source: string) => boolean] {
  if (fact.schema === GUARD) return [[fact], (source) => source === `guard:${fact["guard/name"]}`];
  if (fact.schema !== ACTIVATION && fact.schema !== TRIAL) return [[], () => false];
  const { guards = [] } = state.packages.get(fact["package/digest"])?.manifest.requests ?? {};
  return [guards, (source) => fact.schema === ACTIVATION && source.startsWith(`guard:${fact["package/name"]}/`)];
}

/** Guards are never dropped to make room: the whole fact is refused. */
function checkGuardCount(fact: PolicyFact, node: PolicyNode): Result<void> {
  const [added, isReplaced] = guardsIn(fact, node);
  const { settings, sources } = limitsUnder(node.force, { settings: node.ports.settings, purpose: "loop" });
  const most = Math.min(fixed("guardsPerAnchor"), settings.maxGuardsPerAnchor);
  const anchors = [
    ...node.force.guards.flatMap(({ source, terms }) => (isReplaced(source) ? [] : terms)),
    ...added,
  ].map((terms) => terms["anchor/id"]);
  const full = added.find((terms) => anchors.filter((anchor) => anchor === terms["anchor/id"]).length > most)?.[
    "anchor/id"
  ];
  return full === undefined
    ? done
    : refuse("guard/cap-exceeded", `At most ${most} guards may stand at ${full}.`, {
        boundary: full,
        source: sources.maxGuardsPerAnchor,
        axis: "maxGuardsPerAnchor",
      });
}

/** Gives the value, or throws the refusal once it is on record. */
export async function audited<T>(result: Result<T>, { ports: { storage, system } }: PolicyNode): Promise<T> {
  if (result.ok) return result.value;
  if (isRefusal(result.problem)) {
    const [at, { code, boundary, source, axis }] = [system.now(), result.problem];
    const record = JSON.stringify([{ at, type: "refusal", code, boundary, source, axis, retryable: false }]);
    await storage.append({
      id: system.randomId(12),
      appends: [{ stream: auditStream(":operator", system), position: 0, record }],
    });
  }
  throw new FencelineError(result.problem);
}

/** The one way into the policy stream. */
export function admitFact(
  node: PolicyNode,
  make: () => Promise<Result<unknown>> | Result<unknown>,
): Promise<Result<void>> {
  return node.append(make, (fact) => {
    const checks = [checkFreshness(fact, node.ports.system.now()), checkMode(fact, node), checkGuardCount(fact, node)];
    return checks.find((check) => !check.ok) ?? done;
  });
}
