import { rankOf } from "../contracts/impact.ts";
import { done, type Result } from "../contracts/result.ts";
import { fixed } from "../decisions/bounds.ts";
import { canonical, digestOf, digestOfBytes } from "../decisions/identity.ts";
import { type RefusalCode, refuse } from "../decisions/refusals.ts";
import type { System } from "../ports/system.ts";
import { checkRanges, ENVELOPE } from "./declarations/envelope.ts";
import { checkGuard, GUARD } from "./declarations/guards.ts";
import { expiryOf } from "./declarations/revision.ts";
import {
  ACTIVATION,
  type Activation,
  AUTHORITY,
  BINDING,
  type Declaration,
  ENVELOPE_REVOCATION,
  INSTALLATION,
  identityOf,
  type PolicyFact,
  REVOCATION,
  SAFE_MODE,
  TRANSITION,
  TRIAL,
} from "./facts.ts";
import type { PolicyState, TransitionState } from "./state.ts";

// Which facts may follow which. A fact is checked here when it is offered, and again whenever it is read.

const no = (code: RefusalCode, boundary: string, detail: string, recovery?: string): Result<void> =>
  refuse(code, detail, { boundary, recovery });

const conflict = (boundary: string, detail: string): Result<void> => no("activation/state-conflict", boundary, detail);

export const profileDigest = (profile: object, system: System): string =>
  digestOfBytes(canonical(profile).normalize("NFC"), system);

function checkDeclaration(fact: Declaration, state: PolicyState, system: System): Result<void> {
  const { ref, name } = identityOf(fact);
  const [known, before] = [state.declarations.get(ref), state.latest(name)];
  if (known && known.standing !== "active") return no("policy/revoked", name, `${ref} is ${known.standing}, for good.`);
  if (
    known ||
    fact["revision/no"] !== (before?.document["revision/no"] ?? 0) + 1 ||
    fact["supersedes/ref"] !== before?.ref
  )
    return conflict(name, `This is not the next revision of ${name}.`);
  if (fact.schema === GUARD) return checkGuard(fact);
  if (fact.schema !== ENVELOPE) return done;
  return fact["profile/digest"] === profileDigest(fact.profile, system)
    ? checkRanges(fact.profile.limits)
    : no("contract/invalid", name, "The profile is not the one that profile/digest names.");
}

function checkActivation(fact: Activation, state: PolicyState): Result<void> {
  const [boundary, installed] = ["package-activation", state.packages.get(fact["package/digest"])];
  if (installed?.manifest["package/name"] !== fact["package/name"])
    return conflict(boundary, "That package is not installed.");
  if (!installed.authors.every((key) => state.trusts(key)))
    return no("package/signing-authority-untrusted", boundary, "The package's author is no longer trusted.");
  if (fact.basis !== state.signed)
    return no(
      "activation/plan-stale",
      boundary,
      "Policy has changed since this plan was made.",
      "Make the plan again.",
    );
  if (fact.schema === ACTIVATION)
    return state.transitions.get(fact["transition/id"]) === "planned"
      ? done
      : conflict(boundary, "The transition is not a planned one.");

  if (state.subject(fact["transition/id"])) return conflict(boundary, "That trial has been started already.");
  if (rankOf(fact["operational/class"]) > rankOf("experimental"))
    return no("activation/session-not-eligible", boundary, "A trial is only for research and experimental workspaces.");
  return expiryOf(fact) - Date.parse(fact["issued-at"]) > fixed("trialMs")
    ? no("activation/session-not-eligible", boundary, "A trial lasts at most an hour.")
    : done;
}

function checkRevocation(ref: string, state: PolicyState): Result<void> {
  const [boundary, subject] = ["revocation", state.subject(ref)];
  if (subject)
    return subject.standing === "active"
      ? done
      : no("policy/revoked", boundary, `${subject.name} is ${subject.standing} already.`);
  if (state.packages.has(ref)) {
    const isUsed =
      state.current(state.packages.get(ref)?.manifest["package/name"] ?? "")?.document["package/digest"] === ref;
    return isUsed ? conflict(boundary, "That package is active. Revoke its activation first.") : done;
  }
  if (state.operators.has(state.bindingOf(ref) ?? ref))
    return state.operators.size > 1 ? done : conflict(boundary, "That is the only operator. Enrol another first.");
  return state.authors.has(ref)
    ? done
    : no(
        "identifier/invalid",
        boundary,
        "Nothing in force has that name or ref.",
        "`fenceline policy inspect` lists what is.",
      );
}

/** A commit is an activation's own fact, so it is not among these. */
const COMES_AFTER: Record<string, TransitionState | undefined> = {
  planned: undefined,
  failed: "planned",
  finalized: "committed",
};

export function checkStep(fact: PolicyFact, state: PolicyState, system: System): Result<void> {
  if ("expires-at" in fact && expiryOf(fact) <= Date.parse(fact["issued-at"]))
    return no("policy/expired", "admission", "It would have expired before it began.");
  switch (fact.schema) {
    case BINDING:
      return state.bindingOf(fact.key) || state.operators.has(fact["binding/id"])
        ? conflict("live-operator", "That key is enrolled already.")
        : done;
    case AUTHORITY:
      return state.trusts(fact.key) ? conflict("trust", "That key is trusted already.") : done;
    case INSTALLATION:
      return digestOf(fact.manifest, system) === fact["package/digest"]
        ? done
        : no("package/digest-mismatch", "package-install", "The manifest is not the one that was installed.");
    case TRANSITION:
      return state.transitions.get(fact["transition/id"]) === COMES_AFTER[fact.state]
        ? done
        : conflict("package-activation", `The transition cannot become ${fact.state}.`);
    case ACTIVATION:
    case TRIAL:
      return checkActivation(fact, state);
    case ENVELOPE_REVOCATION:
    case REVOCATION:
      return checkRevocation(fact["subject/ref"], state);
    case SAFE_MODE:
      return done;
    default:
      return checkDeclaration(fact, state, system);
  }
}
