import { done, fail, ok, type Result } from "../contracts/result.ts";
import { clip } from "../text/characters.ts";
import { bisect } from "../text/lines.ts";
import { GlobAutomaton, type GlobOptions } from "./glob-automaton.ts";

const LONGEST_GLOB = 4096;

/** A step through such a glob is cheap even if it is worked out again for every character. */
const isShort = (glob: string): boolean => glob.length <= 64 && !glob.includes("!(");

const encloses = (path: string, opener: RegExp, closer: string, least: number): boolean => {
  const start = path.search(opener);
  return start >= 0 && path.lastIndexOf(closer) > start + least;
};

export const isGlob = (path: string): boolean =>
  /[*?\\]/.test(path) ||
  encloses(path, /\[/, "]", 1) ||
  encloses(path, /\{/, "}", 1) ||
  encloses(path, /[@+!]\(/, ")", 1);

const tooCostly = (glob: string, cause: string): Result<never> =>
  fail(400, "glob-too-complex", `The glob ${clip(glob, 60)} ${cause}.`, {
    recovery: "Write it as several simpler globs.",
  });

const tooLong = (glob: string): Result<never> => tooCostly(glob, "has more than 4,096 characters");

/** For a glob from a model or a client. One that passes costs little for each character of a path, whatever the path. */
export function checkGlob(glob: string, options: GlobOptions): Result<void> {
  if (glob.length > LONGEST_GLOB) return tooLong(glob);
  const isCheap = isShort(glob) || new GlobAutomaton([glob], options).isSmall();
  return isCheap ? done : tooCostly(glob, "can match in too many ways at once");
}

/** Tests a path against a glob, or against any of several. */
export function globTest(globs: string | readonly string[], options: GlobOptions): (path: string) => boolean {
  const all = [globs].flat();
  // One that is small by itself need not be so together with others.
  const automata = [all.filter(isShort), ...all.filter((glob) => !isShort(glob)).map((glob) => [glob])]
    .filter((some) => some.length > 0)
    .map((some) => new GlobAutomaton(some, options));
  return (path) => automata.some((automaton) => automaton.matches(path));
}

/** Where `path` is, or would go, in a sorted list. */
export const placeIn = (sorted: readonly string[], path: string): number =>
  bisect(sorted.length, (index) => (sorted[index] ?? "") >= path);

export const contains = (sorted: readonly string[], path: string): boolean => sorted[placeIn(sorted, path)] === path;

/** A sorted list with a path in it, or not. It is the same list if it was so already. */
export function withPath<L extends readonly string[]>(sorted: L, path: string, present: boolean): L | string[] {
  if (contains(sorted, path) === present) return sorted;
  return present ? sorted.toSpliced(placeIn(sorted, path), 0, path) : sorted.toSpliced(placeIn(sorted, path), 1);
}

/** The paths below a folder that ends in `/`, or below the root. */
export function below(sorted: readonly string[], folder: string): readonly string[] {
  if (folder !== "") return sorted.slice(placeIn(sorted, folder), placeIn(sorted, `${folder.slice(0, -1)}0`));
  return placeIn(sorted, "../") === placeIn(sorted, "..0") ? sorted : sorted.filter((path) => !path.startsWith("../"));
}

/** Splits off the leading folders that are plain names. A real folder such as `[id]` is one, whatever it looks like. */
function literalFolder(sorted: readonly string[], glob: string): [folder: string, rest: string] {
  let end = 0;
  for (let slash = glob.indexOf("/"); slash >= 0; slash = glob.indexOf("/", end)) {
    const folder = glob.slice(0, slash + 1);
    if (isGlob(glob.slice(end, slash)) && !sorted[placeIn(sorted, folder)]?.startsWith(folder)) break;
    if (/[{(][^{}()]*$/.test(folder) && isGlob(glob)) break;
    end = slash + 1;
  }
  return [glob.slice(0, end), glob.slice(end)];
}

/** What a path selects among others. */
export interface Selected {
  /** It names one thing, which may not exist. */
  exact: boolean;
  paths: readonly string[];
  /** For a final single `*`: each subfolder at that level, with everything below it. */
  folders: Map<string, readonly string[]>;
}

/** What is directly inside the listed folders, which are given with their final slash. */
function oneLevel(paths: readonly string[], isListed: (folder: string) => boolean): Selected {
  const [files, folders] = [[] as string[], new Map<string, readonly string[]>()];
  for (let index = 0; index < paths.length; index++) {
    const path = paths[index] ?? "";
    const starts = [0, ...Array.from(path.matchAll(/\//g), (slash) => slash.index + 1)];
    const level = starts.findIndex((start) => isListed(path.slice(0, start)));
    if (level === starts.length - 1) files.push(path);
    else if (level >= 0) {
      const folder = path.slice(0, starts[level + 1]);
      const inside = below(paths, folder);
      folders.set(folder.slice(0, -1), inside);
      index += inside.length - 1;
    }
  }
  return { exact: false, paths: files, folders };
}

/** `*` and `?` stay in a segment and `**` crosses them. Dotfiles match a final `*` or `**`, or a written dot. */
export function select(sorted: readonly string[], path: string): Result<Selected> {
  const isFolder = path === "" || path.endsWith("/");
  if (contains(sorted, path) || !(isFolder || isGlob(path)))
    return ok({ exact: true, paths: [path], folders: new Map() });
  if (path.length > LONGEST_GLOB) return tooLong(path);

  const [folder, rest] = literalFolder(sorted, isFolder ? `${path}**` : path);
  const candidates = below(sorted, folder);
  if (rest === "**" || rest === "**/*") return ok({ exact: false, paths: candidates, folders: new Map() });

  const dot = /(^|\/)\*\*?$/.test(rest);
  const checked = checkGlob(rest, { dot });
  if (!checked.ok) return checked;
  if (/(^|\/)\*$/.test(rest) && !rest.includes("**")) {
    if (rest === "*") return ok(oneLevel(candidates, (listed) => listed === folder));
    const isParent = globTest(rest.slice(0, -2), { dot });
    return ok(oneLevel(candidates, (listed) => isParent(listed.slice(folder.length, -1))));
  }
  const matches = globTest(rest, { dot });
  return ok({
    exact: false,
    paths: candidates.filter((path) => matches(path.slice(folder.length))),
    folders: new Map(),
  });
}
