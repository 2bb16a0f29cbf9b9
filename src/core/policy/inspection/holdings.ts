import type { Problem, Result } from "../../contracts/result.ts";
import { isRefusal, type RefusalCode } from "../../decisions/refusals.ts";
import { plural } from "../../text/characters.ts";
import { AttentionTerms } from "../attention/budget.ts";
import { DERIVED, type DerivedTerms } from "../declarations/derived.ts";
import { ENVELOPE } from "../declarations/envelope.ts";
import { GUARD, type GuardTerms } from "../declarations/guards.ts";
import { REGISTRY } from "../declarations/registry.ts";
import { expiryOf } from "../declarations/revision.ts";
import { ATTENTION, type Declaration, type SignedFact, TRIAL } from "../facts.ts";
import type { PolicyNode } from "../node.ts";
import type { Declared, Generation } from "../state.ts";
import type {
  DeclarationEntry,
  GenerationEntry,
  Inspection,
  Lifecycle,
  PackageEntry,
  ProducerEntry,
  Signing,
  Source,
} from "./entries.ts";
import { shortened, written } from "./words.ts";

// What operators have signed and installed, and what has become of it.

export type Holdings = Pick<Inspection, "generations" | "transitions" | "packages" | "operators" | "trustRoots"> &
  Pick<Inspection, "safeMode" | "damage"> & { declarations: DeclarationEntry[] };

type Content = Pick<DeclarationEntry, "kind" | "terms" | "summary">;

const codeOf = (cause: Problem | undefined): RefusalCode | undefined =>
  cause && isRefusal(cause) ? cause.code : undefined;

const faultOf = (result: Result<unknown> | undefined): RefusalCode | undefined =>
  result?.ok === false ? codeOf(result.problem) : undefined;

function signingOf(document: SignedFact, { state }: PolicyNode): Signing {
  const { "operator/binding-ref": operator, "issued-at": at, reason } = document;
  return { operator, key: state.operators.get(operator), at, reason };
}

export const sourceOf = (entry: DeclarationEntry | GenerationEntry): Source => ({
  ...{ kind: entry.kind, ref: entry.ref, name: entry.name, signed: entry.signed },
  generation: entry.kind === "generation" ? undefined : entry.generation,
});

const envelopeContent = (limits: object, scope: object = {}): Content => ({
  kind: "envelope",
  terms: { limits, ...scope },
  summary: written(limits),
});

function guardContent({ "anchor/id": anchor, operation, ...guard }: GuardTerms): Content {
  const { "grant-set": only, budget, "operational-class": impact } = guard;
  const effect = only ? `allows only ${written(only)}` : budget ? `at most ${written(budget)}` : `raises to ${impact}`;
  return {
    kind: "guard",
    terms: { anchor, operation, only, budget, class: impact },
    summary: `at ${anchor}, ${effect}`,
  };
}

const derivedContent = ({ components, restrictions }: DerivedTerms): Content => ({
  kind: "derived-set",
  terms: { components, restrictions },
  summary: `holds ${written(components.map((component) => component["capability/id"]))}`,
});

function contentOf(document: Declaration): Content {
  switch (document.schema) {
    case ENVELOPE: {
      const scope = { operations: document.scope.operations, classes: document["experiment/classes"] };
      return envelopeContent(document.profile.limits, scope);
    }
    case GUARD:
      return guardContent(document);
    case DERIVED:
      return derivedContent(document);
    case REGISTRY: {
      const { only, deny } = document;
      return { kind: "registry-selection", terms: { only, deny }, summary: written({ only, deny }) };
    }
    case ATTENTION:
      return {
        kind: "attention-budget",
        terms: Object.fromEntries(Object.entries(document).filter(([name]) => name in AttentionTerms.entries)),
        summary: `at most ${plural(document["prompts/max"], "prompt")} in ${document["window/seconds"]} s`,
      };
  }
}

function declarationEntry({ ref, name, document, standing }: Declared, node: PolicyNode): DeclarationEntry {
  const inForce = node.force.declarations.some((one) => one.ref === ref);
  return {
    ...{ ref, name, ...contentOf(document), inForce, revision: document["revision/no"] },
    state: standing === "active" && !inForce ? "expired" : standing,
    signed: signingOf(document, node),
    expiresAt: document["expires-at"],
  };
}

/** A derived set has an end of its own, besides that of whatever declares it. */
function lapsed(entry: DeclarationEntry, now: number): DeclarationEntry {
  const { restrictions = {} } = entry.terms as Partial<DerivedTerms>;
  return entry.inForce && expiryOf(restrictions) <= now ? { ...entry, state: "expired", inForce: false } : entry;
}

function lifecycleOf({ ref, document, standing }: Generation, { force, session, ports }: PolicyNode): Lifecycle {
  const live = force.activations.find(({ generation }) => generation.ref === ref);
  if (live) return !live.opened.ok ? "quarantined" : document.schema === TRIAL ? "session-active" : "active";
  if (standing !== "active") return standing;
  if (document.schema !== TRIAL || expiryOf(document) <= ports.system.now()) return "expired";
  return document["session/id"] === session ? "superseded" : "session-active";
}

function generationEntry(generation: Generation, node: PolicyNode): GenerationEntry {
  const { ref, name, number, document } = generation;
  const live = node.force.activations.find((one) => one.generation.ref === ref);
  const { manifest } = node.state.packages.get(document["package/digest"]) ?? {};
  const producers = (manifest?.producers ?? []).map(({ file, backend, "hook/id": hook }): ProducerEntry => {
    const { mode = "required", priority = 0 } = document.producers.find((one) => one.file === file) ?? {};
    const named = { ref: `${name}/${file}@${number}`, name: `${name}/${file}` };
    const summary = `${mode} ${backend} for ${hook}`;
    return { kind: "producer", ...named, summary, hook, backend, mode, priority, generation: ref };
  });
  const [state, code, impact] = [lifecycleOf(generation, node), faultOf(live?.opened), document["operational/class"]];
  const note = state === "session-active" && !live ? "another engine's trial, not in force here" : code;
  return {
    ...{ kind: "generation", ref, name, number, state, code, producers, class: impact, inForce: live !== undefined },
    summary: `generation ${number}, ${state}${note ? ` (${note})` : ""}, for workspaces up to ${impact}`,
    package: document["package/digest"],
    signed: signingOf(document, node),
    expiresAt: document["expires-at"],
  };
}

/** What a generation puts in force besides its producers, under the names by which refusals cite them. */
function requestsOf(generation: GenerationEntry, { state }: PolicyNode): DeclarationEntry[] {
  const { envelope, guards = [], derived = [] } = state.packages.get(generation.package)?.manifest.requests ?? {};
  const entry = (name: string, content: Content): DeclarationEntry => ({
    ...{ ref: `${name}@${generation.number}`, name, ...content, generation: generation.ref },
    ...{ state: generation.state, inForce: generation.inForce, signed: generation.signed },
    expiresAt: generation.expiresAt,
  });
  return [
    ...(envelope ? [entry(`package:${generation.name}`, envelopeContent(envelope))] : []),
    ...guards.map((terms) => entry(`guard:${generation.name}/${terms["guard/name"]}`, guardContent(terms))),
    ...derived.map((terms) => entry(terms["capability/id"], derivedContent(terms))),
  ];
}

const packagesOf = ({ state }: PolicyNode, opened: ReadonlyMap<string, Result<unknown>>): PackageEntry[] =>
  [...state.packages].reverse().map(([ref, { manifest, authors, at: installedAt }]) => {
    const [version, code] = [manifest["package/version"], faultOf(opened.get(ref))];
    return {
      ...{ kind: "package", ref, name: manifest["package/name"], version, code, authors, installedAt },
      state: code ? "quarantined" : "ready",
      summary: `version ${version}, ${code ? `quarantined (${code})` : "ready"}, ${shortened(ref)}`,
    };
  });

const TRANSITIONS = {
  planned: "planned, and never in force",
  committed: "committed, and not yet finalized",
  finalized: "finalized",
  failed: "failed, and never in force",
};

/** `opened` is what came of verifying each installed package, by digest. */
export function holdingsOf(node: PolicyNode, opened: ReadonlyMap<string, Result<unknown>>): Holdings {
  const { state, ports } = node;
  const generations = state.generations.map((one) => generationEntry(one, node)).reverse();
  const own = [...state.declarations.values()].map((one) => declarationEntry(one, node)).reverse();
  const requested = generations.flatMap((one) => requestsOf(one, node));
  const keyed = (key: string) => ({ key, name: shortened(key) });
  return {
    generations,
    declarations: [...own, ...requested].map((entry) => lapsed(entry, ports.system.now())),
    packages: packagesOf(node, opened),
    transitions: [...state.transitions].reverse().map(([ref, step]) => ({
      ...{ kind: "transition", ref, name: ref, state: step },
      summary: TRANSITIONS[step],
    })),
    operators: [...state.operators].map(([ref, key]) => ({
      ...{ kind: "operator", ref, ...keyed(key) },
      summary: "may sign policy and packages",
    })),
    trustRoots: [...state.authors].map((key) => ({
      ...{ kind: "trust-root", ref: key, ...keyed(key) },
      summary: "may sign packages",
    })),
    safeMode: state.safeMode && {
      ...{ kind: "safe-mode", ref: "safe-mode", name: "safe-mode", signed: signingOf(state.safeMode, node) },
      summary: "no producer is asked; limits and guards stay",
    },
    // The cause's own words could quote the record, which may hold anything.
    damage: [...state.damage].map(([position, cause]) => {
      const [ref, code, setAside] = [`policy/${position}`, codeOf(cause), state.safeMode?.damage.includes(position)];
      const summary = `${code ? `does not verify (${code})` : "cannot be read"}${setAside ? ", and is set aside" : ""}`;
      return { kind: "damage", ref, name: ref, summary, position, code, setAside: setAside === true };
    }),
  };
}
