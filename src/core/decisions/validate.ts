import * as v from "valibot";
import { rankOf } from "../contracts/impact.ts";
import { isRecord } from "../contracts/json.ts";
import { type Failure, ok, type Result } from "../contracts/result.ts";
import { type ClassOf, checkHook, HOOKS, type Hook } from "./hooks.ts";
import { floorOf, type Offer } from "./offer.ts";
import { DEFERRAL, lowest, type Outcome, PROPOSALS } from "./outcomes.ts";
import { codeOf, type RefusalCode, refuse } from "./refusals.ts";

export type OutcomeOf<H extends Hook> = Extract<Outcome, { kind: ClassOf<H> }>;

/** A decision that lies inside its offer. Only its type leaves this file, so only `validate` can make one. */
class Admitted<H extends Hook> {
  readonly #outcome: OutcomeOf<H>;
  readonly offer: Offer<H>;

  constructor(offer: Offer<H>, outcome: OutcomeOf<H>) {
    this.offer = offer;
    this.#outcome = outcome;
  }

  get outcome(): OutcomeOf<H> {
    return this.#outcome;
  }
}

export type { Admitted };

const DECISION_KEYS = ["schema", "schema/v", "hook/id", "hook/v", "invocation/id", "offer/digest", "outcome"];

export const refuseOffer = (offer: Offer, code: RefusalCode, detail: string, source?: string, axis?: string): Failure =>
  refuse(code, `${source ?? "Policy"}, at ${offer["hook/id"]}: ${detail}`, {
    boundary: offer["hook/id"],
    invocation: offer["invocation/id"],
    offer: offer["offer/digest"],
    source,
    axis,
  });

/** Refuses an answer that was made for anything but this very offer. */
export function mismatch(offer: Offer, answer: Record<string, unknown>, source?: string): Failure | undefined {
  if (answer["invocation/id"] !== offer["invocation/id"])
    return refuseOffer(offer, "offer/invocation-mismatch", "it answered another invocation.", source);
  if (answer["offer/digest"] !== offer["offer/digest"])
    return refuseOffer(offer, "offer/digest-mismatch", "it answered another offer.", source);
  return undefined;
}

type Proposal = v.InferOutput<(typeof PROPOSALS)[keyof typeof PROPOSALS]>;

/** The proposal in full if it is inside the offer, or else the name of what is not. */
function contained(proposal: Proposal, { candidates, context }: Offer): Outcome | string {
  const offered = candidates.map(({ id }) => id);
  if (proposal.kind === "select" || proposal.kind === "select-profile")
    return offered.includes(proposal["candidate/id"]) ? proposal : "candidate/id";
  if (proposal.kind === "raise-risk") {
    const { class: impact = floorOf(context), review = context.review === true } = proposal;
    if (rankOf(impact) < rankOf(floorOf(context))) return "class";
    return context.review && !review ? "review" : { kind: proposal.kind, class: impact, review };
  }

  const named = proposal["candidate/ids"] ?? offered;
  const chosen = new Set(named);
  const kept = [...new Set(offered)].filter((id) => chosen.has(id));
  // Fewer are kept than named if one is named twice, or was never on offer.
  if (kept.length !== named.length) return "candidate/ids";
  if (candidates.some(({ id, required }) => required && !chosen.has(id))) return "candidate/ids";
  if (proposal.kind === "order") return proposal;
  if (proposal.kind === "restrict")
    return { kind: proposal.kind, verdict: proposal.verdict ?? "allow", "candidate/ids": kept };
  const { limits = {} } = proposal;
  const wider = Object.entries(limits).find(([name, value]) => Number(value) > Number(context[name] ?? Infinity));
  return wider?.[0] ?? { kind: proposal.kind, limits: lowest(context, limits), "candidate/ids": kept };
}

/** The one validator. Undefined means that the producer left the matter to the engine. */
export function validate<H extends Hook>(
  offer: Offer<H>,
  decision: unknown,
  source?: string,
): Result<Admitted<H> | undefined> {
  const no = (code: RefusalCode, detail: string, axis?: string): Failure =>
    refuseOffer(offer, code, detail, source, axis);
  if (!isRecord(decision) || Object.keys(decision).some((key) => !DECISION_KEYS.includes(key)))
    return no("producer/output-malformed", "its answer is not a decision.");
  if (decision.schema !== "nse-hook-decision.v1" || decision["schema/v"] !== 1)
    return no("contract/unknown-schema", "its answer is of an unknown kind.");
  const known = checkHook(decision["hook/id"], decision["hook/v"], "The answer", offer["hook/id"]);
  if (!known.ok) return no(codeOf(known.problem), "it answered for an unknown hook or version.");
  if (decision["hook/id"] !== offer["hook/id"]) return no("offer/invocation-mismatch", "it answered another hook.");
  const misdirected = mismatch(offer, decision, source);
  if (misdirected) return misdirected;

  const [{ outcome }, kind] = [decision, HOOKS[offer["hook/id"]].class];
  if (!isRecord(outcome)) return no("producer/output-malformed", "its answer has no outcome.");
  if (outcome.kind === DEFERRAL.kind && Object.keys(outcome).length === 1) return ok(undefined);
  if (outcome.kind !== kind) return no("decision/unknown-outcome", `the outcome must be ${kind} or ${DEFERRAL.kind}.`);
  const proposal = v.safeParse(PROPOSALS[kind], outcome, { abortEarly: true });
  if (!proposal.success) return no("producer/output-malformed", `its ${kind} has a wrong or unknown field.`);
  const whole = contained(proposal.output, offer);
  return typeof whole === "string"
    ? no("decision/not-contained", `its ${whole} goes beyond what was offered.`, whole)
    : ok(new Admitted(offer, whole as OutcomeOf<H>));
}
