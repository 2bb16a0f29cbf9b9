import { statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { attempt } from "./errors.ts";

/** Variables by name, as in `process.env`. */
export type Environment = Readonly<Record<string, string | undefined>>;

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

/**
 * The folders on PATH that a checkout cannot fill. A relative entry is looked up from the working folder, and
 * package runners put the project's own `node_modules/.bin` first.
 */
export const programFolders = (env: Environment): string[] =>
  (env.PATH ?? DEFAULT_PATH)
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !/node_modules.\.bin/.test(folder));

function isProgram(path: string): boolean {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
}

/** The absolute path of the host's own program called `name`. */
export const findProgram = (name: string, env: Environment): string | undefined =>
  programFolders(env)
    .map((folder) => join(folder, name))
    .find(isProgram);
