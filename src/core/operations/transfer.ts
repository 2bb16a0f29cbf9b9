import type { Selection, TransferStatement } from "../../parser/index.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { planBatch } from "../edits/batch.ts";
import { linesTouched, matchesIn } from "../edits/select.ts";
import type { Edit } from "../edits/splice.ts";
import { planWhole, withFacts } from "../edits/whole.ts";
import { type PlannedChange, planChange, textContent } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Curation, Draft } from "../journal/rows.ts";
import { selectRows } from "../log/select.ts";
import type { Slot, Stored } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { sameBytes } from "../text/encoding.ts";
import { type Interval, intersect, subtract } from "../text/intervals.ts";
import { Lines } from "../text/lines.ts";
import { isEdge, isWhole, resolveScope } from "../text/scope.ts";
import { planDeletion } from "./kill.ts";
import { draftOf, failing, type Plan, type Step } from "./step.ts";

/** What a transfer carries. `lines` are the ones it was taken from, unless it is a whole resource. */
interface Cargo extends Pick<Stored, "bytes" | "text" | "mode"> {
  lines?: Interval[];
}

const takesAll = ({ scope, matcher }: Selection): boolean => !matcher && (!scope || isWhole(scope));

async function take(locator: Locator, source: Selection, intoText: boolean, context: Context): Promise<Result<Cargo>> {
  // A whole file goes byte for byte, whatever it holds.
  const whole = takesAll(source) && !intoText && locator.address.channel === undefined;
  if (whole && locator.scheme.load) return locator.scheme.load(locator.address, context);

  const read = await locator.read();
  if (!read.ok) return read;
  const { lines, gone = [], stored, address } = read.value;
  if (stored && !stored.binary && stored.text === undefined) {
    return fail(
      415,
      "not-utf8",
      `${address} is not valid UTF-8, so it can only be copied or moved whole, to a new file.`,
    );
  }
  const textOf = (chosen: Interval[]): string =>
    subtract(chosen, gone)
      .map(([first, last]) => lines.text.slice(lines.start(first), lines.start(last + 1)))
      .join("");
  if (source.matcher) {
    const found = await matchesIn(read.value, source.matcher, source.scope, context);
    if (!found.ok) return found;
    const touched = linesTouched(read.value, found.value.matches);
    return ok({ ...textContent(textOf(touched)), lines: touched });
  }
  if (!source.scope || takesAll(source)) return ok(textContent(textOf([[1, lines.count]])));
  const span = resolveScope(source.scope, lines, "write");
  if (!span.ok) return span;
  const { kind, start, end, first, last } = span.value;
  return ok({
    ...textContent(kind === "region" ? lines.text.slice(start, end) : textOf([[first, last]])),
    lines: [[first, last]],
  });
}

const refuse = (draft: Draft, { problem }: { problem: NonNullable<Draft["problem"]> }): PlannedWrite => ({
  changes: [],
  receipts: [{ ...draft, status: problem.status, problem }],
});

async function deliver(
  cargo: Cargo,
  slot: Slot,
  { scope }: Selection,
  draft: Draft,
  context: Context,
): Promise<PlannedWrite> {
  const isEntry = slot.address.includes("://");
  if (cargo.text === undefined ? isEntry || slot.stored?.text !== undefined : slot.stored?.binary) {
    return refuse(draft, fail(415, "binary", "Text and binary content cannot go into one another."));
  }
  if (slot.stored && scope)
    return planBatch(slot, [{ draft, scope, matcher: null, body: cargo.text ?? "" }], context, false);
  if (slot.stored) {
    if (sameBytes(slot.stored.bytes, cargo.bytes)) return { changes: [], receipts: [{ ...draft, status: 304 }] };
    const recovery = "Give it a scope: <1,-1> replaces it and <-1> appends.";
    return refuse(draft, fail(409, "destination-exists", `${slot.address} exists, with other content.`, { recovery }));
  }
  const [first, last = first] = scope?.marks ?? [];
  const coversAll =
    !scope ||
    isEdge(scope) ||
    isWhole(scope) ||
    (scope.marks.length <= 2 && first === 1 && last === new Lines(cargo.text ?? "").count);
  if (!coversAll) {
    return refuse(
      draft,
      fail(404, "destination-region-not-found", `${slot.address} does not exist, so it has no such lines.`, {
        recovery: "Leave out its scope to create it.",
      }),
    );
  }
  return {
    changes: [planChange(slot, cargo, context.system)],
    receipts: [{ ...draft, status: 201 }],
    superseded: (text) => planWhole(slot, text, [draft], context, true),
  };
}

function withEffects({ changes, receipts: [receipt] }: PlannedWrite, removal: PlannedChange[] = []): PlannedWrite {
  const all = [...changes, ...removal];
  const effects = all.map(({ change: { address, before, after } }) => ({
    path: address,
    effect: before === null ? "create" : after === null ? "delete" : "update",
  }));
  const status = receipt?.status === 304 && removal.length > 0 ? 200 : receipt?.status;
  return {
    changes: all,
    receipts: receipt ? [withFacts(receipt, { status }, { effects: all.length > 0 ? effects : undefined })] : [],
  };
}

function retirement(locator: Locator, { lines }: Cargo, context: Context): Curation {
  const selected = selectRows(context.self.log, locator.address.path);
  const rows = (selected.ok ? selected.value.items : []).flatMap((item) =>
    lines ? intersect(lines, item.lines).map((taken) => ({ row: item.index, lines: taken })) : [{ row: item.index }],
  );
  return { action: lines ? "trim" : "retire", rows };
}

const failureOf = ({ receipts }: PlannedWrite): PlannedWrite | undefined => {
  const causes = receipts.filter(({ problem }) => problem).sort((a, b) => a.status - b.status);
  return causes.length > 0 ? { changes: [], receipts: causes.slice(0, 1) } : undefined;
};

async function move(
  from: Slot,
  to: Slot,
  cargo: Cargo,
  step: Step<TransferStatement>,
  context: Context,
): Promise<PlannedWrite> {
  const { source, destination } = step.statement;
  const draft = draftOf(step);
  const removal: Edit = {
    draft,
    scope: source.scope ?? (source.matcher ? null : { marks: [1, -1] }),
    matcher: source.matcher,
    body: "",
    byLine: true,
  };
  if (from.address === to.address) {
    if (!destination.scope)
      return refuse(draft, fail(409, "same-place", `${to.address} is both the source and the destination.`));
    const both = await planBatch(
      to,
      [{ draft, scope: destination.scope, matcher: null, body: cargo.text ?? "" }, removal],
      context,
      false,
    );
    return failureOf(both) ?? withEffects(both);
  }
  const written = await deliver(cargo, to, destination, draft, context);
  const removed = takesAll(source)
    ? planDeletion(from, draft, context)
    : await planBatch(from, [removal], context, false);
  return failureOf(written) ?? failureOf(removed) ?? withEffects(written, removed.changes);
}

/** COPY, and MOVE, which writes the destination and then removes what it took. */
export async function transfer(step: Step<TransferStatement>, context: Context): Promise<Plan> {
  const { op, source, destination } = step.statement;
  const [from, to] = [locate(source.target, op, context), locate(destination.target, op, context)];
  if (!from.ok) return failing(step, from);
  if (!to.ok) return failing(step, to);
  if (destination.matcher)
    return failing(
      step,
      fail(400, "pattern-on-destination", "A pattern chooses from the source, not in the destination."),
    );
  if (to.value.address.scheme === "log")
    return failing(step, fail(400, "log-destination", "Nothing can be put into the log; NOTE adds to it."));

  const slot = await to.value.slot();
  const cargo = await take(from.value, source, slot.ok && Boolean(slot.value.stored && destination.scope), context);
  if (!cargo.ok) return failing(step, cargo);
  if (!slot.ok) return failing(step, slot);
  if (cargo.value.lines?.length === 0) return { rows: [draftOf(step, { status: 204, facts: { matched: 0 } })] };

  if (op === "MOVE" && from.value.address.scheme !== "log") {
    const origin = await from.value.slot();
    return origin.ok
      ? { writes: [await move(origin.value, slot.value, cargo.value, step, context)] }
      : failing(step, origin);
  }
  const written = await deliver(cargo.value, slot.value, destination, draftOf(step), context);
  const curation = op === "MOVE" ? retirement(from.value, cargo.value, context) : undefined;
  return { writes: [{ ...written, ...withEffects(written) }], curation };
}
