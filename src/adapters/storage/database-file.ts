import { statfsSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { done, type Failure, fail, messageOf, ok, type Result } from "../../core/contracts/result.ts";
import { attempt, codeOf, reasonOf } from "../system/errors.ts";
import { makeFolders } from "../system/folders.ts";
import { constraintFailed, damaged, foreignDatabase } from "./problems.ts";
import { isRemote } from "./remote-address.ts";

export const IN_MEMORY = ":memory:";

/** Linux's numbers for NFS, SMB, CIFS, SMB2, 9P, Ceph, AFS (two), Lustre, GPFS and FUSE, which carries sshfs. */
const NETWORK_FILE_SYSTEMS = new Set([
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x01021997, 0x00c36400, 0x5346414f, 0x6b414653, 0x0bd00bd0, 0x47504653,
  0x65735546,
]);

const USE_A_PATH = { recovery: "Give the path of a local file, such as ./agent.db." };

/** The absolute path that a `file:` URL or a plain path names, or `:memory:`. */
export function databasePath(location: string): Result<string> {
  if (location === IN_MEMORY || location === `file:${IN_MEMORY}`) return ok(IN_MEMORY);

  if (isRemote(location)) return fail(501, "remote-database", "A local file is needed here, not a server.", USE_A_PATH);

  // A query can hold a token, so no message repeats one.
  const invalid = (why: string): Failure =>
    fail(
      400,
      "invalid-database",
      `The database location ${JSON.stringify(location.split("?")[0])} ${why}.`,
      USE_A_PATH,
    );
  if (/^(file:)?$|\0/i.test(location)) return invalid("names no file");
  if (!/^file:/i.test(location)) return ok(resolve(location));
  if (/[?#]/.test(location)) return invalid("has a query or a fragment");
  try {
    const path = location.slice("file:".length);
    return ok(path.startsWith("//") ? fileURLToPath(location) : resolve(decodeURIComponent(path)));
  } catch {
    return invalid("is not a valid file URL");
  }
}

/**
 * Creates the file if it is absent, for its owner alone; SQLite gives the WAL the same mode. An existing file
 * is never opened here, since closing it would drop the locks of this process's other connections.
 */
export function prepareFile(path: string): Result<void> {
  try {
    makeFolders(dirname(path), 0o700);
    createIfAbsent(path);
    const stats = statSync(path);
    if (!stats.isFile()) return unwritable(path, "it is not a file");
    return stats.mode & 0o222 ? done : unwritable(path, "it is read-only");
  } catch (error) {
    return unwritable(path, reasonOf(error));
  }
}

function createIfAbsent(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

export const sizeOf = (path: string): number => attempt(() => statSync(path).size) ?? 0;

export const isOnNetwork = (path: string): boolean =>
  NETWORK_FILE_SYSTEMS.has((attempt(() => statfsSync(path).type) ?? 0) >>> 0);

const unwritable = (path: string, reason: string): Failure =>
  fail(403, "database-unwritable", `Cannot write the database ${path}: ${reason}.`, {
    recovery: "Make it and its folder writable, or choose another path.",
  });

/** The primary code of an extended one, such as SQLITE_BUSY_SNAPSHOT. */
export const sqliteCodeOf = (error: unknown): string => codeOf(error).split("_", 2).join("_");

/** SQLite reports no room for the WAL's index, which takes 32 KiB, as a mere I/O error. */
const isFull = (path: string): boolean => {
  const disk = attempt(() => statfsSync(path));
  return disk !== undefined && disk.bavail * disk.bsize < 32 * 1024;
};

/** The Problem for an error from the driver. */
export function databaseFailure(path: string, error: unknown): Failure {
  const code = sqliteCodeOf(error);
  switch (code === "SQLITE_IOERR" && isFull(path) ? "SQLITE_FULL" : code) {
    case "SQLITE_BUSY":
      return fail(503, "database-busy", `Another process is keeping the database ${path} locked.`, {
        recovery: "Try again once it has finished.",
        retryable: true,
      });
    case "SQLITE_CONSTRAINT":
      return constraintFailed(messageOf(error));
    case "SQLITE_NOTADB":
      return foreignDatabase(path, "not a database");
    case "SQLITE_CORRUPT":
      return damaged(path);
    case "SQLITE_READONLY":
    case "SQLITE_CANTOPEN":
      return unwritable(path, "it, its folder or its WAL cannot be opened for writing");
    case "SQLITE_FULL":
      return fail(507, "disk-full", `The disk that holds the database ${path} is full.`, {
        recovery: "Free some space, then try again.",
      });
    default:
      return fail(500, "database-failed", `The database ${path} failed: ${messageOf(error).replace(/\s+/g, " ")}.`, {
        recovery: "Check the disk that holds it, then try again.",
      });
  }
}
