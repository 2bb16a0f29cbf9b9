import { below, contains } from "../address/globs.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { paced, pacer } from "../contracts/pace.ts";
import { done, fail, ok, type Result } from "../contracts/result.ts";
import type { Change } from "../journal/writes.ts";
import type { FileWrite } from "../ports/files.ts";
import type { Written } from "../state/loop.ts";
import { sameBytes } from "../text/encoding.ts";
import { changed, reverse } from "./changes.ts";
import type { Context } from "./context.ts";
import { digesting } from "./digest.ts";

type Means = Pick<Context, "system" | "blobs"> & { checkout: Checkout };

const changedSince = (): Result<never> => fail(409, "changed-since", "It has been changed since the engine wrote it.");

/** Whether another of the paths is above or below this one, as when a file's name has become a folder's. */
const isCrossed = (sorted: readonly string[], path: string): boolean =>
  below(sorted, `${path}/`).length > 0 ||
  [...path.matchAll(/\//g)].some(({ index }) => contains(sorted, path.slice(0, index)));

/** What a file held before some changes, given what it holds now. */
async function original(
  now: Uint8Array | null,
  changes: readonly Change[],
  means: Means,
): Promise<Result<Uint8Array | null>> {
  let content = now;
  for (const change of changes.toReversed()) {
    const digest = await paced(digesting(content, means.system), means.system);
    if (digest === changes[0]?.before) break;
    // A write that a crash cut short, or that has been put back by hand.
    if (digest === change.before) continue;
    if (digest !== change.after) return changedSince();
    const earlier = await changed(content, reverse(change), means);
    if (!earlier.ok) return earlier;
    content = earlier.value;
  }
  return ok(content);
}

/** The writes that make a file what it was before its changes. */
async function planFile(path: string, changes: Change[], crossed: boolean, means: Means): Promise<Result<FileWrite[]>> {
  const { files } = means.checkout.root;
  const place = await files.locate(path);
  if (!place.ok) return place;
  const { kind, realPath } = place.value;
  if (realPath !== path || (kind !== "file" && kind !== "absent" && !crossed)) return changedSince();
  const now = kind === "file" ? await files.read(path) : ok(null);
  if (!now.ok) return now;
  const was = await original(now.value, changes, means);
  if (!was.ok) return was;

  const write = { path, expected: now.value, content: was.value, mode: changes[0]?.mode };
  // A file keeps its mode through a write, so one that took the place of a deleted file must go first.
  const hasOtherMode = changes.some(({ after }) => after === null) && place.value.mode !== write.mode;
  if (now.value && was.value && hasOtherMode) {
    return ok([
      { ...write, content: null },
      { ...write, expected: null },
    ]);
  }
  return ok(sameBytes(now.value, was.value) ? [] : [write]);
}

/** Each file's changes, and the files that a MOVE took something from it to. */
function byFile(writes: readonly Written[]): Map<string, { changes: Change[]; movedTo: string[] }> {
  const files: ReturnType<typeof byFile> = new Map();
  for (const [index, { order, change }] of writes.entries()) {
    const file = files.get(change.address) ?? { changes: [], movedTo: [] };
    files.set(change.address, file);
    file.changes.push(change);
    const previous = writes[index - 1];
    if (previous?.order === order && change.before && !change.edit?.batch) file.movedTo.push(previous.change.address);
  }
  return files;
}

/** Takes files back through some writes, given oldest first. It says which are as they were, and why others are left. */
export async function takeBack(
  writes: readonly Written[],
  means: Means,
): Promise<{ restored: Set<string>; left: Map<string, string> }> {
  const [files, pace] = [byFile(writes), pacer(means.system)];
  const [restored, left] = [new Set<string>(), new Map<string, string>()];
  // Undoing only the other half of a MOVE would leave what it moved nowhere.
  const leave = (path: string, reason: string): void => {
    if (left.has(path) || restored.has(path)) return;
    left.set(path, reason);
    for (const destination of files.get(path)?.movedTo ?? []) {
      leave(destination, `It holds what was moved from ${path}, which could not be put back.`);
    }
  };

  const sorted = [...files.keys()].sort();
  const plans = new Map<string, FileWrite[]>();
  for (const [path, { changes }] of files) {
    const plan = await planFile(path, changes, isCrossed(sorted, path), means);
    if (plan.ok) plans.set(path, plan.value);
    else leave(path, plan.problem.detail);
    await pace();
  }

  // Newest first: what took over a name must go before what had it comes back.
  for (const [path, plan] of [...plans].reverse()) {
    if (left.has(path)) continue;
    let outcome = done;
    for (const write of plan) if (outcome.ok) outcome = await means.checkout.write(write);
    if (outcome.ok) restored.add(path);
    else leave(path, outcome.problem.detail);
    await pace();
  }
  return { restored, left };
}
