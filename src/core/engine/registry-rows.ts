import { implementationsIn } from "../functionality/implementations.ts";
import type { SectionRow } from "../policy/inspection/entries.ts";
import type { PolicyNode } from "../policy/node.ts";
import type { Kit } from "../ports/host.ts";
import { EFFECT_ADAPTER, executorDomain } from "../registries/effects.ts";
import { rowsOf } from "../registries/rows.ts";
import { DOMAINS } from "./domains.ts";

/** The entries of every registry, for `inspect`. */
export const registryRows = (node: PolicyNode, kit: Kit): SectionRow[] =>
  [executorDomain(implementationsIn(kit)), EFFECT_ADAPTER, ...DOMAINS].flatMap((domain) => rowsOf(domain, node));
