import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../system/programs.ts";

/** A relative XDG path is not valid, and would point into whatever checkout the command is run in. */
const base = (env: Environment, variable: string, fallback: string): string => {
  const given = env[variable];
  return join(given && isAbsolute(given) ? given : join(env.HOME || homedir(), fallback), "fenceline");
};

export const configFolder = (env: Environment): string => base(env, "XDG_CONFIG_HOME", ".config");

export const defaultDatabase = (env: Environment): string =>
  join(base(env, "XDG_DATA_HOME", ".local/share"), "fenceline.db");

export const cacheFolder = (env: Environment): string => base(env, "XDG_CACHE_HOME", ".cache");
