import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import { databasePath, IN_MEMORY } from "../storage/database-file.ts";
import { attempt } from "../system/errors.ts";
import type { Environment } from "../system/programs.ts";

export const homeOf = (env: Environment): string => env.HOME || homedir();

/** A relative XDG path is not valid, and would point into whatever checkout the command is run in. */
const base = (env: Environment, variable: string, fallback: string): string => {
  const given = env[variable];
  return join(given && isAbsolute(given) ? given : join(homeOf(env), fallback), "fenceline");
};

export const configFolder = (env: Environment): string => base(env, "XDG_CONFIG_HOME", ".config");

export const defaultDatabase = (env: Environment): string =>
  join(base(env, "XDG_DATA_HOME", ".local/share"), "fenceline.db");

export const nodeKeyFile = (env: Environment): string => join(base(env, "XDG_DATA_HOME", ".local/share"), "node.key");

export const cacheFolder = (env: Environment): string => base(env, "XDG_CACHE_HOME", ".cache");

/** The engine's own settings, index and journal, which hold keys and other projects' text. */
export function ownPaths(env: Environment, storage: unknown): string[] {
  const folders = [configFolder(env), cacheFolder(env), base(env, "XDG_DATA_HOME", ".local/share")];
  const database = typeof storage === "string" ? databasePath(storage) : undefined;
  if (!database?.ok || database.value === IN_MEMORY) return folders;
  return [...folders, ...["", "-wal", "-shm", "-journal"].map((suffix) => resolve(database.value) + suffix)];
}

/** Paths as a workspace on `root` would name them. */
export const seenFrom = (root: string, paths: readonly string[]): string[] =>
  paths.map((path) => relative(root, attempt(() => realpathSync(path)) ?? path));
