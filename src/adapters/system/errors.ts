import { messageOf } from "../../core/contracts/result.ts";

/** Such as `ENOENT` or `SQLITE_BUSY`; empty if the error has no code. */
export const codeOf = (error: unknown): string =>
  error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : "";

const REASONS: Record<string, string> = {
  EACCES: "permission was denied",
  EPERM: "permission was denied",
  EROFS: "the file system is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file would be larger than this system allows",
  ENOENT: "it does not exist",
  ENOTDIR: "part of its path is not a folder",
  ENAMETOOLONG: "its name is too long",
  EMFILE: "too many files are open",
};

/** Why a system call failed, as a clause. Unlike the error's own message, it holds no host path. */
export function reasonOf(error: unknown): string {
  const code = codeOf(error);
  return REASONS[code] ?? (code ? `the system reported ${code}` : messageOf(error));
}

/** The result of `action`, or undefined where its failure needs no explanation. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
