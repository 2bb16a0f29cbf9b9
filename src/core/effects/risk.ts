import { highest, rankOf } from "../contracts/impact.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Proposal } from "../journal/facts.ts";
import type { Context } from "./context.ts";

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
