import { globTest } from "../address/globs.ts";

const either = (globs: readonly string[]): ((text: string) => boolean) => globTest(globs, { dot: true, nocase: true });

/**
 * Reads globs much as `.gitignore` does: one with no slash matches a name at any depth, a folder takes everything
 * below it, and a leading `!` makes an exception. Case is ignored, because some file systems ignore it.
 */
export function exclusionTest(globs: readonly string[]): (path: string) => boolean {
  if (globs.length === 0) return () => false;
  const matcher = (list: readonly string[]): ((path: string, name: string) => boolean) => {
    const bare = list.map((glob) => glob.replace(/\/$/, ""));
    const byName = either(bare.filter((glob) => !glob.includes("/")));
    const byPath = either(bare.filter((glob) => glob.includes("/")).map((glob) => glob.replace(/^\.?\//, "")));
    return (path, name) => byName(name) || byPath(path);
  };
  const excluded = matcher(globs.filter((glob) => !glob.startsWith("!")));
  const excepted = matcher(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));

  const folders = new Map<string, boolean>();
  const isExcluded = (path: string): boolean => {
    const slash = path.lastIndexOf("/");
    const name = path.slice(slash + 1);
    if (excluded(path, name) && !excepted(path, name)) return true;
    if (slash < 0) return false;
    const folder = path.slice(0, slash);
    if (!folders.has(folder)) folders.set(folder, isExcluded(folder));
    return folders.get(folder) === true;
  };
  return isExcluded;
}

export const inGitFolder = (path: string): boolean => /(^|\/)\.git(\/|$)/i.test(path);
