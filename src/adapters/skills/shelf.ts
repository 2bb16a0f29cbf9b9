import { readdirSync, type Stats, statSync } from "node:fs";
import { attempt } from "../system/errors.ts";
import { MANIFEST } from "./definition.ts";

const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

/** Changes whenever the folder's SKILL.md does. Undefined if it has none. */
export function stampOf(folder: string): string | undefined {
  const stats = statOf(`${folder}/${MANIFEST}`);
  return stats?.isFile() ? `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : undefined;
}

/** The folders in `shelf` that hold a SKILL.md. Where there is no shelf, this is one system call and no exception. */
export function skillsOn(shelf: string): { name: string; stamp: string }[] {
  if (!statOf(shelf)?.isDirectory()) return [];
  return (attempt(() => readdirSync(shelf)) ?? []).sort().flatMap((name) => {
    const stamp = stampOf(`${shelf}/${name}`);
    return stamp ? [{ name, stamp }] : [];
  });
}
