import { type Impact, rankOf, USUAL_IMPACT } from "../contracts/impact.ts";
import { done, type Problem, type Result } from "../contracts/result.ts";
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
  /** Why nothing may be done until an operator has seen to it. */
  refusal?: Problem;
}

/** The same, less what has expired. */
export interface InForce extends Snapshot {
  guards: ActiveGuard[];
  /** When the next thing expires. */
  until: number;
}

const WAY_OUT = "An operator can recover with `fenceline policy safe-mode`.";

/** Damage that the operator has not been told of, or an operator's word that outlives their key, fails closed. */
function integrity(state: PolicyState, signed: readonly (Declared | Generation)[]): Result<void> {
  const [position, cause] = [...state.damage].find(([at]) => !state.safeMode?.damage.includes(at)) ?? [];
  if (cause) {
    const detail = `Record ${position} of the operator's policy does not verify. ${cause.detail}`;
    return refuse("policy/damaged", detail, {
      boundary: "policy-stream",
      source: `policy/${position}`,
      recovery: WAY_OUT,
    });
  }
  const orphan = signed.find(({ document }) => !state.operators.has(document["operator/binding-ref"]));
  if (!orphan || state.safeMode) return done;
  return refuse(
    "activation/operator-binding-missing",
    `${orphan.name} was signed by someone who is no longer an operator.`,
    {
      boundary: "live-operator",
      source: orphan.ref,
      recovery: "An operator must sign it again, or revoke it.",
    },
  );
}

/** Of the trials, only this engine's own, and of each package only its latest. */
export const liveGenerations = ({ generations }: PolicyState, session: string): Generation[] =>
  generations.filter(
    (one) =>
      one.standing === "active" &&
      (one.document.schema !== TRIAL ||
        one ===
          generations.findLast(
            ({ name, document }) =>
              name === one.name && document.schema === TRIAL && document["session/id"] === session,
          )),
  );

export function snapshotOf(state: PolicyState, activations: Live[], now: number): Snapshot {
  const declarations = [...state.declarations.values()].filter(({ standing }) => standing === "active");
  const signed = [...declarations, ...activations.map(({ generation }) => generation)];
  const sound = integrity(
    state,
    signed.filter(({ document }) => expiryOf(document) > now),
  );
  return {
    declarations,
    activations,
    safeMode: state.safeMode !== undefined,
    refusal: sound.ok ? undefined : sound.problem,
  };
}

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
  const { documents, sets } = {
    documents: [...declarations, ...activations.map(({ generation }) => generation)].map(({ document }) => document),
    sets: derivedSets({ declarations, activations }).map(({ restrictions }) => restrictions),
  };
  const until = Math.min(...[...documents, ...sets].map(expiryOf).filter((at) => at > now));
  return withGuards({ ...snapshot, declarations, activations, until });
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
 * An activation governs workspaces up to its class. One for production governs critical ones too, or raising a
 * workspace's class would free it.
 */
export function governing(force: InForce, impact: Impact): InForce {
  const needed = Math.min(rankOf(impact), rankOf(USUAL_IMPACT));
  const activations = force.activations.filter(
    ({ generation }) => rankOf(generation.document["operational/class"]) >= needed,
  );
  return withGuards({ ...force, activations });
}

/** The settings of a scene with every envelope over it folded in. */
export function limitsUnder(
  force: InForce,
  { settings, purpose }: Pick<Scene, "settings" | "purpose">,
  ...more: Layer[]
): Folded {
  const own = force.declarations.flatMap(({ ref, document }) =>
    document.schema === ENVELOPE && covers(document, purpose, settings.impact)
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
