import * as v from "valibot";
import { IMPACTS, type Impact } from "../../contracts/impact.ts";
import { done, type Result } from "../../contracts/result.ts";
import { header } from "../../decisions/documents.ts";
import { PURPOSES, type Purpose } from "../../decisions/governor.ts";
import { Digest, Identifier } from "../../decisions/identity.ts";
import { refuse } from "../../decisions/refusals.ts";
import { AXES, type Axis, type Folded, fold, type Layer } from "../../settings/limits.ts";
import { SETTINGS, type Settings, type SettingsInput } from "../../settings/settings.ts";
import { revisionOf } from "./revision.ts";

export const [ENVELOPE, PROFILE] = ["operator-resource-envelope.v1", "agent-resource-profile.v1"] as const;
export const PROFILE_PREFIX = "profile/agent/";

export type EnvelopeLimits = Pick<SettingsInput, Axis>;

/** An axis that is left out is not bound. */
export const EnvelopeLimits = v.strictObject(
  Object.fromEntries(AXES.map((name) => [name, v.optional(SETTINGS[name].wrapped)])),
) as v.GenericSchema<unknown, EnvelopeLimits>;

const someOf = <const T extends readonly string[]>(options: T) =>
  v.optional(v.pipe(v.array(v.picklist(options)), v.nonEmpty("a list that is not empty")), () => [...options]);

export const Envelope = v.strictObject({
  ...header(ENVELOPE),
  "envelope/id": Identifier("operator-envelope"),
  scope: v.strictObject({ component: v.literal("agent"), operations: someOf(PURPOSES) }),
  "experiment/classes": someOf(IMPACTS),
  "profile/schema": v.literal(PROFILE),
  "profile/digest": Digest,
  profile: v.strictObject({
    ...header(PROFILE),
    "profile/ref": v.pipe(
      v.string(),
      v.regex(
        /^profile\/agent\/(?!distribution-default$)[a-z0-9][a-z0-9._-]{0,63}$/,
        "identifier: profile/agent/<name>",
      ),
    ),
    limits: EnvelopeLimits,
  }),
  ...revisionOf("operator-envelope"),
});
export type Envelope = v.InferOutput<typeof Envelope>;

export function checkRanges(limits: EnvelopeLimits): Result<void> {
  for (const name of AXES) {
    const [least, most] = SETTINGS[name].range;
    const value = Number(limits[name] ?? least);
    if (value < least || value > most)
      return refuse("limit/out-of-range", `${name} must be from ${least} to ${most}.`, {
        boundary: "envelope",
        axis: name,
      });
  }
  return done;
}

export const covers = (envelope: Envelope, purpose: Purpose, impact: Impact): boolean =>
  envelope.scope.operations.includes(purpose) && envelope["experiment/classes"].includes(impact);

export const LOCAL = "operator-local-config";

/** An envelope takes the place of an axis's default. A local value that differs from the default can only tighten it. */
export function bind(local: Settings, envelopes: readonly Layer[]): Folded {
  const bound = AXES.filter((name) => envelopes.some(({ values }) => values[name] !== undefined));
  if (bound.length === 0) return { settings: local, sources: {} };
  const own = bound.filter((name) => local[name] !== SETTINGS[name].default).map((name) => [name, local[name]]);
  const open = { ...local, ...Object.fromEntries(bound.map((name) => [name, undefined])) };
  const { settings, sources } = fold(open, [...envelopes, { source: LOCAL, values: Object.fromEntries(own) }]);
  return { settings, sources: Object.fromEntries(Object.entries(sources).filter(([, source]) => source !== LOCAL)) };
}
