import { type Failure, ok, type Result } from "../contracts/result.ts";
import { type RefusalCode, refuse } from "../decisions/refusals.ts";
import { admitEntry, emptyRegistry, leaves, type Narrowing, selectionIn } from "../policy/declarations/registry.ts";
import type { InForce } from "../policy/in-force.ts";
import type { PolicyNode } from "../policy/node.ts";
import type { Settings } from "../settings/settings.ts";
import { clip, oneLine } from "../text/characters.ts";
import { assetsOf, checkGeneration } from "./assets.ts";
import { type Binding, BUILT_IN, type Domain, ENTRY, type Entry, entryOf, readEntry } from "./entry.ts";

/** An entry that is installed, and why it cannot be used, if it cannot. */
export interface Standing<T> {
  entry: Entry<T>;
  refusal?: Failure;
}

/** One domain, under whatever policy the node has read when it is asked. */
export interface Registry<T> {
  installed(): readonly Standing<T>[];
  /** The effective set: what is installed, enabled, and left by every narrowing. */
  entries(...narrowings: Narrowing[]): Entry<T>[];
  /** That entry or a refusal, and never another in its place. */
  select(ref: string, narrowing?: Narrowing): Result<Entry<T>>;
  /** The entry that a fact recorded, if it is still effective and every value of its binding is the same. */
  replay(binding: Binding): Result<Entry<T>>;
}

const BOUNDARY = "registry-selection";

const STALE = ["revision", "generation"] as const;
const MISMATCHED = ["domain", "implementation", "digest", "provenance"] as const;

function resolve<T>(domain: Domain<T>, node: PolicyNode, settings: Pick<Settings, "impact">): Standing<T>[] {
  const { system } = node.ports;
  const carried = assetsOf(ENTRY, node, settings).flatMap(({ document, file, package: name, generation }) => {
    if ((document as { domain: string }).domain !== domain.name) return [];
    const read = readEntry(domain, document, file);
    return read.ok ? entryOf(domain.name, read.value, { provenance: `package:${name}`, generation }, system) : [];
  });
  const all = [...domain.builtIns.map((builtIn) => entryOf(domain.name, builtIn, BUILT_IN, system)), ...carried];
  return all.map((entry) => {
    const { ref } = entry.binding;
    const rival = all.find((other) => other !== entry && other.binding.ref === ref);
    const admitted = rival
      ? refuse("registry/entry-conflict", `More than one active ${domain.name} entry is called ${ref}.`, {
          boundary: BOUNDARY,
          source: rival.binding.provenance,
          recovery: "Revoke one of their packages.",
        })
      : admitEntry(domain.name, ref, node.force);
    return { entry, refusal: admitted.ok ? undefined : admitted };
  });
}

export function registry<T>(domain: Domain<T>, node: PolicyNode, settings: Pick<Settings, "impact">): Registry<T> {
  const resolved = new WeakMap<InForce, Standing<T>[]>();
  const no = (code: RefusalCode, detail: string, more?: { source?: string; axis?: string; recovery?: string }) =>
    refuse(code, detail, { boundary: BOUNDARY, ...more });

  function installed(): Standing<T>[] {
    const { force } = node;
    const standings = resolved.get(force) ?? resolve(domain, node, settings);
    resolved.set(force, standings);
    return standings;
  }

  const entries = (...narrowings: Narrowing[]): Entry<T>[] =>
    installed().flatMap(({ entry, refusal }) =>
      !refusal && narrowings.every((narrowing) => leaves(narrowing, entry.binding.ref)) ? entry : [],
    );

  function select(ref: string, narrowing: Narrowing = {}): Result<Entry<T>> {
    if (node.force.refusal) return { ok: false, problem: node.force.refusal };
    const effective = entries(narrowing);
    const chosen = effective.find(({ binding }) => binding.ref === ref);
    if (chosen) return ok(chosen);
    if (effective.length === 0)
      return emptyRegistry(domain.name, entries().length > 0 ? "request" : selectionIn(domain.name, node.force)?.name);
    const recovery = `Use one of: ${clip(effective.map(({ binding }) => binding.ref).join(", "), 300)}.`;
    const known = installed().find(({ entry }) => entry.binding.ref === ref);
    if (!known)
      return no("registry/entry-unknown", `There is no ${domain.name} entry ${oneLine(clip(ref, 128))}.`, { recovery });
    return (
      known.refusal ??
      no("registry/entry-disabled", `The request leaves out the ${domain.name} ${ref}.`, {
        source: "request",
        recovery,
      })
    );
  }

  function replay(binding: Binding): Result<Entry<T>> {
    const now = select(binding.ref);
    if (!now.ok) {
      const lasting = checkGeneration(binding.generation, node);
      return lasting.ok ? now : lasting;
    }
    const differs = (key: keyof Binding): boolean => binding[key] !== now.value.binding[key];
    const [stale, mismatched] = [STALE.find(differs), MISMATCHED.find(differs)];
    const axis = stale ?? mismatched;
    if (!axis) return now;
    const detail = `The ${domain.name} ${binding.ref} has another ${axis} than the one on record.`;
    return no(stale ? "registry/binding-stale" : "registry/binding-mismatch", detail, {
      source: now.value.binding.provenance,
      axis,
      recovery: "Start the work again.",
    });
  }

  return { installed, entries, select, replay };
}
