/** Paths with a NUL between them. One long string crosses to a thread far faster than many short ones. */
export type PathList = string;

/** The index's worker is asked about the files of `~` and of `&` in turn. */
const REMEMBERED = 2;

let recent: { list: PathList; paths: readonly string[] }[] = [];

export const pack = (paths: readonly string[]): PathList => paths.join("\0");

export const unpack = (list: PathList): string[] => (list === "" ? [] : list.split("\0"));

/** A recent list gives the same array again, whose strings are quicker to look up than equal ones. */
export function recall(list: PathList): readonly string[] {
  const known = recent.find((each) => each.list === list) ?? { list, paths: unpack(list) };
  recent = [known, ...recent.filter((each) => each !== known)].slice(0, REMEMBERED);
  return known.paths;
}
