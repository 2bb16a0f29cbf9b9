import * as v from "valibot";
import { done, type Result } from "../contracts/result.ts";
import { Instant, instant } from "../decisions/documents.ts";
import { Digest, digestOf } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { Key, type Signer } from "../policy/signed.ts";
import type { System } from "../ports/system.ts";
import { sizeOf } from "../settings/limits.ts";
import { SETTINGS, type Settings } from "../settings/settings.ts";
import { boundaryDigest, classificationDigest, EXCHANGE_LIMITS, FEDERATED, STOCK_BOUNDARY } from "./baseline.ts";
import { bearsSignature, Signature, signed } from "./signatures.ts";

const kind = <const S extends string, const V extends number>(schema: S, version: V) => ({
  schema: v.literal(schema),
  "schema/v": v.literal(version),
});

const POSTURE = { schema: "node-extension-posture.v1", "schema/v": 1 } as const;
const DECLARATION = { schema: "federated-envelope-declaration.v2", "schema/v": 2 } as const;
const PUBLICATION = { schema: "node-extension-federation-publication.v1", "schema/v": 1 } as const;

/** A peer's names go into refusals and views, so they are short and plain. */
export const Ref = v.pipe(v.string(), v.regex(/^[!-~]{1,256}$/, "up to 256 printable characters with no spaces"));

/** All that two nodes compare of a registry entry. */
export const EntryBinding = v.strictObject({
  domain: Ref,
  "entry/ref": Ref,
  revision: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  "implementation/ref": Ref,
  digest: Digest,
});
export type EntryBinding = v.InferOutput<typeof EntryBinding>;

export const EntryBindings = v.pipe(v.array(EntryBinding), v.maxLength(EXCHANGE_LIMITS.entries));

/** A limit that is left out is not bound. */
export type DeclaredLimits = Partial<Record<(typeof FEDERATED)[number], number | string>>;

export const DeclaredLimits = v.strictObject(
  Object.fromEntries(FEDERATED.map((name) => [name, v.optional(SETTINGS[name].wrapped)])),
) as v.GenericSchema<unknown, DeclaredLimits>;

const Posture = v.strictObject({
  ...kind(POSTURE.schema, POSTURE["schema/v"]),
  "node/key": Key,
  "implementation/profile": Ref,
  "build/digest": Digest,
  "limit-classification/digest": Digest,
  "boundary-profile/digest": Digest,
  "baseline/modified": v.boolean(),
  "attestation/strength": v.picklist(["self-declared", "reproducible-build", "measured-boot", "third-party"]),
  "issued-at": Instant,
  "expires-at": Instant,
  signature: Signature,
});

const Declaration = v.strictObject({
  ...kind(DECLARATION.schema, DECLARATION["schema/v"]),
  "posture/digest": Digest,
  limits: DeclaredLimits,
  "semantic-entries": EntryBindings,
  signature: Signature,
});

/** What a node says of itself, under its own key. The declaration lasts as long as the posture that it names. */
export const Publication = v.strictObject({
  ...kind(PUBLICATION.schema, PUBLICATION["schema/v"]),
  posture: Posture,
  declaration: Declaration,
});
export type Publication = v.InferOutput<typeof Publication>;

/** What a publication is made from. */
export interface Projection {
  /** As they hold for a room's turn. */
  settings: Settings;
  entries: EntryBinding[];
  build: { implementation: string; digest: string };
}

/** Each limit at the lowest that any of these gives it. */
export function intersected(...all: readonly DeclaredLimits[]): DeclaredLimits {
  const least = FEDERATED.map((name) => {
    const values = all.map((limits) => limits[name]).filter((value) => sizeOf(name, value) < Infinity);
    return [name, values.sort((a, b) => Number(a) - Number(b))[0]];
  });
  return Object.fromEntries(least.filter(([, value]) => value !== undefined));
}

export async function publish(
  { settings, entries, build }: Projection,
  signer: Signer,
  system: System,
): Promise<Publication> {
  const [boundary, now] = [boundaryDigest(settings, system), system.now()];
  const claims = {
    "node/key": signer.key,
    "implementation/profile": build.implementation,
    "build/digest": build.digest,
    "limit-classification/digest": classificationDigest(system),
    "boundary-profile/digest": boundary,
    "baseline/modified": boundary !== STOCK_BOUNDARY,
    "attestation/strength": "self-declared",
    "issued-at": instant(now),
    "expires-at": instant(now + EXCHANGE_LIMITS.validityMs),
  } as const;
  const posture = await signed({ ...POSTURE, ...claims }, signer);
  const terms = {
    "posture/digest": digestOf(posture, system),
    limits: intersected(settings),
    "semantic-entries": entries,
  };
  return { ...PUBLICATION, posture, declaration: await signed({ ...DECLARATION, ...terms }, signer) };
}

/** Whether both halves are that key's, belong together, and hold now. */
export async function verifyPublication(
  { posture, declaration }: Publication,
  key: string,
  system: System,
): Promise<Result<void>> {
  const deciding = { boundary: "peer-posture", source: key };
  const isWhole = posture["node/key"] === key && declaration["posture/digest"] === digestOf(posture, system);
  if (!isWhole || !(await bearsSignature(posture, key, system)) || !(await bearsSignature(declaration, key, system)))
    return refuse("federation/signature-invalid", `The publication is not one that ${key} signed.`, deciding);

  const [from, until, now] = [Date.parse(posture["issued-at"]), Date.parse(posture["expires-at"]), system.now()];
  if (from - EXCHANGE_LIMITS.skewMs <= now && now < Math.min(until, from + EXCHANGE_LIMITS.validityMs)) return done;
  return refuse("federation/expired", `The publication of ${posture["issued-at"]} does not hold now.`, {
    ...deciding,
    recovery: "Check the clocks of both nodes.",
  });
}
