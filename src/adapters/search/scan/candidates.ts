import { type Candidate, MAX_LINES_BYTES, type Sieve, sift } from "./ripgrep.ts";
import type { Entry, Shelf } from "./shelf.ts";
import { isBinaryFile, isLong, isProjectedFile } from "./texts.ts";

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
  if (realPath !== undefined || size > maxFileBytes || path === "-" || isProjectedFile(path)) return false;
  return !isLong(entry) || !(await isBinaryFile(shelf, entry).catch(() => true));
}

/** Files by the way they go: to ripgrep, with `large` apart, or `direct` to the matcher. */
interface Routes {
  small: string[];
  large: string[];
  direct: string[];
  /** How much ripgrep would read. */
  bytes: number;
}

function routesOf(paths: readonly string[], maxFileBytes: number): Routes {
  const routes: Routes = { small: [], large: [], direct: [], bytes: 0 };
  paths.forEach((path) => {
    const size = siftable.get(path) ?? Number.NaN;
    (size <= maxFileBytes ? (size > MAX_LINES_BYTES ? routes.large : routes.small) : routes.direct).push(path);
    routes.bytes += size || 0;
  });
  return routes;
}

/** Looks at the files that are not known to be fit for ripgrep, and says whether any is. */
async function admit(shelf: Shelf, paths: readonly string[], maxFileBytes: number): Promise<boolean> {
  const known = siftable.size;
  for (const entry of await shelf.entries(paths)) {
    if (entry && (await isSiftable(shelf, entry, maxFileBytes))) siftable.set(entry.path, entry.size);
  }
  return siftable.size > known;
}

/** The files among `paths` that the matcher has to see. */
export async function* candidatesOf(
  shelf: Shelf,
  sieve: Sieve,
  paths: readonly string[],
  maxFileBytes: number,
): AsyncGenerator<Candidate> {
  const assumed = routesOf(paths, maxFileBytes);
  const isChanged = await admit(shelf, assumed.direct, maxFileBytes);
  const { small, large, direct, bytes } = isChanged ? routesOf(paths, maxFileBytes) : assumed;
  const isWorthIt = bytes >= WORTH_SIFTING_BYTES;
  if (isWorthIt) {
    const forget = (path: string): boolean => siftable.delete(path);
    // With a second thread ripgrep looks at each path once, not three times, but holds a file's whole report in memory.
    yield* sift(sieve, 2, small, forget);
    yield* sift(sieve, 1, large, forget);
  }
  for (const path of isWorthIt ? direct : paths) yield { path };
}
