import { SETTINGS, type SettingName, type Settings } from "./settings.ts";

/** The settings that an operator's envelope can bind. */
export type Axis = { [N in SettingName]: (typeof SETTINGS)[N] extends { range: object } ? N : never }[SettingName];

export const AXES = Object.keys(SETTINGS).filter((name) => "range" in SETTINGS[name as SettingName]) as Axis[];

/** A value as a number that is greater the more it allows, or for `max`, the more care it asks. */
export function sizeOf(name: SettingName, value: unknown): number {
  const { wrapped } = SETTINGS[name];
  if ("options" in wrapped && wrapped.type === "picklist")
    return (wrapped.options as readonly unknown[]).indexOf(value);
  return value === undefined || Number(value) < 0 ? Infinity : Number(value);
}

/** Values that someone has asked for, under the name by which a refusal will cite them. */
export interface Layer {
  source: string;
  values: Partial<Record<SettingName, unknown>>;
}

export interface Folded {
  settings: Settings;
  /** For each setting that a layer has changed, the last that did. */
  sources: Partial<Record<SettingName, string>>;
}

function merge(name: SettingName, kept: unknown, asked: unknown): unknown {
  switch (SETTINGS[name].merge) {
    case "min":
      return sizeOf(name, asked) < sizeOf(name, kept) ? asked : kept;
    case "max":
      return sizeOf(name, asked) > sizeOf(name, kept) ? asked : kept;
    case "union":
      // An exception of its own would lift an earlier exclusion.
      return [...(kept as string[]), ...(asked as string[]).filter((glob) => !glob.startsWith("!"))];
    case "intersect":
      // Capabilities stay a layer of their own, so that a refusal can name it.
      return kept;
    case "replace":
      return asked;
  }
}

/** The one fold: each setting by the direction that it declares. An equal value keeps the earlier source. */
export function fold(base: Settings, layers: readonly Layer[]): Folded {
  const [settings, sources]: [Record<string, unknown>, Folded["sources"]] = [{ ...base }, {}];
  for (const { source, values } of layers) {
    for (const [name, asked] of Object.entries(values) as [SettingName, unknown][]) {
      const merged = asked === undefined ? settings[name] : merge(name, settings[name], asked);
      if (merged !== settings[name]) [settings[name], sources[name]] = [merged, source];
    }
  }
  return { settings: settings as Settings, sources };
}
