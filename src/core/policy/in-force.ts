import { type Impact, rankOf, USUAL_IMPACT } from "../contracts/impact.ts";
import type { Problem, Result } from "../contracts/result.ts";
import type { Scene } from "../decisions/governor.ts";
import type { Producer } from "../decisions/producers.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Folded, Layer } from "../settings/limits.ts";
import { DERIVED, type DerivedTerms } from "./declarations/derived.ts";
import { bind, covers, ENVELOPE } from "./declarations/envelope.ts";
import { type ActiveGuard, GUARD } from "./declarations/guards.ts";
import { expiryOf } from "./declarations/revision.ts";
import { TRIAL } from "./facts.ts";
import type { Manifest } from "./packages/manifest.ts";
import type { Opened } from "./packages/open.ts";
import type { Declared, Generation, PolicyState } from "./state.ts";

/** A generation that has not ended. If its package cannot be used, it is quarantined, and its hooks refuse. */
export interface Live {
  generation: Generation;
  manifest: Manifest;
  opened: Result<Opened>;
}

/** What has not been ended by any fact. It is a copy, so facts that are still being verified do not show in it. */
export interface Snapshot {
  declarations: Declared[];
  activations: Live[];
  safeMode: boolean;
  /** The bindings of current operators. */
  operators: ReadonlySet<string>;
  /** Of a record that does not verify, and that the operator has not been told of. */
  damage?: Problem;
  /** The engine's own class. A workspace cannot get out from under policy by raising its own above it. */
  impact: Impact;
}

/** The same, less what has expired. */
export interface InForce extends Snapshot {
  guards: ActiveGuard[];
  /** When the next thing expires. */
  until: number;
  /** Why nothing may be done until an operator has seen to it. */
  refusal?: Problem;
}

const WAY_OUT = "An operator can recover with `fenceline policy safe-mode`.";

function untoldDamage({ damage, safeMode }: PolicyState): Problem | undefined {
  const [position, cause] = [...damage].find(([at]) => !safeMode?.damage.includes(at)) ?? [];
  if (!cause) return undefined;
  const detail = `Record ${position} of the operator's policy does not verify. ${cause.detail}`;
  return refuse("policy/damaged", detail, {
    boundary: "policy-stream",
    source: `policy/${position}`,
    recovery: WAY_OUT,
  }).problem;
}

/** An operator's word that outlives their key fails closed. */
function orphanAmong(
  signed: readonly (Declared | Generation)[],
  { operators, safeMode }: Snapshot,
): Problem | undefined {
  const orphan = signed.find(({ document }) => !operators.has(document["operator/binding-ref"]));
  if (!orphan || safeMode) return undefined;
  const detail = `${orphan.name} was signed by someone who is no longer an operator.`;
  return refuse("activation/operator-binding-missing", detail, {
    boundary: "live-operator",
    source: orphan.ref,
    recovery: "An operator must sign it again, or revoke it.",
  }).problem;
}

/** Of the trials, only this engine's own, and of each package only its latest. */
export function liveGenerations({ generations }: PolicyState, session: string): Generation[] {
  const own = generations.filter(({ document }) => document.schema === TRIAL && document["session/id"] === session);
  const latest = new Map(own.map((trial) => [trial.name, trial]));
  return generations.filter(
    (one) => one.standing === "active" && (one.document.schema !== TRIAL || latest.get(one.name) === one),
  );
}

export const snapshotOf = (state: PolicyState, activations: Live[], impact: Impact): Snapshot => ({
  declarations: [...state.declarations.values()].filter(({ standing }) => standing === "active"),
  activations,
  safeMode: state.safeMode !== undefined,
  operators: new Set(state.operators.keys()),
  damage: untoldDamage(state),
  impact,
});

const guardsOf = ({ generation, manifest }: Live): ActiveGuard[] =>
  manifest.requests.guards.map((terms) => ({ source: `guard:${generation.name}/${terms["guard/name"]}`, terms }));

function withGuards(force: Omit<InForce, "guards">): InForce {
  const own = force.declarations.flatMap(({ name, document }) =>
    document.schema === GUARD ? { source: name, terms: document } : [],
  );
  return { ...force, guards: [...own, ...force.activations.flatMap(guardsOf)] };
}

export function inForce(snapshot: Snapshot, now: number): InForce {
  const declarations = snapshot.declarations.filter(({ document }) => expiryOf(document) > now);
  const activations = snapshot.activations.filter(({ generation }) => expiryOf(generation.document) > now);
  const signed = [...declarations, ...activations.map(({ generation }) => generation)];
  const expiries = [
    ...signed.map(({ document }) => expiryOf(document)),
    ...derivedSets({ declarations, activations }).map(({ restrictions }) => expiryOf(restrictions)),
  ];
  const until = Math.min(...expiries.filter((at) => at > now));
  const refusal = snapshot.damage ?? orphanAmong(signed, snapshot);
  return withGuards({ ...snapshot, declarations, activations, until, refusal });
}

/** The operator's own come first. */
export const derivedSets = ({
  declarations,
  activations,
}: Pick<Snapshot, "declarations" | "activations">): DerivedTerms[] => [
  ...declarations.flatMap(({ document }) => (document.schema === DERIVED ? document : [])),
  ...activations.flatMap(({ manifest }) => manifest.requests.derived),
];

/**
 * An activation governs workspaces up to its class, and one for production governs critical ones too. Unless it is a
 * trial, one that governs the engine's own class governs every workspace. So raising a class frees nothing.
 */
export function governing(force: InForce, impact: Impact): InForce {
  const activations = force.activations.filter(({ generation: { document } }) => {
    const governed = document.schema === TRIAL ? [impact] : [impact, force.impact, USUAL_IMPACT];
    return governed.some((one) => rankOf(one) <= rankOf(document["operational/class"]));
  });
  return withGuards({ ...force, activations });
}

/** The settings of a scene with every envelope over it folded in. */
export function limitsUnder(
  force: InForce,
  { settings, purpose }: Pick<Scene, "settings" | "purpose">,
  ...more: Layer[]
): Folded {
  const classes = rankOf(settings.impact) > rankOf(force.impact) ? [settings.impact, force.impact] : [settings.impact];
  const own = force.declarations.flatMap(({ ref, document }) =>
    document.schema === ENVELOPE && classes.some((impact) => covers(document, purpose, impact))
      ? { source: ref, values: document.profile.limits }
      : [],
  );
  const requested = governing(force, settings.impact).activations.map(({ generation, manifest }) => ({
    source: `package:${generation.name}`,
    values: manifest.requests.envelope ?? {},
  }));
  return bind(settings, [...own, ...requested, ...more]);
}

/** A producer of a quarantined package is still there, and fails. */
export function producersOf({ generation, manifest, opened }: Live, hook: string): Producer[] {
  const { number, name, document } = generation;
  return manifest.producers
    .filter((registration) => registration["hook/id"] === hook)
    .map(({ file, backend }) => {
      const { mode = "required", priority = 0 } = document.producers.find((one) => one.file === file) ?? {};
      const answer = opened.ok ? opened.value.producers.find((one) => one.file === file)?.answer : undefined;
      const unusable = (): Result<unknown> => opened;
      return {
        ref: `${name}/${file}`,
        backend,
        mode,
        priority,
        package: document["package/digest"],
        generation: number,
        answer: answer ?? unusable,
      };
    });
}
