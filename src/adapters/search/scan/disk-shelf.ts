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

export interface DiskShelf extends Shelf {
  /** The stamp of each path's entry, or NaN. */
  stamps(paths: readonly string[]): Float64Array;
}

export function diskShelf(root: string): DiskShelf {
  const settled = Date.now() - TICK_MS;
  const folders = new Map([[".", false]]);
  let last = { prefix: "", isLinked: false };
  let buffer = Buffer.alloc(0);

  function isLinked(folder: string): boolean {
    let linked = folders.get(folder);
    if (linked === undefined) {
      linked = isLinked(dirname(folder)) || lstatSync(`${root}/${folder}`).isSymbolicLink();
      folders.set(folder, linked);
    }
    return linked;
  }

  /** Most files are beside the one before, which is quicker to see than to look their folder up. */
  function isInLinked(path: string): boolean {
    const prefix = path.slice(0, path.lastIndexOf("/") + 1);
    if (prefix !== last.prefix) last = { prefix, isLinked: isLinked(dirname(path)) };
    return last.isLinked;
  }

  function entryOf(path: string): Entry | undefined {
    const stats = lstatSync(`${root}/${path}`);
    if (stats.isSymbolicLink() || isInLinked(path)) return entryAt(path, placeOf(realpathSync.native(root), path));
    if (!stats.isFile()) return undefined;
    return { path, size: stats.size, stamp: stats.ctimeMs < settled ? stampOf(stats) : undefined };
  }

  return {
    entry: async (path) => attempt(() => entryOf(path)),
    entries: async (paths) => paths.map((path) => attempt(() => entryOf(path))),
    stamps(paths) {
      const stamps = new Float64Array(paths.length);
      paths.forEach((path, at) => {
        stamps[at] = attempt(() => entryOf(path))?.stamp ?? Number.NaN;
      });
      return stamps;
    },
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
