import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import { type Failure, fail, ok, type Result } from "../contracts/result.ts";
import { SETTINGS, type SettingName, Settings } from "./settings.ts";

export const isSetting = (name: string): name is SettingName => Object.hasOwn(SETTINGS, name);

export function unknownSetting(name: string): Failure {
  const letters = (text: string): string => text.toLowerCase().replace(/[^a-z]|s$/g, "");
  const near = Object.keys(SETTINGS).find((known) => letters(known).startsWith(letters(name) || "?"));
  const recovery = near ? `Did you mean ${near}?` : "Remove it, or pick one from docs/settings.md.";
  return fail(400, "unknown-setting", `There is no setting named ${JSON.stringify(name)}.`, { recovery });
}

/** Checks settings and fills in the defaults. Later layers win, and an undefined value is no value. */
export function readSettings(...layers: readonly (object | undefined)[]): Result<Settings> {
  const given = layers.flatMap((layer) => Object.entries(layer ?? {})).filter(([, value]) => value !== undefined);
  const stranger = given.find(([name]) => !isSetting(name));
  if (stranger) return unknownSetting(stranger[0]);

  const parsed = v.safeParse(Settings, Object.fromEntries(given), { abortEarly: true });
  if (parsed.success) return ok(parsed.output);
  // The value is not echoed: an endpoint may hold a key.
  const [issue] = parsed.issues;
  const recovery = issue.message.startsWith("Invalid") ? `${issue.message}.` : `It must be ${issue.message}.`;
  return fail(400, "invalid-setting", `The setting ${v.getDotPath(issue)} is not valid.`, { recovery });
}

/** A setting's value from a flag or a variable: JSON, plain text, or a list with commas outside braces. */
export function settingFromText(name: SettingName, text: string): unknown {
  const readings = [parseJson(text), text, text.split(/,(?![^{]*\})/).map((item) => item.trim())];
  return readings.find((value) => value !== undefined && v.is(SETTINGS[name], value)) ?? readings[0] ?? text;
}
