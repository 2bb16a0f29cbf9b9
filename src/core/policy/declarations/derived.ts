import * as v from "valibot";
import type { CapabilityPolicy } from "../../authority/policy.ts";
import { ok, type Result } from "../../contracts/result.ts";
import { fixed } from "../../decisions/bounds.ts";
import { header, Instant } from "../../decisions/documents.ts";
import type { Scene } from "../../decisions/governor.ts";
import { Identifier } from "../../decisions/identity.ts";
import { type RefusalCode, refuse } from "../../decisions/refusals.ts";
import { CapabilityId, selectorsOf } from "./capabilities.ts";
import type { ActiveGuard } from "./guards.ts";
import { expiryOf, revisionOf } from "./revision.ts";

export const DERIVED = "capability-derived.v1";

/** Whatever the engine's own five layers grant. */
export const BASE_GRANT = "grant:service";

const Component = v.strictObject({
  "capability/id": v.pipe(
    CapabilityId,
    v.check((id) => selectorsOf([id]).length > 0, "identifier: a capability of operations"),
  ),
  /** Or `guard:<name>`, for a capability that lasts only while that guard lists it. */
  "grant/ref": v.optional(
    v.pipe(v.string(), v.regex(/^(grant:service|guard:\S+)$/, "identifier: guard:<name>")),
    BASE_GRANT,
  ),
});

/** A named set of capabilities that a run can be held to. */
export const DerivedTerms = v.strictObject({
  "capability/id": v.pipe(v.string(), v.regex(/^~[a-z0-9][\w./@:-]{0,127}$/, "identifier: ~ and a name")),
  components: v.pipe(v.array(Component), v.maxLength(fixed("guardCapabilities"))),
  restrictions: v.optional(
    v.strictObject({
      "room/ids": v.optional(v.array(v.string())),
      "output/schema-refs": v.optional(v.array(v.string())),
      "expires-at": v.optional(Instant),
    }),
    {},
  ),
});
export type DerivedTerms = v.InferOutput<typeof DerivedTerms>;

export const Derived = v.strictObject({
  ...header(DERIVED),
  "declaration/id": Identifier("capability-derived"),
  ...DerivedTerms.entries,
  ...revisionOf("capability-derived"),
});

export const refuseGrant = (source: string, code: RefusalCode, detail: string, axis?: string): Result<never> =>
  refuse(code, `The capability set ${source} ${detail}.`, { boundary: "capability-use", source, axis });

/** One more layer over those that a loop has anyway, so it can hold nothing that they do not. */
export function derivedLayer(
  { "capability/id": id, components, restrictions }: DerivedTerms,
  { room = "", schema }: Pick<Scene, "room" | "schema">,
  guards: readonly ActiveGuard[],
  now: number,
): Result<CapabilityPolicy> {
  if (expiryOf(restrictions) <= now) return refuseGrant(id, "policy/expired", "has expired");
  const lapsed = components.find(
    ({ "capability/id": capability, "grant/ref": grant }) =>
      grant !== BASE_GRANT &&
      !guards.some(({ source, terms }) => source === grant && terms["grant-set"]?.includes(capability)),
  );
  if (lapsed) return refuseGrant(id, "policy/revoked", `rests on ${lapsed["grant/ref"]}, which no longer grants it`);
  if (restrictions["room/ids"]?.includes(room) === false)
    return refuseGrant(id, "guard/denied", "is only for certain rooms", "room/ids");
  if (restrictions["output/schema-refs"]?.includes(schema ?? "") === false)
    return refuseGrant(id, "guard/denied", "is only for certain output schemas", "output/schema-refs");
  return ok({ only: selectorsOf(components.map((component) => component["capability/id"])) });
}
