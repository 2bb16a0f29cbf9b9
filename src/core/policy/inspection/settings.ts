import { IMPACTS } from "../../contracts/impact.ts";
import { FIXED_LIMITS } from "../../decisions/bounds.ts";
import { PURPOSES } from "../../decisions/governor.ts";
import { canonical, digestOf } from "../../decisions/identity.ts";
import type { System } from "../../ports/system.ts";
import { SETTINGS, type SettingName, type Settings } from "../../settings/settings.ts";
import { covers, ENVELOPE, LOCAL } from "../declarations/envelope.ts";
import { governing, type InForce, limitsUnder } from "../in-force.ts";
import type { DeclarationEntry, DefaultsEntry, FixedLimitEntry, SettingEntry, SettingLayer } from "./entries.ts";
import { sourceOf } from "./holdings.ts";
import { written } from "./words.ts";

export const [DEFAULT, BOUND] = ["distribution-default", "operator-envelope"] as const;

const NAMES = Object.keys(SETTINGS) as SettingName[];

/** Free text can hold a key or a prompt, so a setting that takes any is withheld unless it is named here. */
const HARMLESS_TEXT: SettingName[] = [
  ...(["maxCostUsd", "capabilities", "effectPolicy", "impacts", "include", "exclude", "secretGlobs"] as const),
  ...(["webHosts", "sandboxHosts", "envAllow", "host", "allowHosts", "allowOrigin"] as const),
];

const isWithheld = (name: SettingName): boolean =>
  !["number", "boolean", "picklist"].includes(SETTINGS[name].wrapped.type) && !HARMLESS_TEXT.includes(name);

const defaultOf = (name: SettingName): unknown => SETTINGS[name].default ?? null;

export const valueWords = (value: unknown): string =>
  value === undefined ? "withheld" : value === -1 ? "-1 (no limit)" : written(value);

export function defaultsEntry(system: System): DefaultsEntry {
  const settings = Object.fromEntries(NAMES.map((name) => [name, defaultOf(name)]));
  const fixed = Object.fromEntries(Object.entries(FIXED_LIMITS).map(([name, { value }]) => [name, value]));
  const digest = digestOf({ settings, fixed }, system);
  const summary = "the engine's own values, which no operator chose";
  return { kind: "defaults", ref: DEFAULT, name: DEFAULT, summary, digest };
}

export function fixedLimitEntry(name: keyof typeof FIXED_LIMITS): FixedLimitEntry {
  const summary = `${FIXED_LIMITS[name].value}, which nobody can change`;
  return { kind: "fixed-limit", ref: `limit:${name}`, name, summary, source: DEFAULT, ...FIXED_LIMITS[name] };
}

/** `asked` are the layers above the default, and `winner` is the one whose value holds. */
export function settingEntry(name: SettingName, asked: SettingLayer[] = [], winner?: SettingLayer): SettingEntry {
  const [declared, withheld] = [SETTINGS[name], isWithheld(name)];
  const shown = (layer: SettingLayer): SettingLayer => (withheld ? { ...layer, value: undefined } : layer);
  const base = shown({ source: DEFAULT, value: defaultOf(name), applies: true });
  const [layers, { source, by, value }] = [[base, ...asked.map(shown)], shown(winner ?? base)];
  const requested = layers.find((layer) => layer.source === LOCAL)?.value;

  const steps = [
    `default ${valueWords(base.value)}`,
    ...(requested === undefined || source === LOCAL ? [] : [`requested ${valueWords(requested)}`]),
    `effective ${valueWords(value)}`,
  ];
  const elsewhere = layers
    .filter((layer) => layer.scope && layer.by?.ref !== by?.ref)
    .map((layer) => `; ${layer.by?.name} asks ${valueWords(layer.value)} for ${layer.scope}`);
  const change = withheld || asked.length === 0 ? valueWords(value) : steps.join(" -> ");
  return {
    ...{ kind: "setting", ref: `setting:${name}`, name, value, source, by, default: base.value, requested },
    summary: `${change}, from ${source}${by ? ` (${by.name})` : ""}${elsewhere.join("")}`,
    ...{ about: declared.about, class: declared.class, merge: declared.merge, withheld, layers },
    range: "range" in declared ? declared.range : undefined,
  };
}

/** An envelope in force. `cited` is what the fold calls it. */
interface Bounding extends Pick<SettingLayer, "by" | "scope" | "applies"> {
  cited: string;
  limits: Readonly<Record<string, unknown>>;
}

function boundings(force: InForce, { impact }: Settings, entries: readonly DeclarationEntry[]): Bounding[] {
  const by = (ref: string): Bounding["by"] => {
    const entry = entries.find((one) => one.kind === "envelope" && (one.generation ?? one.ref) === ref);
    return entry && sourceOf(entry);
  };
  const own = force.declarations.flatMap(({ ref, document }) => {
    if (document.schema !== ENVELOPE) return [];
    const [{ operations }, classes] = [document.scope, document["experiment/classes"]];
    const scope = [
      ...(PURPOSES.every((one) => operations.includes(one)) ? [] : [`${operations.join(", ")} work`]),
      ...(IMPACTS.every((one) => classes.includes(one)) ? [] : [`${classes.join(", ")} workspaces`]),
    ].join(" in ");
    const applies = covers(document, "loop", impact);
    return { cited: ref, by: by(ref), limits: document.profile.limits, scope: scope || undefined, applies };
  });
  const requested = force.activations.map((live) => {
    const { ref, name } = live.generation;
    const classes = IMPACTS.filter((one) => governing(force, one).activations.includes(live));
    const scope = classes.length < IMPACTS.length ? `${classes.join(", ")} workspaces` : undefined;
    const limits = live.manifest.requests.envelope ?? {};
    return { cited: `package:${name}`, by: by(ref), limits, scope, applies: classes.includes(impact) };
  });
  return [...own, ...requested];
}

/** Each value is the one that the engine's own fold gives a conversation's loop. */
export function differencesOf(force: InForce, local: Settings, entries: readonly DeclarationEntry[]): SettingEntry[] {
  const { settings, sources } = limitsUnder(force, { settings: local, purpose: "loop" });
  const envelopes = boundings(force, local, entries);
  return NAMES.flatMap((name) => {
    const isSet = canonical([local[name] ?? null]) !== canonical([defaultOf(name)]);
    const own: SettingLayer[] = isSet ? [{ source: LOCAL, value: local[name], applies: true }] : [];
    const binding = envelopes.filter(({ limits }) => limits[name] !== undefined);
    const bound = binding.map(({ cited: _, limits, ...rest }) => ({ source: BOUND, value: limits[name], ...rest }));
    const winner = binding.findIndex(
      ({ cited, limits, applies }) => applies && cited === sources[name] && limits[name] === settings[name],
    );
    return own.length + bound.length > 0 ? settingEntry(name, [...own, ...bound], bound[winner] ?? own[0]) : [];
  }).sort((a, b) => Number(isBound(b)) - Number(isBound(a)) || Number(a.withheld) - Number(b.withheld));
}

export const isBound = ({ layers }: SettingEntry): boolean => layers.some(({ source }) => source === BOUND);
