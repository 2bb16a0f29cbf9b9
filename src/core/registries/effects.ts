import * as v from "valibot";
import { ADAPTER_IMPLEMENTATION, EFFECT_ADAPTERS, ENGINE_REVISION } from "../authority/entries.ts";
import type { DomainName } from "../policy/declarations/registry.ts";
import type { Domain } from "./entry.ts";

// These entries are code, so a package can add none.

const domainOf = (name: DomainName, implementations: Iterable<readonly [string, string]>): Domain<object> => ({
  name,
  schema: v.strictObject({}),
  builtIns: [...implementations].map(([ref, implementation]) => ({
    ref,
    revision: ENGINE_REVISION,
    implementation,
    data: {},
  })),
  implementations: [],
});

export const EFFECT_ADAPTER = domainOf(
  "effect-adapter",
  EFFECT_ADAPTERS.map((ref) => [ref, ADAPTER_IMPLEMENTATION] as const),
);

/** What is installed depends on the host, so it is given: each executor's implementation, by its name. */
export const executorDomain = (installed: ReadonlyMap<string, string>): Domain<object> =>
  domainOf("executor", installed);
