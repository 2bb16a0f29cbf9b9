import type { Scope, Selection, TransferStatement } from "../../parser/index.ts";
import { paced } from "../contracts/pace.ts";
import { type Failure, fail } from "../contracts/result.ts";
import { planBatch } from "../edits/batch.ts";
import { type Cargo, takesAll, textCargo } from "../edits/cargo.ts";
import { refuser } from "../edits/refusals.ts";
import type { Edit } from "../edits/splice.ts";
import { planWhole, withFacts } from "../edits/whole.ts";
import { isEntry, type PlannedChange, planChange } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import { type PlannedWrite, refusedWrite } from "../effects/write.ts";
import type { Curation, Draft } from "../journal/rows.ts";
import { selectRows } from "../log/select.ts";
import type { Slot } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { sameBytes } from "../text/encoding.ts";
import { intersect } from "../text/intervals.ts";
import { Lines } from "../text/lines.ts";
import { isEdge, isWhole } from "../text/scope.ts";
import { planDeletion } from "./kill.ts";
import { draftOf, failing, type Plan, type Step } from "./step.ts";

type TransferStep = Step<TransferStatement>;

/** Whether what arrives becomes lines of the text that is there, and not the whole content. */
const isSplicedInto = ({ stored }: Slot, scope: Scope | null): boolean =>
  stored !== undefined && scope !== null && (stored.text !== undefined || !isWhole(scope));

/** Gives the cargo, or else the row that refuses the step. */
async function take(locator: Locator, step: TransferStep, asText: boolean, context: Context): Promise<Cargo | Plan> {
  const { source } = step.statement;
  // A whole file or entry goes byte for byte, whatever it holds.
  const isIntact = takesAll(source) && !asText && locator.address.channel === undefined;
  const loaded = isIntact ? await locator.scheme.load?.(locator.address, context) : undefined;
  if (loaded) return loaded.ok ? loaded.value : failing(step, loaded);

  const read = await locator.read();
  if (!read.ok) return failing(step, read);
  if (isIntact && read.value.stored) return read.value.stored;
  const cargo = await textCargo(read.value, source, context);
  if (cargo.ok) return cargo.value;
  return { rows: [refuser(read.value, context)({ draft: draftOf(step), scope: source.scope }, cargo.problem)] };
}

const refuse = (draft: Draft, { problem }: Failure): PlannedWrite => refusedWrite({ receipts: [draft] }, problem);

const insertion = ({ text = "" }: Cargo, scope: Scope | null, draft: Draft): Edit => ({
  draft,
  scope,
  matcher: null,
  body: text,
});

/** Where there is nothing yet, a scope must describe all of what arrives. */
function coversAll(scope: Scope, { text = "" }: Cargo): boolean {
  const [first, last = first, ...columns] = scope.marks;
  return isEdge(scope) || isWhole(scope) || (first === 1 && last === new Lines(text).count && columns.length === 0);
}

async function deliver(
  cargo: Cargo,
  slot: Slot,
  scope: Scope | null,
  draft: Draft,
  context: Context,
): Promise<PlannedWrite> {
  const { address, stored } = slot;
  if (cargo.text === undefined ? isEntry(address) || stored?.text !== undefined : stored?.binary) {
    const recovery = "Copy or move it whole, to a new file.";
    return refuse(draft, fail(415, "binary", "Text and binary content cannot go into one another.", { recovery }));
  }
  if (isSplicedInto(slot, scope)) return planBatch(slot, [insertion(cargo, scope, draft)], context, false);
  if (stored && sameBytes(stored.bytes, cargo.bytes)) return { changes: [], receipts: [{ ...draft, status: 304 }] };
  if (stored && !scope) {
    const recovery = "Give it a scope: <1,-1> replaces it and <-1> appends.";
    return refuse(draft, fail(409, "destination-exists", `${address} exists, with other content.`, { recovery }));
  }
  if (scope && !coversAll(scope, cargo)) {
    const [detail, recovery] = [
      `${address} does not exist, so it has no such lines.`,
      "Leave out its scope to create it.",
    ];
    return refuse(draft, fail(404, "destination-region-not-found", detail, { recovery }));
  }
  return {
    changes: [await paced(planChange(slot, cargo, context.system), context.system)],
    receipts: [{ ...draft, status: stored ? 200 : 201 }],
    superseded: (text) => planWhole(slot, text, [draft], context, true),
  };
}

/** A write, and the removal that follows it, under one row that lists what they do. */
function reported(write: PlannedWrite, removal: PlannedChange[] = []): PlannedWrite {
  const { superseded, collided } = write;
  const changes = [...write.changes, ...removal];
  const effects = changes.map(({ change: { address, before, after } }) => ({
    path: address,
    effect: before === null ? "create" : after === null ? "delete" : "update",
  }));
  const rowOf = (receipt: Draft): Draft =>
    changes.length === 0 ? receipt : withFacts(receipt, { status: receipt.status === 201 ? 201 : 200 }, { effects });
  // A reviewer's text is for the one file that they were shown.
  const isAmendable = superseded && removal.every(({ change }) => isEntry(change.address));
  return {
    changes,
    receipts: write.receipts.slice(0, 1).map(rowOf),
    superseded: isAmendable ? async (text) => reported(await superseded(text), removal) : undefined,
    collided: collided && (async (cause) => (await collided(cause)).slice(0, 1)),
  };
}

/** The half that is at fault, before one that was only held back by it. */
function failureOf({ receipts }: PlannedWrite): PlannedWrite | undefined {
  const causes = receipts.filter(({ problem }) => problem).sort((a, b) => a.status - b.status);
  return causes.length > 0 ? { changes: [], receipts: causes.slice(0, 1) } : undefined;
}

const removalOf = ({ scope, matcher }: Selection, draft: Draft): Edit => ({
  draft,
  scope: scope ?? (matcher ? null : { marks: [1, -1] }),
  matcher,
  body: "",
  byLine: true,
});

async function move(from: Slot, to: Slot, cargo: Cargo, step: TransferStep, context: Context): Promise<PlannedWrite> {
  const { source, destination } = step.statement;
  const draft = draftOf(step);
  const removal = removalOf(source, draft);
  if (from.address === to.address) {
    if (!destination.scope) {
      const recovery = "Name another destination, or give it a scope.";
      return refuse(draft, fail(409, "same-place", `${to.address} is both source and destination.`, { recovery }));
    }
    const both = await planBatch(to, [insertion(cargo, destination.scope, draft), removal], context, false);
    return failureOf(both) ?? reported(both);
  }
  const written = await deliver(cargo, to, destination.scope, draft, context);
  const removed = takesAll(source)
    ? planDeletion(from, draft, context)
    : await planBatch(from, [removal], context, false);
  return failureOf(written) ?? failureOf(removed) ?? reported(written, removed.changes);
}

function retirement(locator: Locator, { lines }: Cargo, context: Context): Curation {
  const selected = selectRows(context.self.log, locator.address.path);
  const rows = (selected.ok ? selected.value.items : []).flatMap((item) =>
    lines ? intersect(lines, item.lines).map((taken) => ({ row: item.index, lines: taken })) : [{ row: item.index }],
  );
  return { action: lines ? "trim" : "retire", rows };
}

function whyNoDestination({ matcher }: Selection, { address }: Locator): Failure | undefined {
  if (matcher) {
    return fail(400, "pattern-on-destination", "A pattern chooses from the source, not in the destination.", {
      recovery: "Give the destination a scope instead.",
    });
  }
  if (address.scheme !== "log") return undefined;
  return fail(400, "log-destination", "Nothing can be put into the log.", { recovery: "NOTE adds to it." });
}

/** COPY, and MOVE, which writes the destination and then removes what it took. */
export async function transfer(step: TransferStep, context: Context): Promise<Plan> {
  const { op, source, destination } = step.statement;
  const [from, to] = [locate(source.target, op, context), locate(destination.target, op, context)];
  if (!from.ok) return failing(step, from);
  if (!to.ok) return failing(step, to);
  const misdirected = whyNoDestination(destination, to.value);
  if (misdirected) return failing(step, misdirected);

  const slot = await to.value.slot();
  const cargo = await take(from.value, step, slot.ok && isSplicedInto(slot.value, destination.scope), context);
  if (!("bytes" in cargo)) return cargo;
  if (!slot.ok) return failing(step, slot);
  if (cargo.lines?.length === 0) return { rows: [draftOf(step, { status: 204, facts: { matched: 0 } })] };

  if (op === "MOVE" && from.value.address.scheme !== "log") {
    const origin = await from.value.slot();
    return origin.ok ? { writes: [await move(origin.value, slot.value, cargo, step, context)] } : failing(step, origin);
  }
  const written = await deliver(cargo, slot.value, destination.scope, draftOf(step), context);
  return { writes: [reported(written)], curation: op === "MOVE" ? retirement(from.value, cargo, context) : undefined };
}
