import { highest, rankOf } from "../contracts/impact.ts";
import { done, ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Proposal } from "../journal/facts.ts";
import type { Admission, Context } from "./context.ts";

/** What policy is told of an effect. */
export interface Profile extends Pick<Proposal, "op" | "targets" | "command" | "host"> {
  tool?: string;
  files?: number;
  bytes?: number;
}

/** Puts an effect to the operator's guards and producers. A value means that a person must see it, whatever the loop's terms. */
export async function assess(
  { op, targets, command = "", host = "", tool, files = 0, bytes = command.length }: Profile,
  count: number,
  context: Context,
): Promise<Result<Proposal["risk"]>> {
  const { rules, settings } = context;
  const admitted = rules.admitEffect({ files, bytes, count });
  if (!admitted.ok) return admitted;

  const declared = [op, `${op}/${tool}`].flatMap(
    (name) => (Object.hasOwn(settings.impacts, name) && settings.impacts[name]) || [],
  );
  const floor = highest(rules.floor.impact, ...declared);
  const cause = rules.floor.guard ?? (floor === "critical" ? "impact" : undefined);
  const decision = await context.decide("classify-effect-risk", () => ({
    candidates: targets.map((path, index) => ({ id: String(index + 1), path })),
    context: { operation: op, command, host, bytes, class: floor, review: cause !== undefined },
  }));
  if (!decision.ok) return decision;
  const { class: impact = floor, review = false } = decision.value?.outcome ?? {};
  const source = rankOf(impact) > rankOf(floor) || (review && !cause) ? "classify-effect-risk" : cause;
  return ok(source === undefined ? undefined : { class: impact, source });
}

export const needsReview = ({ source }: NonNullable<Proposal["risk"]>, recovery: string): Result<never> =>
  refuse("decision/denied", `Policy (${source}) wants a person to review this, so it was not done.`, {
    boundary: "agent-effect-admission",
    source,
    recovery,
  });

/** An effect that has been let through, and has yet to begin. */
export interface Cleared {
  admission: Admission | undefined;
  /** Absent if it needed no decision. */
  profile: Profile | undefined;
  count: number;
  byPerson: boolean;
}

/** For what begins with no commit just before it: if policy has changed since it was let through, it is admitted once more. */
export async function stillCleared(cleared: Cleared, context: Context): Promise<Result<void>> {
  const { admission, profile, count, byPerson } = cleared;
  if (!admission) return done;
  await context.refreshRules();
  if (context.rules === admission.rules) return done;
  const admitted = admission.again();
  if (!admitted.ok || !profile) return admitted;
  const risk = await assess(profile, count, context);
  if (!risk.ok) return risk;
  return risk.value && !byPerson ? needsReview(risk.value, "Send it again.") : done;
}
