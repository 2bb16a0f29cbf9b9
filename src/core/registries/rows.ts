import { leaves, selectionIn } from "../policy/declarations/registry.ts";
import type { SectionRow } from "../policy/inspection/entries.ts";
import type { PolicyNode } from "../policy/node.ts";
import type { Domain } from "./entry.ts";
import { registry } from "./registry.ts";

const row = (domain: string, ref: string, summary: string, terms: SectionRow["terms"], generation = 0): SectionRow => ({
  ref: `entry:${domain}/${ref}@${generation}`,
  name: `${domain}/${ref}`,
  summary,
  terms,
});

/** What inspection shows of a domain: each installed entry, and each ref that the operator named and nothing has. */
export function rowsOf(domain: Domain<unknown>, node: PolicyNode): SectionRow[] {
  const selection = selectionIn(domain.name, node.force);
  const isEnabled = (ref: string): boolean => leaves(selection ?? {}, ref);
  const installed = registry(domain, node, node.ports.settings).installed();
  const rows = installed.map(({ entry: { binding }, refusal }) => {
    const { code, source }: Record<string, unknown> = refusal?.problem ?? node.force.refusal ?? {};
    const { ref, ...bound } = binding;
    const terms = { ...bound, entry: ref, installed: true, enabled: isEnabled(ref), effective: code === undefined };
    const summary = code ? `refused (${code}) by ${source}` : `effective, from ${binding.provenance}`;
    const decided = code ? { code: String(code), "decided-by": String(source) } : undefined;
    return row(domain.name, ref, summary, { ...terms, ...decided }, binding.generation);
  });
  const absent = [...new Set([...(selection?.only ?? []), ...(selection?.deny ?? [])])]
    .filter((ref) => !installed.some(({ entry }) => entry.binding.ref === ref))
    .map((ref) => {
      const terms = { domain: domain.name, entry: ref, installed: false, enabled: isEnabled(ref), effective: false };
      const summary = `${terms.enabled ? "enabled" : "disabled"} by ${selection?.name}, and not installed on the engine`;
      return row(domain.name, ref, summary, terms);
    });
  return [...rows, ...absent];
}
