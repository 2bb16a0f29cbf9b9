import { closeSync, constants, lstatSync, openSync, readSync, realpathSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { placeOf } from "../../files/disk-place.ts";
import { attempt } from "../../system/errors.ts";
import { type Entry, entryAt, type Shelf } from "./shelf.ts";

/** A file system's clock may tick this slowly, so a file changed this recently can change again unseen. */
const TICK_MS = 2000;

/** The change time cannot be set back by a program. The rest is folded in for systems that keep it badly. */
const stampOf = ({ ctimeMs, mtimeMs, ino, size }: Stats): number =>
  ctimeMs + (mtimeMs % 1e9) * Math.SQRT2 + (ino % 1e9) * Math.E + size * Math.PI;

const settledStampOf = (stats: Stats, now: number): number | undefined =>
  stats.isFile() && stats.ctimeMs < now - TICK_MS ? stampOf(stats) : undefined;

/**
 * The stamp of each file, or NaN for any that needs a closer look. `folders` are all that lie between the root and the
 * files. Both are absolute.
 */
export function stampsAt(files: readonly string[], folders: readonly string[]): Float64Array {
  const now = Date.now();
  const lstat = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  const linked = folders.filter((folder) => lstat(folder)?.isSymbolicLink()).map((folder) => `${folder}/`);
  const stamps = new Float64Array(files.length);
  files.forEach((file, at) => {
    const stats = linked.some((folder) => file.startsWith(folder)) ? undefined : lstat(file);
    stamps[at] = (stats && settledStampOf(stats, now)) ?? Number.NaN;
  });
  return stamps;
}

export function diskShelf(root: string): Shelf {
  const now = Date.now();
  const folders = new Map([[".", false]]);
  let buffer = Buffer.alloc(0);

  function isLinked(folder: string): boolean {
    let linked = folders.get(folder);
    if (linked === undefined) {
      linked = isLinked(dirname(folder)) || lstatSync(`${root}/${folder}`).isSymbolicLink();
      folders.set(folder, linked);
    }
    return linked;
  }

  function entryOf(path: string): Entry | undefined {
    const stats = lstatSync(`${root}/${path}`);
    if (stats.isSymbolicLink() || isLinked(dirname(path)))
      return entryAt(path, placeOf(realpathSync.native(root), path));
    if (!stats.isFile()) return undefined;
    return { path, size: stats.size, stamp: settledStampOf(stats, now) };
  }

  return {
    entry: async (path) => attempt(() => entryOf(path)),
    entries: async (paths) => paths.map((path) => attempt(() => entryOf(path))),
    async bytes({ path, realPath, size }, from, length) {
      const wanted = Math.min(length, size - from);
      if (buffer.length < wanted) buffer = Buffer.allocUnsafeSlow(wanted);
      // The file may have become a link or a pipe since it was looked at.
      const file = openSync(`${root}/${realPath ?? path}`, constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        let filled = 0;
        for (let read = 1; read > 0 && filled < wanted; filled += read) {
          read = readSync(file, buffer, filled, wanted - filled, from + filled);
        }
        return buffer.subarray(0, filled);
      } finally {
        closeSync(file);
      }
    },
  };
}
