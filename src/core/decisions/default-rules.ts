import { done, ok } from "../contracts/result.ts";
import type { Settings } from "../settings/settings.ts";
import type { Rules } from "./governor.ts";

/** The rules where no operator has made any. */
export const defaultRules = (settings: Settings): Rules => ({
  settings,
  sources: {},
  layers: {},
  floor: { impact: settings.impact },
  asks: () => false,
  decide: async () => ok(undefined),
  admitModel: () => done,
  admitEffect: () => done,
  attend: async ({ expiresAt }) => ok({ expiresAt }),
});
