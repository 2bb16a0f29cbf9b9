import { EFFECT_ADAPTERS, type EffectAdapter } from "../../authority/entries.ts";
import type { Demand, Layer } from "../../authority/policy.ts";
import { done, type Result } from "../../contracts/result.ts";
import { admitEntry, type Declarations, emptyRegistry, leaves, selectionIn } from "./registry.ts";

// Executors and effect adapters are selected where capabilities are admitted. So a disabled one is not taught, its
// server is not started, and a step that was waiting is asked about again.

function adapterFor({ access, scheme, runtime, traits, remote, feeds }: Demand): EffectAdapter | undefined {
  if (feeds || (runtime && (access === "execute" || access === "interact"))) return "command";
  if (access === "observe") return traits?.includes("web") ? "web-read" : undefined;
  if (access !== "mutate") return undefined;
  return remote ? "remote-call" : scheme === "file" ? "file-write" : undefined;
}

/** A worker can add executors of its own, so only an `only` list tells that there are none. */
const DOMAINS = [
  { domain: "executor", installed: undefined, entryFor: ({ feeds, runtime }: Demand) => feeds ?? runtime },
  { domain: "effect-adapter", installed: EFFECT_ADAPTERS, entryFor: adapterFor },
];

export function registryLayers(force: Declarations): Record<string, Layer> {
  const layers = DOMAINS.flatMap(({ domain, installed, entryFor }): [string, Layer][] => {
    const selection = selectionIn(domain, force);
    if (!selection) return [];
    const isEmpty = (installed ?? selection.only)?.every((ref) => !leaves(selection, ref));
    function check(demand: Demand): Result<void> {
      const ref = entryFor(demand);
      if (ref === undefined) return done;
      return isEmpty ? emptyRegistry(domain, selection?.name) : admitEntry(domain, ref, force);
    }
    return [[selection.name, { entries: { only: selection.only, deny: selection.deny }, check }]];
  });
  return Object.fromEntries(layers);
}
