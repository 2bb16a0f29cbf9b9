import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Files, Place } from "../../core/ports/files.ts";
import { attempt, reasonOf } from "../system/errors.ts";
import { placeOf } from "./disk-place.ts";
import { diskFailure, leadsNowhere } from "./disk-problems.ts";
import { removeDraft, SMALL_FILE_BYTES, writeToDisk } from "./disk-write.ts";
import { noSuchFile } from "./expectation.ts";

/** Long scans use the faster synchronous calls, and let the event loop turn after this many entries. */
const ENTRIES_PER_TURN = 1000;

function locate(root: string, path: string): Result<Place> {
  try {
    return ok(placeOf(root, path));
  } catch (error) {
    return diskFailure("reach", path, error);
  }
}

async function read(root: string, path: string): Promise<Result<Uint8Array>> {
  const file = join(root, path);
  try {
    // Opening a pipe would wait for its writer.
    const stats = statSync(file);
    if (!stats.isFile()) return noSuchFile(path);
    const bytes = stats.size <= SMALL_FILE_BYTES ? readFileSync(file) : await readFile(file);
    return ok(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
  } catch (error) {
    return leadsNowhere(error) ? noSuchFile(path) : diskFailure("read", path, error);
  }
}

async function sizes(root: string, paths: readonly string[]): Promise<(number | undefined)[]> {
  const found: (number | undefined)[] = [];
  for (const path of paths) {
    const stats = attempt(() => statSync(`${root}/${path}`, { throwIfNoEntry: false }));
    if (found.push(stats?.isFile() ? stats.size : undefined) % ENTRIES_PER_TURN === 0) await nextTurn();
  }
  return found;
}

async function walk(root: string, folder: string): Promise<Result<string[]>> {
  const start = locate(root, folder);
  if (!start.ok) return start;
  if (start.value.kind !== "folder" || start.value.realPath !== folder || folder.split("/").includes(".git")) {
    return ok([]);
  }

  const found: string[] = [];
  const folders = [folder];
  let seen = 0;
  for (const current of folders) {
    try {
      for (const entry of readdirSync(join(root, current), { withFileTypes: true })) {
        if (entry.name === ".git") continue;
        const path = current ? `${current}/${entry.name}` : entry.name;
        if (entry.isDirectory()) folders.push(path);
        else if (entry.isFile() || entry.isSymbolicLink()) found.push(path);
        if (++seen % ENTRIES_PER_TURN === 0) await nextTurn();
      }
    } catch (error) {
      // One closed or vanished folder further down should not hide the rest.
      if (current === folder) return diskFailure("list", folder, error);
    }
  }
  return ok(found.sort());
}

function realFolder(given: string): Result<string> {
  const refuse = (reason: string): Result<string> =>
    fail(400, "invalid-root", `Cannot use ${resolve(given)} as the root: ${reason}.`, {
      recovery: "Name the folder that holds the project.",
    });
  if (given === "")
    return fail(400, "invalid-root", "The root is an empty string.", { recovery: "Write . for the working folder." });
  try {
    return statSync(given).isDirectory() ? ok(realpathSync.native(given)) : refuse("it is not a folder");
  } catch (error) {
    return refuse(reasonOf(error));
  }
}

/** The files in a folder on this machine, and that folder's real absolute path. */
export function openDiskFiles(given: string): Result<{ root: string; files: Files }> {
  const folder = realFolder(given);
  if (!folder.ok) return folder;
  const root = folder.value;
  const files: Files = {
    locate: async (path) => locate(root, path),
    read: (path) => read(root, path),
    sizes: (paths) => sizes(root, paths),
    walk: (path) => walk(root, path),
    write: (write) => writeToDisk(root, write),
    tidy: (path, content) => removeDraft(join(root, path), content),
  };
  return ok({ root, files });
}
