import { closeSync, constants, lstatSync, openSync, readSync, realpathSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { unwrap } from "../../../core/contracts/result.ts";
import type { Files, Place } from "../../../core/ports/files.ts";
import { placeOf } from "../../files/disk-place.ts";
import { attempt } from "../../system/errors.ts";

/** A regular file. */
export interface Entry {
  path: string;
  /** Set when links lead the path elsewhere. */
  realPath?: string;
  size: number;
  /** Changes whenever the content does. Absent when only the content itself can tell. */
  stamp?: number;
}

/** The files as one search sees them. It remembers things, so each search makes its own. */
export interface Shelf {
  /** Undefined for a path that is not a regular file. */
  entries(paths: readonly string[]): Promise<(Entry | undefined)[]>;
  /** Up to `length` bytes, which are good until the next call. Throws if the file cannot be read. */
  bytes(entry: Entry, from: number, length: number): Promise<Uint8Array>;
}

export type Reader = Pick<Files, "locate" | "read">;

function entryAt(path: string, { kind, realPath, size }: Place): Entry | undefined {
  if (kind !== "file") return undefined;
  return realPath === path ? { path, size } : { path, realPath, size };
}

export function portShelf(files: Reader): Shelf {
  let last: { entry: Entry; content: Uint8Array } | undefined;

  async function entryOf(path: string): Promise<Entry | undefined> {
    const place = await files.locate(path);
    return place.ok ? entryAt(path, place.value) : undefined;
  }

  return {
    async entries(paths) {
      const entries: (Entry | undefined)[] = [];
      for (let at = 0; at < paths.length; at += 32) {
        entries.push(...(await Promise.all(paths.slice(at, at + 32).map(entryOf))));
      }
      return entries;
    },
    async bytes(entry, from, length) {
      if (last?.entry !== entry) last = { entry, content: unwrap(await files.read(entry.realPath ?? entry.path)) };
      return last.content.subarray(from, from + length);
    },
  };
}

/** A file system's clock may tick this slowly, so a file changed this recently can change again unseen. */
const TICK_MS = 2000;

/** The change time cannot be set back by a program. The rest is folded in for systems that keep it badly. */
const stampOf = ({ ctimeMs, mtimeMs, ino, size }: Stats): number =>
  ctimeMs + (mtimeMs % 1e9) * Math.SQRT2 + (ino % 1e9) * Math.E + size * Math.PI;

export function diskShelf(root: string): Shelf {
  const settled = Date.now() - TICK_MS;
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
    return { path, size: stats.size, stamp: stats.ctimeMs < settled ? stampOf(stats) : undefined };
  }

  return {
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
