import { fail, ok, type Problem, type Result } from "../contracts/result.ts";
import type { Proposal } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import type { Turn } from "../state/loop.ts";
import { type Context, openTurn } from "./context.ts";
import { assess, needsReview, type Profile } from "./risk.ts";

/** The row of an operation that was to succeed, had it failed instead. */
export const refused = ({ op, operands, pattern, tags, facts }: Draft, problem: Problem): Draft => ({
  op,
  operands,
  pattern,
  tags,
  facts: { aside: facts?.aside, scope: facts?.scope },
  status: problem.status,
  problem,
});

export interface Effect {
  /** Equal for equal effects. A decision taken before a restart holds only for the effect that it was about. */
  subject: string;
  profile: Profile;
  /** The rows that report it. */
  drafts: Draft[];
  describe(): Promise<Omit<Proposal, "id">>;
  /** Whether the user has said yes to it beforehand. */
  isAllowed?(): Promise<boolean>;
}

/** Leave to go ahead. A person's may carry a replacement body. */
export interface Consent {
  byPerson: boolean;
  body?: string;
}

/** Records the proposal, if the operator's attention may be had now. If only later, the loop is set aside until then. */
async function propose(effect: Effect, risk: Proposal["risk"], context: Context): Promise<Result<unknown>> {
  const { system, settings, rules } = context;
  const [id, { op, targets, command }] = [system.randomId(12), effect.profile];
  const attention = await rules.attend({
    request: id,
    class: "effect-consent",
    // What the model says of a command does not make it another request.
    key: command === undefined ? effect.subject : system.digest(JSON.stringify([op, targets, command])),
    expiresAt: settings.proposalTimeoutMs && system.now() + settings.proposalTimeoutMs,
  });
  if (!attention.ok) {
    if (attention.problem.until !== undefined) context.park(attention.problem);
    return attention;
  }
  const { expiresAt, group } = attention.value;
  const proposal = { id, ...(await effect.describe()), risk, group };
  const refusals = effect.drafts.map(({ op, operands, status }) => ({ op, operands, status }));
  context.record({ type: "proposed", proposal, subject: effect.subject, refusals, at: system.now(), expiresAt });
  await context.commit();
  return attention;
}

async function decisionOn(pending: NonNullable<Turn["proposal"]>, context: Context): Promise<Result<Consent>> {
  const remaining = (pending.expiresAt ?? Infinity) - context.system.now();
  if (!pending.decision && remaining > 0) await context.askClient(remaining);
  if (!pending.decision && !context.signal.aborted) {
    context.record({ type: "decided", id: pending.proposal.id, decision: { verdict: "timeout" } });
  }
  switch (pending.decision?.verdict) {
    case "accept": {
      const admitted = context.admission?.again();
      return admitted?.ok === false ? admitted : ok({ byPerson: true, body: pending.decision.body });
    }
    case "reject": {
      const { reason } = pending.decision;
      const detail = `The user rejected this, so nothing was done.${reason ? ` Their reason: ${reason}` : ""}`;
      return fail(400, "rejected", detail, { outcome: "rejected" });
    }
    default:
      return fail(499, "undecided", "Nobody decided on this in time, so nothing was done.", { outcome: "timeout" });
  }
}

/** Gets the decision on an effect from whoever the loop's terms and the operator's policy name. */
export async function review(effect: Effect, context: Context): Promise<Result<Consent>> {
  const risk = await assess(effect.profile, context.loop.effects + 1, context);
  return risk.ok ? consentTo(effect, risk.value, context) : risk;
}

/** The same, for an effect whose risk has been assessed. */
export async function consentTo(effect: Effect, risk: Proposal["risk"], context: Context): Promise<Result<Consent>> {
  const { terms, turn } = context.loop;
  if (terms.proposals === "reject") {
    return fail(400, "rejected", "This run rejects whatever needs approval, so nothing was done.", {
      outcome: "no_review_channel",
      recovery: "Say in your answer what you would do.",
    });
  }
  if (!turn?.proposal) {
    if (!risk && (terms.proposals === "accept" || (await effect.isAllowed?.()))) return ok({ byPerson: false });
    if (risk && !terms.route) return needsReview(risk, "Have a run propose it.");
    const proposed = await propose(effect, risk, context);
    if (!proposed.ok) return proposed;
  }
  const pending = openTurn(context).proposal;
  if (pending?.subject !== effect.subject) return collision("What this would change has changed since it was proposed");
  return decisionOn(pending, context);
}

/** An effect that its proposal describes in full. */
export const effectOf = (proposal: Omit<Proposal, "id">, draft: Draft, { system }: Context): Effect => ({
  subject: system.digest(JSON.stringify(proposal)),
  profile: proposal,
  drafts: [draft],
  describe: async () => proposal,
});

export const collision = (cause: string): Result<never> =>
  fail(409, "edit-collision", `${cause}, so nothing was written.`, {
    recovery: "Work from the text as it is now.",
    retryable: false,
  });
