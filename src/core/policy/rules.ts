import type { CapabilityPolicy } from "../authority/policy.ts";
import { highest, rankOf } from "../contracts/impact.ts";
import { ok, type Result } from "../contracts/result.ts";
import { compose } from "../decisions/compose.ts";
import type { Rules, Scene } from "../decisions/governor.ts";
import { HOOKS, type Hook } from "../decisions/hooks.ts";
import { offerOf } from "../decisions/offer.ts";
import type { System } from "../ports/system.ts";
import type { Ledger } from "./attention/ledger.ts";
import { decisionFact } from "./audit.ts";
import { derivedLayer, refuseGrant } from "./declarations/derived.ts";
import { admitAt, admitSize, guardLayers } from "./declarations/guards.ts";
import { registryLayers } from "./declarations/registry-layers.ts";
import { expiryOf } from "./declarations/revision.ts";
import { ATTENTION, TRIAL } from "./facts.ts";
import { derivedSets, governing, type InForce, type Live, limitsUnder, producersOf } from "./in-force.ts";
import type { PolicyState } from "./state.ts";

export interface RulePorts {
  state: PolicyState;
  ledger: Ledger;
  system: System;
}

function grantLayer(id: string, scene: Scene, force: InForce, { state, system }: RulePorts): Result<CapabilityPolicy> {
  const terms = derivedSets(force).find((one) => one["capability/id"] === id);
  if (terms) return derivedLayer(terms, scene, force.guards, system.now());
  const { standing } = state.latest(id) ?? {};
  if (standing === undefined) return refuseGrant(id, "identifier/invalid", "is not one that is in force");
  return standing === "active"
    ? refuseGrant(id, "policy/expired", "has expired")
    : refuseGrant(id, "policy/revoked", "has been revoked");
}

/** The activations whose producers are asked. In safe mode none is, and a trial takes its own package's place. */
export function answering({ activations, safeMode }: InForce): Live[] {
  const tried = activations.filter(({ generation }) => generation.document.schema === TRIAL);
  const isReplaced = (live: Live): boolean =>
    tried.some((trial) => trial !== live && trial.generation.name === live.generation.name);
  return safeMode ? [] : activations.filter((live) => !isReplaced(live));
}

function floorOf({ settings: { impact } }: Scene, { guards, activations }: InForce): Rules["floor"] {
  const raising = guards.filter(({ terms }) => rankOf(terms["operational-class"] ?? impact) > rankOf(impact));
  const classes = [
    ...raising.map(({ terms }) => terms["operational-class"] ?? impact),
    ...activations.map(({ generation }) => generation.document["operational/class"]),
  ];
  return { impact: highest(impact, ...classes), guard: raising[0]?.source };
}

/** What is in force, as it bears on one scene. */
export function rulesFor(scene: Scene, everything: InForce, ports: RulePorts): Rules {
  const { ledger, system } = ports;
  const force = governing(everything, scene.settings.impact);
  const { settings, sources } = limitsUnder(force, scene);
  const grant = scene.grant === undefined ? undefined : grantLayer(scene.grant, scene, force, ports);
  const live = answering(force);
  const producers = new Map(Object.keys(HOOKS).map((hook) => [hook, live.flatMap((one) => producersOf(one, hook))]));
  const budget = force.declarations.find(({ document }) => document.schema === ATTENTION);
  const envelopes = [...new Set(Object.values(sources))];
  const bindingFor = (hook: Hook): string | undefined =>
    live.find(({ generation }) => generation.number === producers.get(hook)?.[0]?.generation)?.generation.document[
      "operator/binding-ref"
    ];

  return {
    settings,
    sources,
    layers: {
      ...guardLayers(force.guards),
      ...registryLayers(force),
      ...(grant && { [String(scene.grant)]: grant.ok ? grant.value : { only: [] } }),
    },
    refusal: force.refusal ?? (grant?.ok === false ? grant.problem : undefined),
    floor: floorOf(scene, force),
    asks: (hook) => Boolean(producers.get(hook)?.length),
    async decide(hook, question, { cause, audit }) {
      const provenance = {
        "causal/context-ref": `causal:${cause}`,
        "policy/source": envelopes.length > 0 ? "operator-envelope" : "distribution-default",
        "operator/binding-ref": bindingFor(hook),
        "envelope/refs": envelopes,
      } as const;
      const composition = await compose(offerOf(hook, question, provenance, system), producers.get(hook) ?? [], system);
      audit(decisionFact(composition));
      return composition.decision;
    },
    admitModel: ({ id, location }) =>
      admitAt("model-selection", [`model:${id}`, `provider:${id.split("/")[0]}`, `location:${location}`], force.guards),
    admitEffect: (size) => admitSize(size, force.guards),
    attend: async (request) =>
      budget?.document.schema === ATTENTION
        ? ledger.spend(budget.document, request, expiryOf(budget.document), budget.ref)
        : ok({ expiresAt: request.expiresAt }),
  };
}
