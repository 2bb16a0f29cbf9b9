import picomatch from "picomatch/posix.js";
import { bisect } from "../text/lines.ts";

export const isGlob = (path: string): boolean => /[*?\\]|\[.+\]|\{.+\}|[@+!]\(.*\)/.test(path);

/** Parentheses that hold no choice and make no extglob are part of a name, as in `app/(shop)/page.tsx`. */
const PLAIN_PARENTHESES = /(?<![@+!*?\\])\(([^()|]*)\)/g;

const STAR = String.raw`\[\^/\]\*\?`;
const ONE_CHARACTER = String.raw`(?:\\[^/]|\[(?:[^\]\\]|\\.)+\]|[^\\()[\]|*+?{^$/])(?![*+?{])`;
const STAR_BEFORE_STAR = new RegExp(`${STAR}(?:${ONE_CHARACTER})+(?=${STAR})`, "g");

/** Between two stars the first fit is as good as any, so no other is tried. Otherwise `*a*a*a*b` is exponential. */
const withoutRetries = (source: string): string =>
  source.replace(STAR_BEFORE_STAR, (part, at) => `(?=(?<at${at}>${part}))\\k<at${at}>`);

/** Tests a path against a glob, or against any of several. */
export function globTest(
  globs: string | readonly string[],
  options: { dot: boolean; nocase?: boolean },
): (path: string) => boolean {
  const sourceOf = (glob: string): string =>
    picomatch.makeRe(glob.replace(PLAIN_PARENTHESES, "\\($1\\)"), { ...options, nonegate: true, posix: true }).source;
  const sources = [globs].flat().filter(Boolean).map(sourceOf);
  if (sources.length === 0) return () => false;
  const regex = new RegExp(withoutRetries(sources.join("|")), options.nocase ? "is" : "s");
  return (path) => regex.test(path);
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
    if (/[{(][^})]*$/.test(folder) && isGlob(glob)) break;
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
export function select(sorted: readonly string[], path: string): Selected {
  const isFolder = path === "" || path.endsWith("/");
  if (contains(sorted, path) || !(isFolder || isGlob(path))) return { exact: true, paths: [path], folders: new Map() };

  const [folder, rest] = literalFolder(sorted, isFolder ? `${path}**` : path);
  const candidates = below(sorted, folder);
  if (rest === "**" || rest === "**/*") return { exact: false, paths: candidates, folders: new Map() };

  const dot = /(^|\/)\*\*?$/.test(rest);
  if (/(^|\/)\*$/.test(rest) && !rest.includes("**")) {
    if (rest === "*") return oneLevel(candidates, (listed) => listed === folder);
    const isParent = globTest(rest.slice(0, -2), { dot });
    return oneLevel(candidates, (listed) => isParent(listed.slice(folder.length, -1)));
  }
  const matches = globTest(rest, { dot });
  return { exact: false, paths: candidates.filter((path) => matches(path.slice(folder.length))), folders: new Map() };
}
