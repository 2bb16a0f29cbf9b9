import * as v from "valibot";
import { limitOf, SETTINGS, type Settings } from "./settings.ts";

const unfilled = <const S extends v.GenericSchema>({ wrapped }: { wrapped: S }) => v.optional(wrapped);

/** What a workspace may set for itself. All but `filesItems` can only tighten what the engine allows. */
export const WorkspaceSettings = v.strictObject({
  capabilities: unfilled(SETTINGS.capabilities),
  maxCommands: unfilled(SETTINGS.maxCommands),
  maxCostUsd: unfilled(SETTINGS.maxCostUsd),
  git: unfilled(SETTINGS.git),
  exclude: unfilled(SETTINGS.exclude),
  fileCreateScope: unfilled(SETTINGS.fileCreateScope),
  membersModelScope: unfilled(SETTINGS.membersModelScope),
  filesItems: unfilled(SETTINGS.filesItems),
});
export type WorkspaceSettings = v.InferOutput<typeof WorkspaceSettings>;
export type WorkspaceSettingsInput = v.InferInput<typeof WorkspaceSettings>;

const SCOPES = ["none", "root", "namespace"];

/** `a`, unless `b` is given and less. */
export const lesser = <T>(a: T, b: T | undefined, size: (value: T) => number): T =>
  b !== undefined && size(b) < size(a) ? b : a;

export const dollars = (limit: string | undefined): number => Number(limit ?? Infinity);

/** The capabilities are not merged here: they stay a layer of their own, so that a refusal can name it. */
export const tightened = (settings: Settings, own: WorkspaceSettings): Settings => ({
  ...settings,
  maxCommands: lesser(settings.maxCommands, own.maxCommands, limitOf),
  maxCostUsd: lesser(settings.maxCostUsd, own.maxCostUsd, dollars),
  git: lesser(settings.git, own.git, Number),
  // An exception of its own would lift the engine's exclusion.
  exclude: [...settings.exclude, ...(own.exclude ?? []).filter((glob) => !glob.startsWith("!"))],
  fileCreateScope: lesser(settings.fileCreateScope, own.fileCreateScope, (scope) => SCOPES.indexOf(scope)),
  membersModelScope: lesser(settings.membersModelScope, own.membersModelScope, (scope) => SCOPES.indexOf(scope)),
  filesItems: own.filesItems ?? settings.filesItems,
});
