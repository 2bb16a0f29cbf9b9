// Executors and effect adapters are registry entries. This is all that the engine needs of that with no policy loaded.

interface Digester {
  digest(text: string): string;
}

export const EFFECT_ADAPTERS = ["file-write", "command", "remote-call", "web-read"] as const;
export type EffectAdapter = (typeof EFFECT_ADAPTERS)[number];

/** Raise it when what an implementation does changes its meaning. */
export const ENGINE_REVISION = 1;

export const ADAPTER_IMPLEMENTATION = "engine";

/** A binding as a fact keeps it: `ref@revision/implementation#digest`, with the digest's first 12 digits. */
export function compactBinding(
  domain: "executor" | "effect-adapter",
  ref: string,
  implementation: string,
  system: Digester,
): string {
  // With its keys in this order, it is the canonical JSON that a registry digests.
  const digest = system.digest(JSON.stringify({ data: {}, domain, implementation, ref, revision: ENGINE_REVISION }));
  return `${ref}@${ENGINE_REVISION}/${implementation}#${digest.slice(0, 12)}`;
}

export const adapterBinding = (adapter: EffectAdapter, system: Digester): string =>
  compactBinding("effect-adapter", adapter, ADAPTER_IMPLEMENTATION, system);
