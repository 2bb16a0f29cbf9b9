import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { type Job, paced } from "../../core/contracts/pace.ts";
import { done, type Result } from "../../core/contracts/result.ts";
import { serial } from "../../core/contracts/waiting.ts";
import { digesting } from "../../core/effects/digest.ts";
import type { FileWrite } from "../../core/ports/files.ts";
import { attempt, codeOf } from "../system/errors.ts";
import { makeFolders } from "../system/folders.ts";
import { system } from "../system/index.ts";
import { placeOf } from "./disk-place.ts";
import { diskFailure, readOnlyFile } from "./disk-problems.ts";
import { collision } from "./expectation.ts";

/** Up to here, reading or writing a file takes less time than handing the job to another thread. */
export const SMALL_FILE_BYTES = 256 * 1024;

/** No two writers in this process can interleave between the check and the change. */
const inTurn = serial();

/** The same for the same write, so that doing it again after a crash clears away the copy that was left. */
function* draftOf(target: string, content: Uint8Array): Job<string> {
  const name = system.digest(target + (yield* digesting(content, system))).slice(0, 12);
  return join(dirname(target), `.fenceline-${name}.tmp`);
}

export async function removeDraft(target: string, content: Uint8Array): Promise<void> {
  const draft = await paced(draftOf(target, content), system);
  await inTurn(async () => attempt(() => fs.rmSync(draft, { force: true })));
}

/** New content, and the name beside its target that it is first written under. */
interface Copy {
  draft: string;
  content: Uint8Array;
}

/** Runs `publish` on a finished copy, and leaves no trace of the copy. */
async function stage<T>({ draft, content }: Copy, mode: number | undefined, publish: (draft: string) => T): Promise<T> {
  const remove = (): unknown => fs.lstatSync(draft, { throwIfNoEntry: false }) && attempt(() => fs.unlinkSync(draft));
  try {
    remove();
    const write = content.length <= SMALL_FILE_BYTES ? fs.writeFileSync : fs.promises.writeFile;
    await write(draft, content, { flag: "wx", mode });
    return publish(draft);
  } finally {
    remove();
  }
}

const holds = (target: string, expected: Uint8Array | null): boolean =>
  expected !== null && fs.readFileSync(target).equals(expected);

/** Removes `folder` and those above it for as long as they are empty, short of `limit`. */
function prune(folder: string, limit: string): void {
  for (let current = folder; current !== limit; current = dirname(current)) {
    attempt(() => fs.rmdirSync(current));
    if (fs.existsSync(current)) return;
  }
}

/** Unlike a rename, a link never replaces what is there. Some file systems have none, and get an exclusive copy. */
function publishNew(draft: string, target: string): void {
  try {
    fs.linkSync(draft, target);
  } catch {
    fs.copyFileSync(draft, target, fs.constants.COPYFILE_EXCL);
  }
}

async function create(target: string, copy: Copy, mode: number | undefined): Promise<void> {
  let existing = dirname(target);
  while (!fs.existsSync(existing)) existing = dirname(existing);
  try {
    makeFolders(dirname(target));
    await stage(copy, mode, (draft) => {
      // The umask applies only when no mode was asked for.
      if (mode !== undefined) attempt(() => fs.chmodSync(draft, mode));
      publishNew(draft, target);
    });
  } catch (error) {
    prune(dirname(target), existing);
    throw error;
  }
}

async function replace(target: string, { path, expected }: FileWrite, copy: Copy): Promise<Result<void>> {
  // A rename asks only the folder's permission, so the file's own is tried here. Deno's `access` only guesses it.
  const { mode, uid, gid } = fs.statSync(target);
  if ((mode & 0o222) === 0) return readOnlyFile(path);
  fs.closeSync(fs.openSync(target, "r+"));

  return stage(copy, mode & 0o700, (draft) => {
    // Only root may give a file away, but any member of its group may keep the group.
    attempt(() => fs.chownSync(draft, process.getuid?.() === 0 ? uid : -1, gid));
    if (fs.statSync(draft).mode !== mode) fs.chmodSync(draft, mode & 0o7777);
    // Compared last, to leave another program the least time to get in between.
    if (!holds(target, expected)) return collision(path);
    fs.renameSync(draft, target);
    return done;
  });
}

async function checkAndWrite(root: string, write: FileWrite): Promise<Result<void>> {
  const { path, expected, content, mode } = write;
  const target = join(root, path);
  const copy = content && { draft: await paced(draftOf(target, content), system), content };
  try {
    const { realPath, kind } = placeOf(root, path);
    // A link that appeared since the path was judged would carry the write somewhere that nobody approved.
    if (realPath !== path || kind !== (expected ? "file" : "absent")) return collision(path);

    if (copy && expected) return await replace(target, write, copy);
    if (copy) await create(target, copy, mode);
    else if (expected) {
      if (!holds(target, expected)) return collision(path);
      fs.unlinkSync(target);
      prune(dirname(target), root);
    }
    return done;
  } catch (error) {
    return codeOf(error) === "EEXIST" ? collision(path) : diskFailure(content ? "write" : "delete", path, error);
  }
}

export const writeToDisk = (root: string, write: FileWrite): Promise<Result<void>> =>
  inTurn(() => checkAndWrite(root, write));
