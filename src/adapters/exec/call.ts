import * as v from "valibot";
import { isOutside } from "../../core/address/address.ts";
import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Files, Place } from "../../core/ports/files.ts";

/** A call's options. `usage` tells the caller which ones there are. */
export function readOptions<Schema extends v.GenericSchema>(
  executor: string,
  schema: Schema,
  options: unknown,
  usage: string,
): Result<v.InferOutput<Schema>> {
  const read = v.safeParse(schema, options);
  if (read.success) return ok(read.output);
  const [issue] = read.issues;
  const name = JSON.stringify(v.getDotPath(issue));
  const detail =
    issue.expected === "never"
      ? `${executor} has no option ${name}.`
      : `The option ${name} has a value or name that ${executor} cannot use.`;
  return fail(400, "bad-options", detail, { recovery: usage });
}

/** `recovery` says what belongs in the body. */
export function checkSource(body: string, recovery: string): Result<void> {
  if (!body.trim()) return fail(400, "empty-command", "There is nothing to run.", { recovery });
  if (!body.includes("\0")) return done;
  return fail(400, "invalid-command", "The body holds a NUL character.", { recovery: "Write it as an escape." });
}

/** Where a path leads, unless that is outside the root. */
export async function placeInRoot(files: Files, path: string): Promise<Place | undefined> {
  const place = await files.locate(path);
  return place.ok && !isOutside(place.value.realPath) ? place.value : undefined;
}
