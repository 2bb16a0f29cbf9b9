import { ok, type Result } from "../contracts/result.ts";
import { instant } from "../decisions/documents.ts";
import { digestOf, newIdentifier } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { admitFact } from "./admission.ts";
import { type Activation, TRANSITION } from "./facts.ts";
import type { PolicyNode } from "./node.ts";
import { conform } from "./packages/conformance.ts";
import { type ActivationPlan, type PlanOptions, planActivation } from "./packages/plan.ts";

const BOUNDARY = "package-activation";

/** The digest of an installed package: the one given, or the latest of that name. */
export function installed(name: string, { state }: PolicyNode): Result<string> {
  const found = [...state.packages.values()].findLast((one) =>
    [one["package/digest"], one.manifest["package/name"]].includes(name),
  );
  return found
    ? ok(found["package/digest"])
    : refuse("identifier/invalid", "No package of that name or digest is installed.", {
        boundary: BOUNDARY,
        recovery: "Install it first.",
      });
}

/** The package is verified and its corpus run afresh, so that a plan rests on nothing that was merely stored. */
export async function planFor(name: string, options: PlanOptions, node: PolicyNode): Promise<Result<ActivationPlan>> {
  const { settings, system, sandbox } = node.ports;
  const digest = installed(name, node);
  const opened = digest.ok ? await node.open(digest.value) : digest;
  if (!opened.ok) return opened;
  const report = await conform(opened.value, system);
  if (!report.ok) return report;
  return planActivation(opened.value, report.value, options, {
    state: node.state,
    force: node.force,
    settings,
    system,
    runsCode: sandbox !== undefined,
  });
}

export const optionsOf = (plan: Pick<Activation, "operational/class" | "producers">): PlanOptions => ({
  class: plan["operational/class"],
  producers: Object.fromEntries(plan.producers.map(({ file, mode, priority }) => [file, { mode, priority }])),
});

type Terms = Pick<
  Activation,
  "transition/id" | "package/name" | "package/digest" | "plan/digest" | "basis" | "operational/class" | "producers"
>;

/** What an activation's document says, if the plan is still exactly what activating would do. */
export async function activationOf(plan: ActivationPlan, node: PolicyNode): Promise<Result<Terms>> {
  const fresh = await planFor(plan["package/digest"], optionsOf(plan), node);
  if (!fresh.ok) return fresh;
  const { "plan/digest": digest, ...shown } = plan;
  if (fresh.value["plan/digest"] !== digest || digestOf(shown, node.ports.system) !== digest)
    return refuse("activation/plan-stale", "Policy has changed since this plan was made, or the plan has.", {
      boundary: BOUNDARY,
      recovery: "Make the plan again.",
    });
  const { "package/name": name, "package/digest": packageDigest, "operational/class": impact, basis } = fresh.value;
  return ok({
    "transition/id": newIdentifier("operator-extension-transition", node.ports.system),
    "package/name": name,
    "package/digest": packageDigest,
    "plan/digest": digest,
    basis,
    "operational/class": impact,
    producers: fresh.value.producers.map(({ file, mode, priority }) => ({ file, mode, priority })),
  });
}

export const mark = (id: string, state: "planned" | "finalized" | "failed", node: PolicyNode): Promise<Result<void>> =>
  admitFact(node, () => ok({ schema: TRANSITION, "transition/id": id, state, at: instant(node.ports.system.now()) }));

/**
 * Closes what a crash left open. A committed generation has been in force all along, so it is only finalized. A planned
 * one never was, and fails. If its operator is in fact still at work, their commit is refused, and nothing is half done.
 */
export async function settleTransitions(node: PolicyNode): Promise<void> {
  await node.catchUp();
  for (const [id, state] of [...node.state.transitions]) {
    if (state === "planned" || state === "committed")
      await mark(id, state === "planned" ? "failed" : "finalized", node);
  }
}
