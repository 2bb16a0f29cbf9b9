import { dirname } from "node:path";
import type { Remote } from "comlink";
import { done, ok, type Result } from "../../core/contracts/result.ts";
import { type PathList, pack } from "./path-list.ts";
import type { Pool } from "./threads/pool.ts";
import type { WorkerApi } from "./worker.ts";
import { lanesFor } from "./workers.ts";

/** Some files, divided so that workers can take their stamps. */
export interface Division {
  count: number;
  shares: { from: number; files: PathList; folders: PathList }[];
}

/** A smaller share would cost more to hand over than it evens out. */
const LEAST_SHARE = 400;
/** A worker holds all of a share's paths at once. */
const MOST_SHARE = 8000;

function foldersOf(paths: readonly string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); folder !== "." && !folders.has(folder); folder = dirname(folder))
      folders.add(folder);
  }
  return [...folders];
}

/** The shares shrink, so that workers finish together even though one has lost time to the query itself. */
export function divide(root: string, files: readonly string[]): Division {
  const absolute = (paths: string[]): PathList => pack(paths.map((path) => `${root}/${path}`));
  const lanes = lanesFor(files.length);
  const shares: Division["shares"] = [];
  for (let from = 0, size = 0; from < files.length; from += size) {
    size = Math.min(MOST_SHARE, Math.max(LEAST_SHARE, Math.ceil((files.length - from) / (2 * lanes))));
    const some = files.slice(from, from + size);
    shares.push({ from, files: absolute(some), folders: absolute(foldersOf(some)) });
  }
  return { count: files.length, shares };
}

/** Looking at every file is most of a query's cost, so it is shared out. A few are left to the index's `own` worker. */
export async function stampsOf(
  { count, shares }: Division,
  workers: Pool<WorkerApi>,
  own: Remote<WorkerApi>,
): Promise<Result<Float64Array>> {
  const stamps = new Float64Array(count);
  const left = shares.toReversed();

  async function work(worker: Remote<WorkerApi>): Promise<Result<void>> {
    for (let share = left.pop(); share; share = left.pop()) {
      stamps.set(await worker.stamps(share.files, share.folders), share.from);
    }
    return done;
  }

  const lanes = Math.min(lanesFor(count), shares.length);
  const results = await Promise.all(lanes > 1 ? Array.from({ length: lanes }, () => workers.run(work)) : [work(own)]);
  return results.find((result) => !result.ok) ?? ok(stamps);
}
