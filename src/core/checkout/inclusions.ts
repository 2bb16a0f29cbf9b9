import { isOutside, normalisePath } from "../address/address.ts";
import { globTest, isGlob } from "../address/globs.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Files } from "../ports/files.ts";
import { inGitFolder } from "./exclusions.ts";
import type { Repository } from "./repository.ts";

/** A glob that makes files members whether or not git tracks them. */
export interface Inclusion {
  glob: string;
  /** A model's never admits what git ignores. */
  byModel: boolean;
  /** Nothing outside this can match, so nothing else is walked. */
  folder: string;
  matches(path: string): boolean;
}

/** The glob starts at the root, and a folder takes everything below it. */
export function inclusionOf(glob: string, byModel = false): Inclusion {
  const path = normalisePath(glob).replace(/\/$/, "") || "**";
  const segments = path.split("/");
  const fixed = segments.findIndex((segment) => isGlob(segment) || /[{(]/.test(segment));
  const [itself, inside] = [globTest(path, { dot: true }), globTest(`${path}/**`, { dot: true })];
  const folder = segments.slice(0, fixed < 0 ? undefined : fixed).join("/");
  return { glob, byModel, folder, matches: (file) => file === path || itself(file) || inside(file) };
}

async function matchesOf({ folder, matches }: Inclusion, files: Files): Promise<Result<string[]>> {
  const place = await files.locate(folder);
  if (!place.ok) return place;
  if (inGitFolder(folder) || place.value.kind === "absent" || place.value.kind === "other") return ok([]);
  const found = place.value.kind === "file" ? ok([folder]) : await files.walk(folder);
  return found.ok ? ok(found.value.filter(matches)) : found;
}

export async function listIncluded(
  inclusions: readonly Inclusion[],
  { files, repository }: { files: Files; repository?: Repository },
): Promise<Result<string[]>> {
  let paths: string[] = [];
  for (const inclusion of inclusions) {
    const found = await matchesOf(inclusion, files);
    if (!found.ok) return found;
    const ignored = inclusion.byModel
      ? await repository?.git.ignored(found.value.filter((path) => !isOutside(path)))
      : undefined;
    // Where git cannot say what it ignores, a model's glob admits nothing.
    const refused = new Set(ignored && (ignored.ok ? ignored.value : found.value));
    paths = paths.concat(found.value.filter((path) => !refused.has(path)));
  }
  return ok(paths);
}
