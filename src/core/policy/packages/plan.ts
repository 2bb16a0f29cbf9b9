import { type Impact, rankOf, USUAL_IMPACT } from "../../contracts/impact.ts";
import { done, ok, type Result } from "../../contracts/result.ts";
import { reserve } from "../../decisions/compose.ts";
import { plain } from "../../decisions/documents.ts";
import { HOOKS, type HookClass } from "../../decisions/hooks.ts";
import { digestOf } from "../../decisions/identity.ts";
import type { Producer } from "../../decisions/producers.ts";
import { type RefusalCode, refuse } from "../../decisions/refusals.ts";
import type { System } from "../../ports/system.ts";
import { AXES, type Axis, sizeOf } from "../../settings/limits.ts";
import type { Settings } from "../../settings/settings.ts";
import type { DerivedTerms } from "../declarations/derived.ts";
import { admitAt, type GuardTerms } from "../declarations/guards.ts";
import type { Report } from "../facts.ts";
import { type InForce, limitsUnder, producersOf } from "../in-force.ts";
import type { PolicyState } from "../state.ts";
import { capabilitiesOf } from "./manifest.ts";
import { all, type Opened } from "./open.ts";

/** What the operator decides, and the package can only suggest. */
export interface PlanOptions {
  /** The highest class of workspace that it governs. Default: the package's own. */
  class?: Impact;
  /** By file. An advisory producer that fails is left out, where a required one refuses. */
  producers?: Record<string, { mode?: Producer["mode"]; priority?: number }>;
}

/** What activating a package would do. The operator's signature is over its digest. */
export interface ActivationPlan {
  schema: "operator-extension-activation-plan.v1";
  "package/name": string;
  "package/version": string;
  "package/digest": string;
  authors: string[];
  "operational/class": Impact;
  /** How many signed facts it was made after. With one more it is stale. */
  basis: number;
  producers: {
    file: string;
    "hook/id": string;
    class: HookClass;
    backend: Producer["backend"];
    mode: Producer["mode"];
    priority: number;
    /** What a table looks at. Code sees the whole offer. */
    fields?: string[];
    /** Other packages' producers for the same hook. Where they choose differently, the hook refuses. */
    beside: string[];
  }[];
  limits: { name: Axis; from: unknown; to: unknown; change: "narrower" | "wider" }[];
  guards: GuardTerms[];
  /** None can hold anything that a loop would not have anyway. */
  derived: DerivedTerms[];
  assets: { file: string; schema: string }[];
  /** Programs that will run with the engine's own rights. */
  processes: string[];
  conformance: Report;
  /** The package that it replaces, and that `rollback` would restore. */
  replaces?: string;
  "plan/digest": string;
}

export interface PlanScene {
  state: PolicyState;
  force: InForce;
  settings: Settings;
  system: System;
  runsCode: boolean;
}

const no = (code: RefusalCode, detail: string, recovery?: string): Result<never> =>
  refuse(code, detail, { boundary: "package-activation", recovery });

/** To govern a higher class than its author meant it for, a package must show each of its hooks at work. */
function checkPromotion({ manifest, producers }: Opened, impact: Impact, { hooks }: Report): Result<void> {
  const isPromoted = rankOf(impact) > Math.max(rankOf(manifest["operational/class"]), rankOf("experimental"));
  const untried = producers.find((producer) => !hooks.includes(producer["hook/id"]));
  return isPromoted && untried
    ? no(
        "package/conformance-failed",
        `To be promoted to ${impact}, the package needs a fixture for ${untried["hook/id"]}.`,
      )
    : done;
}

export function planActivation(
  opened: Opened,
  report: Report,
  options: PlanOptions,
  scene: PlanScene,
): Result<ActivationPlan> {
  const [{ manifest, digest, authors }, { state, force, settings, system }] = [opened, scene];
  const { class: impact = manifest["operational/class"], producers: choices = {} } = options;
  const name = manifest["package/name"];
  const stranger = Object.keys(choices).find((file) => !manifest.producers.some((one) => one.file === file));
  if (stranger) return no("identifier/invalid", `${name} has no producer in ${stranger}.`);
  if (!scene.runsCode && manifest.producers.some(({ backend }) => backend !== "table"))
    return no("package/incompatible", `${name} holds code, and this runtime runs only tables.`);

  const others = force.activations.filter(({ generation }) => generation.name !== name);
  const guards = force.guards.filter(({ source }) => !source.startsWith(`guard:${name}/`));
  const admitted = all([
    checkPromotion(opened, impact, report),
    ...manifest.producers.map((producer) => admitAt("package-activation", capabilitiesOf(producer), guards)),
  ]);
  if (!admitted.ok) return admitted;

  const producers: ActivationPlan["producers"] = opened.producers.map(({ file, backend, fields, ...suggested }) => ({
    ...{ file, "hook/id": suggested["hook/id"], class: HOOKS[suggested["hook/id"]].class, backend, fields },
    mode: choices[file]?.mode ?? suggested["suggested/mode"],
    priority: choices[file]?.priority ?? suggested["suggested/priority"],
    beside: others.flatMap((other) => producersOf(other, suggested["hook/id"]).map(({ ref }) => ref)),
  }));
  for (const { "hook/id": hook } of opened.producers) {
    const own = producers
      .filter((one) => one["hook/id"] === hook)
      .map((one) => ({ ...one, ref: one.file, package: digest }));
    if (!reserve(hook, [...own, ...others.flatMap((other) => producersOf(other, hook))]))
      return no("producer/budget-unavailable", `There would be no time for all the producers of ${hook}.`);
  }

  const sample = {
    settings: { ...settings, impact: rankOf(impact) < rankOf(USUAL_IMPACT) ? impact : USUAL_IMPACT },
    purpose: "loop",
  } as const;
  const requested = { source: name, values: manifest.requests.envelope ?? {} };
  const [before, after] = [
    limitsUnder(force, sample),
    limitsUnder({ ...force, activations: others }, sample, requested),
  ];
  const limits = AXES.flatMap((axis): ActivationPlan["limits"] => {
    const [from, to] = [before.settings[axis], after.settings[axis]];
    const growth = Math.sign(sizeOf(axis, to) - sizeOf(axis, from));
    return growth ? [{ name: axis, from, to, change: growth > 0 ? "wider" : "narrower" }] : [];
  });

  const plan = plain({
    schema: "operator-extension-activation-plan.v1" as const,
    ...{ "package/name": name, "package/version": manifest["package/version"], "package/digest": digest, authors },
    ...{ "operational/class": impact, basis: state.signed, producers, limits, assets: manifest.assets },
    guards: manifest.requests.guards,
    derived: manifest.requests.derived,
    processes: manifest.producers.flatMap(({ interpreter, file }) => (interpreter ? `${interpreter} ${file}` : [])),
    conformance: report,
    replaces: state.current(name)?.document["package/digest"],
  });
  return ok({ ...plan, "plan/digest": digestOf(plan, system) });
}
