import { type Failure, fail } from "../../core/contracts/result.ts";

export const collision = (path: string): Failure =>
  fail(409, "edit-collision", `${path} is not as it was last seen, so nothing was written.`, {
    recovery: "READ it again, then redo the change.",
  });

export const noSuchFile = (path: string): Failure => fail(404, "file-not-found", `There is no file at ${path}.`);
