import type { Result } from "../contracts/result.ts";

/** Where a path leads once symbolic links are followed. */
export interface Place {
  /** Relative to the root; it starts with `../` if it lies outside. For an absent path, where it would be created. */
  realPath: string;
  /** `other` is a device, socket or pipe, a link to nothing, or a path below a file. */
  kind: "file" | "folder" | "absent" | "other";
  /** Bytes; 0 unless it is a file. */
  size: number;
  /** Permission bits of a file, where the store has them. */
  mode?: number;
}

/** One change to a file, made only if the file is still as expected. */
export interface FileWrite {
  path: string;
  /** What the file must hold now, or null if it must be absent. */
  expected: Uint8Array | null;
  /** Null deletes the file. */
  content: Uint8Array | null;
  /** Permission bits for a new file. An existing one keeps its own. */
  mode?: number;
}

/**
 * The files under a root. Paths are root-relative with `/` between segments, and no Problem names a host path.
 * Membership is the core's concern: it asks `locate` first and then uses the real path.
 */
export interface Files {
  /** What is at a path, and where it really leads. */
  locate(path: string): Promise<Result<Place>>;
  /** A missing file is a 404. */
  read(path: string): Promise<Result<Uint8Array>>;
  /** The size of each path in bytes, or undefined where it is not a file. */
  sizes(paths: readonly string[]): Promise<(number | undefined)[]>;
  /** Every file and link below `folder` (`""` is the root), entering no link and no `.git`. */
  walk(folder: string): Promise<Result<string[]>>;
  /**
   * Atomic, and 409 `edit-collision` unless the file holds `expected`. Creates missing parent folders, and removes
   * the ones that a deletion leaves empty.
   */
  write(write: FileWrite): Promise<Result<void>>;
  /** Clears away whatever a write of this content left behind when a crash cut it short. */
  tidy?(path: string, content: Uint8Array): Promise<void>;
}
