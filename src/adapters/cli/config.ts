import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type CapabilityPolicy, intersection, READ_ONLY } from "../../core/authority/policy.ts";
import { isRecord } from "../../core/contracts/json.ts";
import { FencelineError, messageOf, type Problem, problem, refusal } from "../../core/contracts/result.ts";
import { isSetting, readSettings, settingFromText, unknownSetting } from "../../core/settings/read.ts";
import { SETTINGS, type Settings } from "../../core/settings/settings.ts";
import { configFolder, homeOf } from "../host/places.ts";
import { codeOf, reasonOf } from "../system/errors.ts";
import type { Environment } from "../system/programs.ts";
import { type FlagName, type Flags, flagOf, misuse } from "./flags.ts";

const PREFIX = "FENCELINE_";
const NOT_SETTINGS = ["FENCELINE_DB", "FENCELINE_DB_TOKEN", "FENCELINE_API_KEY"];

type Layer = Record<string, unknown>;

export const variableOf = (setting: string): string => PREFIX + setting.replace(/[A-Z]/g, "_$&").toUpperCase();

const invalid = (detail: string, recovery?: string): FencelineError => refusal(400, "bad-setting", detail, recovery);

const refusedAt = (place: string, { detail, recovery }: Problem): FencelineError =>
  (place.startsWith("--") ? misuse : invalid)(`${place}: ${detail}`, recovery);

/** Undefined if there is no such file. */
export function readTextFile(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(codeOf(error))) return undefined;
    throw new FencelineError(problem(400, "unreadable-file", `${path} cannot be read: ${reasonOf(error)}.`));
  }
}

export function readJsonFile(path: string): unknown {
  const text = readTextFile(path);
  try {
    return text?.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    // The parser's own message quotes the text, which may hold a key.
    const offset = /position (\d+)/.exec(messageOf(error))?.[1];
    const near = offset ? ` near line ${text?.slice(0, Number(offset)).split("\n").length}` : "";
    const recovery = "Save it as UTF-8, with no comments or trailing commas.";
    throw new FencelineError(problem(400, "unreadable-file", `${path} is not valid JSON${near}.`, { recovery }));
  }
}

function checked(place: string, layer: Layer): Layer {
  const read = readSettings(layer);
  if (!read.ok) throw refusedAt(place, read.problem);
  return layer;
}

function fromText(place: string, name: string, text: string): Layer {
  if (!isSetting(name)) throw refusedAt(place, unknownSetting(name).problem);
  return checked(place, { [name]: settingFromText(name, text) });
}

function variableLayers(env: Environment): Layer[] {
  return Object.entries(env).flatMap(([variable, text]) => {
    if (!variable.startsWith(PREFIX) || NOT_SETTINGS.includes(variable) || !text) return [];
    const name = Object.keys(SETTINGS).find((setting) => variableOf(setting) === variable);
    if (!name)
      throw invalid(`The variable ${variable} names no setting.`, "Unset it, or pick a name from docs/settings.md.");
    return [fromText(variable, name, text)];
  });
}

function flagLayers(flags: Flags): Layer[] {
  const assigned = (flags.set ?? []).map((assignment) => {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (name === undefined || text === undefined)
      throw misuse(`--set ${assignment} has no value.`, "Write --set name=value.");
    return fromText("--set", name, text);
  });
  const named = Object.entries(flags).flatMap(([flag, value]) => {
    const { setting } = flagOf(flag as FlagName);
    if (!setting) return [];
    return [
      Array.isArray(value) ? checked(`--${flag}`, { [setting]: value }) : fromText(`--${flag}`, setting, String(value)),
    ];
  });
  return [...assigned, ...named];
}

export const configFile = (env: Environment): string => join(configFolder(env), "config.json");

/** Flags win over variables, and those over the user's file. Nothing is read from the checkout. */
export function configure(flags: Flags, env: Environment): { settings: Partial<Settings>; db?: string } {
  const path = configFile(env);
  const file = readJsonFile(path) ?? {};
  if (!isRecord(file)) throw invalid(`${path} must hold one JSON object.`, 'Write {"name": value, …}.');
  const { db, ...fromFile } = file;
  if (db !== undefined && typeof db !== "string") throw invalid(`${path}: db must be a path or a URL.`);

  // A relative path would put a journal in whichever checkout the command is run in.
  if (db !== undefined && !/^(~\/|(file:)?(\/|:memory:$)|[a-z]+:\/\/)/i.test(db))
    throw invalid(`${path}: db is a relative path.`, "Start it with / or ~/.");

  const policy = readTextFile(join(configFolder(env), "AGENTS.md"))?.trim();
  const layers = [{ policy }, checked(path, fromFile), ...variableLayers(env), ...flagLayers(flags)];
  // An exclusion or a denial is a promise, so a later layer adds to it and cannot take it back.
  const exclude = layers.flatMap((layer) => (Array.isArray(layer.exclude) ? layer.exclude : []));
  const policies = layers.flatMap((layer) => (layer.capabilities as CapabilityPolicy | undefined) ?? []);
  const capabilities = intersection(flags["read-only"] ? [...policies, READ_ONLY] : policies);
  return {
    settings: Object.assign({}, ...layers, { exclude, capabilities }),
    db: (flags.db ?? (env.FENCELINE_DB || db))?.replace(/^~(?=\/)/, () => homeOf(env)),
  };
}
