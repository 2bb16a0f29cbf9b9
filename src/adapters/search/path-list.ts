/** Paths with a NUL between them. One long string crosses to a thread far faster than many short ones. */
export type PathList = string;

/** A worker may be given a share of a scan and a share of each facet's files, in turn. */
const REMEMBERED = 3;

let recent: { list: PathList; paths: readonly string[] }[] = [];

export const pack = (paths: readonly string[]): PathList => paths.join("\0");

/** A recent list gives the same array again, whose strings are quicker to look up than equal ones. */
export function unpack(list: PathList): readonly string[] {
  const known = recent.find((each) => each.list === list) ?? { list, paths: list === "" ? [] : list.split("\0") };
  recent = [known, ...recent.filter((each) => each !== known)].slice(0, REMEMBERED);
  return known.paths;
}
