import { readFileSync, type Stats, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { attempt } from "../system/errors.ts";

const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

const lineIn = (path: string): string =>
  (statOf(path)?.isFile() && attempt(() => readFileSync(path, "utf8").trimEnd())) || "";

function versionOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "";
}

/** The folder with the index and HEAD of the nearest checkout. In a worktree or submodule, `.git` points to it. */
export function findGitFolder(folder: string): string | undefined {
  const marker = join(folder, ".git");
  if (statOf(marker)?.isFile()) return resolve(folder, lineIn(marker).replace(/^gitdir: /, ""));
  if (statOf(join(marker, "HEAD"))) return marker;
  return dirname(folder) === folder ? undefined : findGitFolder(dirname(folder));
}

export function stampOf(root: string): string {
  const own = findGitFolder(root);
  if (!own) return "";
  const shared = resolve(own, lineIn(join(own, "commondir")));
  const head = lineIn(join(own, "HEAD"));
  const branch = /^ref: (.+)/.exec(head)?.[1];
  // A commit or a soft reset moves the branch and leaves HEAD's own text alone. A branch is kept in one of three places.
  const tip =
    (branch && lineIn(join(shared, branch))) ||
    [join(shared, "packed-refs"), join(shared, "reftable/tables.list"), join(own, "reftable/tables.list")].map(
      versionOf,
    );
  return `${versionOf(join(own, "index"))} ${head} ${tip}`;
}
