import { fail, ok, type Problem, type Result } from "../contracts/result.ts";
import type { Proposal } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import { limitOf } from "../settings/settings.ts";
import { type Context, openTurn } from "./context.ts";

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
  /** The rows that report it. */
  drafts: Draft[];
  describe(): Promise<Omit<Proposal, "id">>;
}

/** Gets the decision on an effect from whoever the loop's policy names. Acceptance may carry a replacement body. */
export async function review(effect: Effect, context: Context): Promise<Result<{ body?: string }>> {
  const { loop, system, settings } = context;
  if (loop.terms.proposals === "accept") return ok({});
  if (loop.terms.proposals === "reject") {
    return fail(400, "rejected", "This run rejects whatever needs approval, so nothing was done.", {
      outcome: "no_review_channel",
      recovery: "Say in your answer what you would do.",
    });
  }

  const turn = openTurn(context);
  if (!turn.proposal) {
    const proposal = { id: system.randomId(12), ...(await effect.describe()) };
    const refusals = effect.drafts.map(({ op, operands, status }) => ({ op, operands, status }));
    context.record({ type: "proposed", proposal, subject: effect.subject, refusals, at: system.now() });
    await context.commit();
  }
  const pending = turn.proposal;
  if (pending?.subject !== effect.subject) return collision("What this would change has changed since it was proposed");

  const remaining = pending.at + limitOf(settings.proposalTimeoutMs) - system.now();
  if (!pending.decision && remaining > 0) await context.askClient(remaining);
  if (!pending.decision && !context.signal.aborted) {
    context.record({ type: "decided", id: pending.proposal.id, decision: { verdict: "timeout" } });
  }
  switch (pending.decision?.verdict) {
    case "accept": {
      const admitted = context.readmit?.();
      return admitted?.ok === false ? admitted : ok({ body: pending.decision.body });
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

/** For an effect that its proposal describes in full. */
export const reviewOf = (proposal: Omit<Proposal, "id">, draft: Draft, context: Context): ReturnType<typeof review> =>
  review(
    { subject: context.system.digest(JSON.stringify(proposal)), drafts: [draft], describe: async () => proposal },
    context,
  );

export const collision = (cause: string): Result<never> =>
  fail(409, "edit-collision", `${cause}, so nothing was written.`, {
    recovery: "Work from the text as it is now.",
    retryable: false,
  });
