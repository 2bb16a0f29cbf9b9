import { lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import type { Place } from "../../core/ports/files.ts";
import { attempt } from "../system/errors.ts";
import { leadsNowhere } from "./disk-problems.ts";

/** As a Place, with `realPath` absolute. */
function follow(path: string): Place {
  try {
    const stats = statSync(path);
    const realPath = realpathSync.native(path);
    if (stats.isFile()) return { realPath, kind: "file", size: stats.size, mode: stats.mode & 0o777 };
    return { realPath, kind: stats.isDirectory() ? "folder" : "other", size: 0 };
  } catch (error) {
    if (!leadsNowhere(error)) throw error;
  }
  const parent = follow(dirname(path));
  const creatable = parent.kind === "absent" || (parent.kind === "folder" && !attempt(() => lstatSync(path)));
  return { realPath: join(parent.realPath, basename(path)), kind: creatable ? "absent" : "other", size: 0 };
}

/** Throws what the file system does, unless the path merely leads nowhere. */
export function placeOf(root: string, path: string): Place {
  const place = follow(join(root, path));
  return { ...place, realPath: relative(root, place.realPath).replaceAll(sep, "/") };
}
