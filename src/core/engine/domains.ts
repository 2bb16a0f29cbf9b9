import type { Domain } from "../registries/entry.ts";
import { FAN_IN } from "../registries/fan-in.ts";
import { OVERLAYS, ROLES } from "../rooms/roles.ts";

/** The registries that a policy package may add entries to. */
export const DOMAINS: readonly Domain<unknown>[] = [FAN_IN, ROLES, OVERLAYS];
