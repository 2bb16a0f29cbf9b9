import { adapterBinding } from "../authority/entries.ts";
import { pacer } from "../contracts/pace.ts";
import { done, isKind, type Problem, problem, type Result } from "../contracts/result.ts";
import type { Draft } from "../journal/rows.ts";
import type { Write } from "../journal/writes.ts";
import { fileScheme } from "../resources/files.ts";
import { sameBytes } from "../text/encoding.ts";
import { applyChange, isEntry, type PlannedChange } from "./changes.ts";
import { type Context, finishSteps, openTurn } from "./context.ts";
import { unifiedDiff } from "./diff.ts";
import { collision, refused, review } from "./review.ts";

/** Changes that stand or fall together, and the rows that report them. */
export interface PlannedWrite {
  changes: PlannedChange[];
  receipts: Draft[];
  /** The same write with a reviewer's text as the whole file. */
  superseded?(text: string): Promise<PlannedWrite>;
  /** The rows for a collision, showing the lines as they are now. */
  collided?(problem: Problem): Promise<Draft[]>;
}

const amendmentRefused = problem(400, "rejected", "The user offered other text, which this operation cannot take.");

export const refusedWrite = ({ receipts }: Pick<Write, "receipts">, problem: Problem): PlannedWrite => ({
  changes: [],
  receipts: receipts.map((receipt) => refused(receipt, problem)),
});

async function refuse(write: Pick<PlannedWrite, "receipts" | "collided">, cause: Problem): Promise<PlannedWrite> {
  const receipts = isKind(cause, "edit-collision") ? await write.collided?.(cause) : undefined;
  return receipts ? { changes: [], receipts } : refusedWrite(write, cause);
}

const fileChanges = ({ changes }: PlannedWrite): PlannedChange[] =>
  changes.filter(({ change }) => !isEntry(change.address));

/** While a person was deciding, the content, the members, the ignore rules or the folders may have changed. */
async function stillAllowed(write: PlannedWrite, context: Context): Promise<Result<void>> {
  for (const { change, before } of fileChanges(write)) {
    const slot = await fileScheme.slot?.({ scheme: "file", authority: "", path: change.address }, context);
    if (slot && !slot.ok) return slot;
    if (slot?.value.address !== change.address) return collision(`${change.address} has been replaced by a link`);
    if (!sameBytes(slot.value.stored?.bytes ?? null, before?.bytes ?? null)) {
      return collision(`${change.address} has been changed since this was proposed`);
    }
  }
  return done;
}

/** One proposal covers every file of the step. Entries need none. */
async function reviewed(writes: PlannedWrite[], context: Context): Promise<PlannedWrite[]> {
  const proposed = writes.filter((write) => fileChanges(write).length > 0);
  const [changes, drafts] = [proposed.flatMap(fileChanges), proposed.flatMap((write) => write.receipts)];
  if (proposed.length === 0) return writes;
  const targets = changes.map(({ change }) => change.address);

  const verdict = await review(
    {
      subject: context.system.digest(changes.map(({ change }) => [change.address, change.before, change.after]).join()),
      drafts,
      profile: {
        op: drafts[0]?.op ?? "EDIT",
        targets,
        files: changes.length,
        bytes: changes.reduce((sum, { after }) => sum + (after?.bytes.length ?? 0), 0),
      },
      describe: async () => ({
        op: drafts[0]?.op ?? "EDIT",
        targets,
        diff: await unifiedDiff(changes, context.system),
        aside: drafts.map(({ facts }) => facts?.aside).find((aside) => typeof aside === "string"),
      }),
    },
    context,
  );
  const wasAsked = verdict.ok && verdict.value.byPerson;
  if (wasAsked) await context.checkout?.reconsider(targets);

  const settle = async (write: PlannedWrite): Promise<PlannedWrite> => {
    if (fileChanges(write).length === 0) return write;
    const allowed = wasAsked ? await stillAllowed(write, context) : verdict;
    if (!allowed.ok) return refuse(write, allowed.problem);
    const body = verdict.ok ? verdict.value.body : undefined;
    if (body === undefined) return write;
    return write.superseded?.(body) ?? refusedWrite(write, amendmentRefused);
  };
  const [settled, pace] = [[] as PlannedWrite[], pacer(context.system)];
  for (const write of writes) {
    settled.push(await settle(write));
    await pace();
  }
  return settled;
}

/** A change with no hunks can be finished or undone only from the whole of each side. */
async function keepBlobs(write: PlannedWrite, { blobs }: Context): Promise<PlannedWrite> {
  const keep = (key: string | null, bytes?: Uint8Array): Promise<Result<void>> | Result<void> =>
    key && bytes ? blobs.putBlob(key, bytes) : done;
  for (const { change, before, after } of write.changes.filter(({ change }) => !change.hunks)) {
    for (const kept of [await keep(change.before, before?.bytes), await keep(change.after, after?.bytes)]) {
      if (!kept.ok) return refusedWrite(write, kept.problem);
    }
  }
  return write;
}

/** Reviews the writes, commits the intent, lands them and records their rows. Returns whether all of them landed. */
export async function performWrites(steps: number[], planned: PlannedWrite[], context: Context): Promise<boolean> {
  const accepted = await reviewed(planned, context);
  const ready = await Promise.all(accepted.map((write) => keepBlobs(write, context)));
  if (context.signal.aborted) return false;
  if (ready.every((write) => write.changes.length === 0)) {
    const rows = ready.flatMap((write) => write.receipts);
    finishSteps(context, steps, rows);
    return rows.every((row) => !row.problem);
  }

  const writes = ready.map(({ changes, receipts }) => ({ changes: changes.map(({ change }) => change), receipts }));
  const intent = { type: "write.begun", steps, writes, ...context.stamp() } as const;
  if (ready.every((write) => fileChanges(write).length === 0)) context.record(intent);
  else if (
    !(await context.intend(
      { ...intent, entry: adapterBinding("file-write", context.system) },
      context.admission?.rules,
    ))
  )
    return false;
  return landWrites(context, ready);
}

/** Lands the writes that the turn has begun, whether just now or before a crash. */
export async function landWrites(context: Context, planned: readonly PlannedWrite[] = []): Promise<boolean> {
  const { steps = [], writes = [] } = openTurn(context).writing ?? {};
  const [landed, rows]: [number[], Draft[][]] = [[], []];
  const pace = pacer(context.system);
  for (const [index, write] of writes.entries()) {
    await pace();
    let [count, outcome] = [0, done];
    for (const change of write.changes) {
      outcome = await applyChange(change, context);
      if (!outcome.ok) break;
      count++;
    }
    landed.push(count);
    if (outcome.ok) rows.push(write.receipts);
    else {
      const problem = count > 0 ? { ...outcome.problem, destinationWritten: true } : outcome.problem;
      rows.push((await refuse(planned[index] ?? write, problem)).receipts);
    }
  }
  context.record({ type: "write.ended", landed });
  finishSteps(context, steps, rows.flat());
  return rows.flat().every((row) => !row.problem);
}
