import * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import { checkDocument, header, Label } from "../decisions/documents.ts";
import { Digest, digestOf } from "../decisions/identity.ts";
import { Whole } from "../decisions/outcomes.ts";
import { refuse } from "../decisions/refusals.ts";
import { DomainName } from "../policy/declarations/registry.ts";
import type { AssetKind } from "../policy/packages/manifest.ts";
import type { System } from "../ports/system.ts";

export const ENTRY = "semantic-registry-entry.v1";

const BOUNDARY = "registry-admission";

/** What an entry means, wherever it came from. `data` is JSON. */
export interface Definition<T> {
  ref: string;
  revision: number;
  implementation: string;
  data: T;
}

/** One kind of replaceable behaviour. */
export interface Domain<T> {
  name: DomainName;
  /** Of an entry's data. */
  schema: v.GenericSchema<unknown, T>;
  builtIns: readonly Definition<T>[];
  /** The code that a package's entry may name. */
  implementations: readonly string[];
}

/** What a fact keeps of the entry that was used. Only `provenance` and `generation` depend on the node. */
export const Binding = v.strictObject({
  domain: v.string(),
  ref: v.string(),
  revision: Whole,
  implementation: v.string(),
  digest: Digest,
  /** `distribution-default`, or `package:<name>`. */
  provenance: v.string(),
  /** The package's activation, or 0. */
  generation: Whole,
});
export type Binding = v.InferOutput<typeof Binding>;

export interface Entry<T> {
  data: T;
  binding: Binding;
}

export type Origin = Pick<Binding, "provenance" | "generation">;

export const BUILT_IN: Origin = { provenance: "distribution-default", generation: 0 };

export function entryOf<T>(
  domain: string,
  { ref, revision, implementation, data }: Definition<T>,
  origin: Origin,
  system: Pick<System, "digest">,
): Entry<T> {
  const named = { domain, ref, revision, implementation };
  return { data, binding: { ...named, digest: digestOf({ ...named, data }, system), ...origin } };
}

const documentOf = <T>(data: v.GenericSchema<unknown, T>) =>
  v.strictObject({
    ...header(ENTRY),
    domain: DomainName,
    "entry/ref": Label,
    "entry/revision": Whole,
    "implementation/ref": v.pipe(v.string(), v.maxLength(128)),
    data,
  });

/** An entry as a package carries it. */
export function readEntry<T>(domain: Domain<T>, document: unknown, what: string): Result<Definition<T>> {
  const read = checkDocument(documentOf(domain.schema), document, what, BOUNDARY);
  if (!read.ok) return read;
  const { "entry/ref": ref, "entry/revision": revision, "implementation/ref": implementation } = read.value;
  if (!domain.implementations.includes(implementation))
    return refuse("registry/implementation-unavailable", `${what} names code that this engine does not have.`, {
      boundary: BOUNDARY,
      axis: "implementation/ref",
      recovery: `Name one of: ${domain.implementations.join(", ")}.`,
    });
  if (domain.builtIns.some((builtIn) => builtIn.ref === ref))
    return refuse("registry/entry-conflict", `${what} takes the ref of the built-in ${domain.name} ${ref}.`, {
      boundary: BOUNDARY,
      axis: "entry/ref",
      recovery: "Give it a ref of its own.",
    });
  return ok({ ref, revision, implementation, data: read.value.data as T });
}

/** Lets packages carry entries of these domains. */
export function entryKind(domains: readonly Domain<unknown>[]): AssetKind {
  const Addressed = v.object({ domain: v.picklist(domains.map(({ name }) => name)) });
  return {
    schema: ENTRY,
    check(document, what) {
      const addressed = checkDocument(Addressed, document, what, BOUNDARY);
      const domain = addressed.ok && domains.find(({ name }) => name === addressed.value.domain);
      return domain ? readEntry(domain, document, what) : addressed;
    },
  };
}
