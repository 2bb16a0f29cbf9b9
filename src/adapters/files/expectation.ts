import { type Failure, fail } from "../../core/contracts/result.ts";

/** Null stands for an absent file. */
export function sameContent(a: Uint8Array | null, b: Uint8Array | null): boolean {
  if (!a || !b) return a === b;
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export const collision = (path: string): Failure =>
  fail(409, "edit-collision", `${path} is not as it was last seen, so nothing was written.`, {
    recovery: "READ it again, then redo the change.",
  });

export const noSuchFile = (path: string): Failure => fail(404, "file-not-found", `There is no file at ${path}.`);
