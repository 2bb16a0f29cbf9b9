import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import { isProjected } from "../../formats/table.ts";
import { type Candidate, MAX_LINES_BYTES, type Sieve, sift } from "./ripgrep.ts";
import type { Entry, Shelf } from "./shelf.ts";
import { isBinaryFile, isLong } from "./texts.ts";

/** Below this, starting ripgrep costs more than it saves. */
const WORTH_SIFTING_BYTES = 1 << 20;

/**
 * The sizes of the files that were fit for ripgrep when first seen. This only picks a file's route, and either route
 * reads it afresh and gives the same answer, so it need not be current.
 */
const siftable = new Map<string, number>();

/** ripgrep would read all of a large binary, see the wrong text in a PDF, and take `-` for its input. */
async function isSiftable(shelf: Shelf, entry: Entry, maxFileBytes: number): Promise<boolean> {
  const { path, realPath, size } = entry;
  if (realPath !== undefined || size > maxFileBytes || path === "-" || isProjected(mimetypeOf(path))) return false;
  return !isLong(entry) || !(await isBinaryFile(shelf, entry).catch(() => true));
}

/** The files among `paths` that the matcher has to see. */
export async function* candidatesOf(
  shelf: Shelf,
  sieve: Sieve,
  paths: readonly string[],
  maxFileBytes: number,
): AsyncGenerator<Candidate> {
  for (const entry of await shelf.entries(paths.filter((path) => !siftable.has(path)))) {
    if (entry && (await isSiftable(shelf, entry, maxFileBytes))) siftable.set(entry.path, entry.size);
  }
  const [small, large, direct]: [string[], string[], string[]] = [[], [], []];
  let bytes = 0;
  for (const path of paths) {
    const size = siftable.get(path);
    (size === undefined || size > maxFileBytes ? direct : size > MAX_LINES_BYTES ? large : small).push(path);
    bytes += size ?? 0;
  }
  const isWorthIt = bytes >= WORTH_SIFTING_BYTES;
  const forget = (path: string): boolean => siftable.delete(path);
  if (isWorthIt) {
    yield* sift(sieve, small, forget);
    yield* sift({ ...sieve, isStreamed: true }, large, forget);
  }
  for (const path of isWorthIt ? direct : paths) yield { path };
}
