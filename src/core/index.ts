import { unwrap } from "./contracts/result.ts";
import { Engine } from "./engine/engine.ts";
import type { ModelChoice } from "./models/routes.ts";
import type { Ports } from "./ports/host.ts";
import { readSettings } from "./settings/read.ts";
import type { SettingsInput } from "./settings/settings.ts";

export * from "./api.ts";
export { fail, ok } from "./contracts/result.ts";
export type { Branching } from "./ports/branching.ts";
export type { Connector } from "./ports/connector.ts";
export type { Executor } from "./ports/executor.ts";
export type { Family } from "./ports/family.ts";
export type { Formats } from "./ports/formats.ts";
export type { Git } from "./ports/git.ts";
export type { Disk, Kit, Ports } from "./ports/host.ts";
export type { Models } from "./ports/models.ts";
export type { Sandbox } from "./ports/sandbox.ts";
export type { Search } from "./ports/search.ts";
export type { System } from "./ports/system.ts";

/** An engine on ports of your own. */
export function createEngine({
  ports,
  model,
  settings,
}: {
  ports: Ports;
  model?: ModelChoice;
  settings?: SettingsInput;
}): Engine {
  return new Engine(ports, unwrap(readSettings(settings)), model);
}
export { SETTINGS } from "./settings/settings.ts";

/** The hooks, anchors, refusal codes and fixed limits of operator policy, as data. Loaded only when asked for. */
export const policyReference = (): Promise<typeof import("./policy/reference.ts")> => import("./policy/reference.ts");
