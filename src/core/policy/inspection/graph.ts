import type { Detail, Inspection, Signing, Source } from "./entries.ts";
import { valueWords } from "./settings.ts";
import { signerOf } from "./words.ts";

/** Mermaid reads markup in a label, so all but plain characters go in by number. */
const escaped = (label: string): string =>
  label.replace(/[^\w .,:/()@=~'-]/gu, (character) => `#${character.codePointAt(0)};`);

/** Who signed what, and what that decides, as a Mermaid flowchart. Thick arrows lead to the decisive restriction. */
export function graph(all: Inspection): string {
  const ids = new Map<string, string>();
  const lines = new Set(["flowchart LR"]);
  function node(ref: string, label: string): string {
    const id = ids.get(ref) ?? `n${ids.size}`;
    if (!ids.has(ref)) lines.add(`  ${id}["${escaped(label)}"]`);
    ids.set(ref, id);
    return id;
  }
  const link = (from: string, verb: string, to: string, arrow = "-->"): void =>
    void lines.add(`  ${from} ${arrow}|${verb}| ${to}`);
  const described = ({ ref, name, summary }: Detail): string => node(ref, `${name}: ${summary}`);
  const signer = (signed: Signing): string => node(signed.operator, `operator ${signerOf(signed)}`);

  /** Draws a source with all that stands behind it. */
  function source({ ref, name, generation, signed }: Source): string {
    const activation = all.generations.find((one) => one.ref === (generation ?? ref));
    const origin = activation ? described(activation) : node(ref, name);
    if (signed) link(signer(signed), "signed", origin);
    if (generation) link(origin, "brings", node(ref, name));
    return node(ref, name);
  }

  node("operator-policy", `operator-policy: ${all["operator-policy"]}`);
  const defaults = node(all.defaults.ref, `${all.defaults.name} ${all.defaults.digest}`);
  if (all.decisive) {
    const refusal = node(all.decisive.ref, `decisive: ${all.decisive.summary}`);
    for (const one of all.decisive.sources) link(source(one), "decides", refusal, "==>");
    lines.add(`  style ${refusal} stroke-width:3px`);
  }
  for (const { ref, name, value, layers, ...setting } of all.differences.filter(({ withheld }) => !withheld)) {
    const target = node(ref, `${name} = ${valueWords(value)}`);
    for (const layer of layers) {
      const holds = layer.source === setting.source && layer.by?.ref === setting.by?.ref;
      const from = layer.by ? source(layer.by) : node(layer.source, layer.source);
      if (holds || from !== defaults) link(from, holds ? "sets" : "asks", target, holds ? "-->" : "-.->");
    }
  }
  for (const generation of all.generations.filter(({ inForce }) => inForce)) source(generation);
  for (const { ref, name, producers } of all.hooks)
    for (const producer of producers) link(source(producer), "answers", node(ref, `hook ${name}`));
  for (const guard of all.guards.filter(({ inForce }) => inForce))
    link(source(guard), "guards", node(`anchor:${guard.terms.anchor}`, `anchor ${guard.terms.anchor}`));
  for (const one of [...all.derived, ...all.selections].filter(({ inForce }) => inForce)) source(one);
  if (all.attention.budget) link(source(all.attention.budget), "limits", described(all.attention));
  if (all.safeMode) link(signer(all.safeMode.signed), "signed", described(all.safeMode));
  for (const one of [...all.damage, ...all.registries.entries, ...all.peers.entries]) described(one);
  return `${[...lines].join("\n")}\n`;
}
