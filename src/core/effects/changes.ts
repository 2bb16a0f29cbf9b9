import type { Checkout } from "../checkout/checkout.ts";
import { type Job, paced } from "../contracts/pace.ts";
import { done, ok, type Result } from "../contracts/result.ts";
import type { Change } from "../journal/writes.ts";
import type { System } from "../ports/system.ts";
import type { Slot, Stored } from "../resources/resource.ts";
import { isText, outlined } from "../resources/stored.ts";
import { encode } from "../text/encoding.ts";
import { patched } from "../text/patch.ts";
import { type Hunk, invert } from "../text/splices.ts";
import type { Context } from "./context.ts";
import { digesting } from "./digest.ts";
import { collision } from "./review.ts";

/** A whole file above this size is kept as a blob, so that opening a workspace does not load it. */
const INLINE_BYTES = 256 * 1024;

const NO_BYTES = new Uint8Array();

type Content = Pick<Stored, "bytes" | "text" | "outline" | "mode">;

/** A change with the content on both sides of it, for review. */
export interface PlannedChange {
  change: Change;
  before?: Content;
  after?: Content;
}

export const isEntry = (address: string): boolean => address.startsWith("worker://");

export const textContent = (text: string): Content => ({ text, bytes: encode(text) });

/** Plans to make a slot hold `after`, or nothing. `hunks` say how, where only part of it changes. */
export function* planChange(
  { address, stored: before }: Slot,
  after: Content | undefined,
  system: System,
  hunks?: Hunk[],
): Job<PlannedChange> {
  const sides = [before, after];
  const inline =
    isEntry(address) || sides.every((side) => !side || (side.bytes.length <= INLINE_BYTES && isText(side)));
  const whole = inline && !hunks ? [{ at: 0, removed: before?.text ?? "", inserted: after?.text ?? "" }] : undefined;
  const mode = before?.mode ?? after?.mode;
  const [was, is] = [yield* digesting(before?.bytes, system), yield* digesting(after?.bytes, system)];
  return { change: { address, before: was, after: is, hunks: hunks ?? whole, mode }, before, after };
}

/** Plans to change parts of a slot's text. */
export function* planHunks(slot: Slot, hunks: Hunk[], system: System): Job<PlannedChange & { after: Stored }> {
  const bytes = yield* patched(slot.stored?.bytes ?? NO_BYTES, hunks);
  const after = yield* outlined({ address: slot.address, bytes, binary: false });
  return { ...(yield* planChange(slot, after, system, hunks)), after };
}

export const reverse = ({ address, before, after, hunks, mode }: Change): Change => ({
  address,
  before: after,
  after: before,
  hunks: hunks && invert(hunks),
  mode,
});

/** A file's bytes, or null if it is absent. It must be where it was: a link put in its way is a collision. */
async function contentOf(path: string, { root: { files } }: Checkout): Promise<Result<Uint8Array | null>> {
  const place = await files.locate(path);
  if (!place.ok) return place;
  const { kind, realPath } = place.value;
  if (realPath !== path || (kind !== "file" && kind !== "absent")) return collision(`${path} has been replaced`);
  return kind === "file" ? files.read(path) : ok(null);
}

/** What `change` makes of the content that it was computed from. */
export async function changed(
  content: Uint8Array | null,
  change: Change,
  { blobs, system }: Pick<Context, "blobs" | "system">,
): Promise<Result<Uint8Array | null>> {
  if (change.after === null) return ok(null);
  return change.hunks
    ? ok(await paced(patched(content ?? NO_BYTES, change.hunks), system))
    : blobs.getBlob(change.after);
}

function applyToEntry({ address, before, after, hunks = [] }: Change, context: Context): Result<void> {
  const [, owner, path = ""] = /^worker:\/\/(~?)\/(.*)$/s.exec(address) ?? [];
  const text = (owner ? context.self.entries : context.shared).get(path);
  const now = text === undefined ? null : context.system.digest(text);
  if (now === after) return done;
  if (now !== before) return collision(`${address} has just been changed by someone else`);
  context[owner ? "record" : "recordShared"]({ type: "entry", path, hunks: after === null ? null : hunks });
  return done;
}

/** Lands a change if its target still holds what it was computed from. One that has landed already is no fault. */
export async function applyChange(change: Change, context: Context): Promise<Result<void>> {
  const { checkout, system } = context;
  if (isEntry(change.address) || !checkout) return applyToEntry(change, context);

  const current = await contentOf(change.address, checkout);
  if (!current.ok) return current;
  const now = await paced(digesting(current.value, system), system);
  if (now === change.after) {
    if (current.value) await checkout.root.files.tidy?.(change.address, current.value);
    return ok(await checkout.wrote(change.address, now !== null));
  }
  if (now !== change.before) return collision(`${change.address} has just been changed by someone else`);

  const content = await changed(current.value, change, context);
  if (!content.ok) return content;
  return checkout.write({ path: change.address, expected: current.value, content: content.value, mode: change.mode });
}
