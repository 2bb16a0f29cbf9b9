import { FIXED_LIMITS } from "../decisions/bounds.ts";
import { digestOf } from "../decisions/identity.ts";
import type { System } from "../ports/system.ts";
import { AXES, sizeOf } from "../settings/limits.ts";
import { SETTINGS, type SettingName, type Settings } from "../settings/settings.ts";

const MINUTE = 60_000;

/** What holds between nodes before anything that a peer says is believed. */
export const EXCHANGE_LIMITS = {
  /** One request or answer. */
  messageBytes: 4 * 1024 * 1024,
  /** How far the time on a message may be from the receiver's. */
  skewMs: 5 * MINUTE,
  /** The longest that a publication is valid. */
  validityMs: 60 * MINUTE,
  entries: 2_048,
};

/**
 * The boundary profile of the distribution. It is written out, so a build with another fixed limit, or another default
 * for a boundary-safety setting, no longer matches it.
 */
export const STOCK_BOUNDARY = "sha256:7fff85328187bed369e6ad8b6e79dc6b7b3d0ff542d34b80fdae0bc65d1d0c48";

const NAMES = Object.keys(SETTINGS) as SettingName[];

/** The settings that also bind work between nodes. */
export const FEDERATED = AXES.filter((name) => SETTINGS[name].class === "federated");

/** A setting that is stricter than its default leaves the baseline as it is, and is nobody else's business. */
export function boundaryDigest(settings: Settings, system: Pick<System, "digest">): string {
  const looser = (name: SettingName): unknown =>
    sizeOf(name, settings[name]) > sizeOf(name, SETTINGS[name].default) ? settings[name] : SETTINGS[name].default;
  const guards = NAMES.filter((name) => SETTINGS[name].class === "boundary-safety");
  return digestOf(
    {
      fixed: Object.fromEntries(Object.entries(FIXED_LIMITS).map(([name, { value }]) => [name, value])),
      exchange: EXCHANGE_LIMITS,
      settings: Object.fromEntries(guards.map((name) => [name, looser(name)])),
    },
    system,
  );
}

/** Of the class that this build gives each limit. */
export function classificationDigest(system: Pick<System, "digest">): string {
  const classes = [...Object.entries(FIXED_LIMITS), ...Object.entries(SETTINGS)]
    .filter(([, limit]) => limit.class !== "operational")
    .map(([name, limit]) => [name, limit.class]);
  return digestOf(Object.fromEntries(classes), system);
}
