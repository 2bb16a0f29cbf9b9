import * as v from "valibot";
import { fold } from "./limits.ts";
import { SETTINGS, type Settings } from "./settings.ts";

const unfilled = <const S extends v.GenericSchema>({ wrapped }: { wrapped: S }) => v.optional(wrapped);

/** What a workspace may set for itself. All but `filesItems` can only tighten what the engine allows. */
export const WorkspaceSettings = v.strictObject({
  capabilities: unfilled(SETTINGS.capabilities),
  maxCommands: unfilled(SETTINGS.maxCommands),
  maxCostUsd: unfilled(SETTINGS.maxCostUsd),
  impact: unfilled(SETTINGS.impact),
  git: unfilled(SETTINGS.git),
  exclude: unfilled(SETTINGS.exclude),
  fileCreateScope: unfilled(SETTINGS.fileCreateScope),
  membersModelScope: unfilled(SETTINGS.membersModelScope),
  filesItems: unfilled(SETTINGS.filesItems),
});
export type WorkspaceSettings = v.InferOutput<typeof WorkspaceSettings>;
/** The settings that a workspace can have of its own. */
export type WorkspaceSettingsInput = v.InferInput<typeof WorkspaceSettings>;

export const tightened = (settings: Settings, own: WorkspaceSettings): Settings =>
  fold(settings, [{ source: "workspace", values: own }]).settings;
