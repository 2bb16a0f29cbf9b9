import { unwrap } from "../../../core/contracts/result.ts";
import type { Files, Place } from "../../../core/ports/files.ts";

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
  entry(path: string): Promise<Entry | undefined>;
  entries(paths: readonly string[]): Promise<(Entry | undefined)[]>;
  /** Up to `length` bytes, which are good until the next call. Throws if the file cannot be read. */
  bytes(entry: Entry, from: number, length: number): Promise<Uint8Array>;
}

export type Reader = Pick<Files, "locate" | "read">;

export function entryAt(path: string, { kind, realPath, size }: Place): Entry | undefined {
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
    entry: entryOf,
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
