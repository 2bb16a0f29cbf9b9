import { type Failure, fail } from "../../core/contracts/result.ts";
import { codeOf, reasonOf } from "../system/errors.ts";

type Kind = [status: number, kind: string, recovery: string];

const DENIED: Kind = [403, "permission-denied", "Change the permissions of the file or its folder."];
const FULL: Kind = [507, "disk-full", "Free some space, then try again."];
const OTHER: Kind = [500, "disk-failed", "Check the disk that holds the checkout."];

const KINDS: Record<string, Kind> = {
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: [403, "permission-denied", "Work on a writable copy of the checkout."],
  ENOSPC: FULL,
  EDQUOT: FULL,
  EFBIG: FULL,
  ENAMETOOLONG: [400, "invalid-path", "Use a shorter path."],
};

export function diskFailure(verb: string, path: string, error: unknown): Failure {
  if (path.includes("\0")) {
    return fail(400, "invalid-path", `${JSON.stringify(path)} holds a NUL character.`, { recovery: "Leave it out." });
  }
  const [status, kind, recovery] = KINDS[codeOf(error)] ?? OTHER;
  return fail(status, kind, `Cannot ${verb} ${path || "the root"}: ${reasonOf(error)}.`, { recovery });
}

export const readOnlyFile = (path: string): Failure =>
  fail(403, "permission-denied", `Cannot write ${path}: it is read-only.`, { recovery: "Make it writable first." });

/** The path leads nowhere: a part of it is missing, is a file, or is a loop of links. */
export const leadsNowhere = (error: unknown): boolean => ["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error));
