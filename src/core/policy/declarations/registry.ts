import * as v from "valibot";
import { done, type Failure, type Result } from "../../contracts/result.ts";
import { header } from "../../decisions/documents.ts";
import { Identifier } from "../../decisions/identity.ts";
import { refuse } from "../../decisions/refusals.ts";
import { revisionOf } from "./revision.ts";

export const REGISTRY = "operator-registry-selection.v1";

/** Closed, so that a misspelt name is refused, where it would otherwise restrict nothing. */
export const DomainName = v.picklist(["executor", "effect-adapter", "fan-in", "role", "overlay"]);
export type DomainName = v.InferOutput<typeof DomainName>;

const Refs = v.array(v.pipe(v.string(), v.regex(/^[\w.+-]{1,128}$/, "an entry's ref, such as majority")));

/** It can only take away. `deny` wins, and `only: []` leaves nothing. */
export interface Narrowing {
  only?: readonly string[];
  deny?: readonly string[];
}

export const RegistrySelection = v.strictObject({
  ...header(REGISTRY),
  "selection/id": Identifier("operator-registry-selection"),
  domain: DomainName,
  only: v.optional(Refs),
  deny: v.optional(Refs),
  ...revisionOf("operator-registry-selection"),
});

export const selectionName = (domain: string): string => `registry:${domain}`;

export const leaves = ({ only, deny }: Narrowing, ref: string): boolean =>
  !deny?.includes(ref) && (only?.includes(ref) ?? true);

/** The part of what is in force that is looked at here. */
export interface Declarations {
  declarations: readonly { ref: string; name: string; document: object }[];
}

/** What the operator has said of a domain, if anything. */
export function selectionIn(domain: string, force: Declarations): (Narrowing & { name: string }) | undefined {
  const name = selectionName(domain);
  const { only, deny }: Narrowing = force.declarations.find((one) => one.name === name)?.document ?? {};
  return (only ?? deny) && { name, only, deny };
}

export const emptyRegistry = (domain: string, source?: string): Failure =>
  refuse("registry/empty", `No ${domain} entry may be used.`, { boundary: "registry-selection", source });

/** Whether the operator has left an entry enabled. */
export function admitEntry(domain: string, ref: string, force: Declarations): Result<void> {
  const selection = selectionIn(domain, force);
  if (!selection || leaves(selection, ref)) return done;
  return refuse("registry/entry-disabled", `The operator has disabled the ${domain} ${ref}.`, {
    boundary: "registry-selection",
    source: selection.name,
  });
}
