import * as v from "valibot";
import { Instant } from "../../decisions/documents.ts";
import { Identifier } from "../../decisions/identity.ts";
import { Whole } from "../../decisions/outcomes.ts";
import { SIGNED } from "../signed.ts";

/** A declaration is never changed. A later revision of the same name replaces it. */
export const revisionOf = (prefix: string) => ({
  "revision/no": Whole,
  "supersedes/ref": v.optional(Identifier(prefix)),
  "expires-at": v.optional(Instant),
  ...SIGNED,
});

export const expiryOf = ({ "expires-at": at }: { "expires-at"?: string }): number =>
  at === undefined ? Infinity : Date.parse(at);
