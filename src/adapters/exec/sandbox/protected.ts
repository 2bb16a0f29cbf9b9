import { existsSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { placeOf } from "../../files/disk-place.ts";
import { attempt } from "../../system/errors.ts";
import { makeFolders } from "../../system/folders.ts";

export interface Hidden {
  /** With no links in it. */
  path: string;
  isFolder: boolean;
}

export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(`${folder}/`);

/** By its real path or, for a hard link or another spelling, by its identity. */
export function isProtected(realPath: string, paths: readonly string[]): boolean {
  const identityOf = (path: string): string | undefined =>
    attempt(() => {
      const { dev, ino } = statSync(path, { bigint: true });
      return `${dev}:${ino}`;
    });
  const identity = identityOf(realPath);
  return paths.some((path) => {
    const real = attempt(() => join("/", placeOf("/", path).realPath)) ?? path;
    return isWithin(real, realPath) || (identity !== undefined && identityOf(path) === identity);
  });
}

/** An absent path cannot say what it is. A database has an extension or is listed with the files SQLite keeps by it. */
const namesFile = (path: string, all: readonly string[]): boolean =>
  extname(path) !== "" || /-(wal|shm|journal)$/.test(path) || all.includes(`${path}-wal`);

function createEmpty(path: string, isFile: boolean): void {
  makeFolders(isFile ? dirname(path) : path, 0o700);
  if (isFile) writeFileSync(path, "", { flag: "wx", mode: 0o600 });
}

/**
 * What a sandbox must cover. Only what exists can be covered, and a command must not be the one to create the engine's
 * settings, so an absent path is created empty. What the engine cannot create, a command cannot either.
 */
export function placesToHide(paths: readonly string[]): Hidden[] {
  for (const path of paths) if (!existsSync(path)) attempt(() => createEmpty(path, namesFile(path, paths)));
  const real = [...new Set(paths.flatMap((path) => attempt(() => realpathSync(path)) ?? []))];
  return real
    .filter((path) => !real.some((other) => other !== path && isWithin(other, path)))
    .map((path) => ({ path, isFolder: statSync(path, { throwIfNoEntry: false })?.isDirectory() === true }));
}
