import { paced, pacer } from "../contracts/pace.ts";
import { ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { planHunks } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import { type PlannedWrite, refusedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import { fileScheme } from "../resources/files.ts";
import type { Resource, Slot } from "../resources/resource.ts";
import { editable, storedText } from "../resources/stored.ts";
import { isEdge, isWhole } from "../text/scope.ts";
import { collide, type Hunk, inTextOrder, type Splice, shifted, toHunks } from "../text/splices.ts";
import { type Landing, landings, lineMoves, parseIssues, receipt } from "./receipt.ts";
import { blocked, overlapping, refuser } from "./refusals.ts";
import { type Edit, type Spliced, splicesOf } from "./splice.ts";
import { baseOf, bomLength, earlierParts } from "./split.ts";
import { Freshness } from "./stale.ts";
import { planWhole, withFacts } from "./whole.ts";

/** Edits to one file or entry that land together or not at all. */
interface Batch {
  slot: Slot;
  edits: readonly Edit[];
  /** False for the halves of a COPY or MOVE, which count lines in the text as it is when they run. */
  sharesCoordinates: boolean;
}

const draftsOf = ({ edits }: Batch): Draft[] => edits.map(({ draft }) => draft);

const refuseAll = (batch: Batch, cause: Problem): PlannedWrite => refusedWrite({ receipts: draftsOf(batch) }, cause);

/** Refuses each edit for its own cause, or else for another's. */
function refuseEach({ edits }: Batch, causes: (Problem | undefined)[], text: Resource, context: Context): PlannedWrite {
  const refuse = refuser(text, context);
  return { changes: [], receipts: edits.map((edit, index) => refuse(edit, causes[index] ?? blocked(text.address))) };
}

function refuseShowing(batch: Batch, cause: Problem, text: Result<Resource>, context: Context): PlannedWrite {
  const causes = batch.edits.map(() => cause);
  return text.ok ? refuseEach(batch, causes, text.value, context) : refuseAll(batch, cause);
}

function planCreation(batch: Batch, context: Context): Promise<PlannedWrite> | PlannedWrite {
  const { slot, edits } = batch;
  // Line numbers that were shown belong to the text that has been deleted since.
  const isNew = context.self.baselines.of(slot.address).length === 0;
  const creates = ({ scope, matcher, byLine }: Edit): boolean =>
    !matcher && !byLine && (!scope || isEdge(scope) || (isNew && (isWhole(scope) || `${scope.marks}` === "1")));
  const creation = edits.find(creates);
  if (creation && edits.length === 1) return planWhole(slot, creation.body, [creation.draft], context);

  const absent = problem(404, "not-found", `There is nothing at ${slot.address}.`, {
    recovery: "To create it, EDIT it with no scope.",
  });
  return refuseAll(batch, creation ? overlapping(slot.address) : absent);
}

/** What each edit replaces in the present text. */
async function resolve(
  { edits }: Batch,
  current: Resource,
  parts: Hunk[][],
  context: Context,
): Promise<Result<Spliced>[]> {
  const base = baseOf(current, parts, context);
  const freshness = new Freshness(current, context);
  const pace = pacer(context.system);
  const results: Result<Spliced>[] = [];
  for (const edit of edits) {
    const spliced = await splicesOf(edit, base.resource, context);
    const carried = spliced.ok ? base.carry(spliced.value) : spliced;
    const fresh = carried.ok ? freshness.check(edit, carried.value.span) : carried;
    results.push(fresh.ok ? carried : fresh);
    await pace();
  }
  return results;
}

function overlap({ edits }: Batch, splices: readonly Splice[]): boolean {
  const rewrites = edits.length > 1 && edits.some(({ scope, matcher }) => isWhole(scope) && !matcher);
  return rewrites || splices.some((splice, index) => index > 0 && collide(splices[index - 1] ?? splice, splice));
}

async function planSplices(
  batch: Batch,
  current: Resource,
  resolved: Spliced[],
  context: Context,
): Promise<PlannedWrite> {
  const { slot, edits, sharesCoordinates } = batch;
  const splices = resolved
    .flatMap(({ splices }, owner) => splices.map((splice) => ({ ...splice, owner })))
    .sort(inTextOrder);
  if (overlap(batch, splices)) return refuseAll(batch, overlapping(slot.address));

  const unchanged = (draft: Draft, index: number): Draft => {
    const matched = resolved[index]?.matched;
    return withFacts(draft, { status: matched === 0 ? 204 : 304 }, { matched });
  };
  const hunks = toHunks(current.lines, splices);
  const stored = shifted(hunks, bomLength(current));
  const planned = await paced(planHunks(slot, stored, context.system), context.system);
  if (planned.change.before === planned.change.after) return { changes: [], receipts: draftsOf(batch).map(unchanged) };

  const after = storedText(planned.after, context);
  await paced(after.lines.prepare("anchors"), context.system);
  const landed = landings(hunks, current.lines, after.lines);
  const byEdit = edits.map((): Landing[] => []);
  for (const [index, landing] of landed.entries()) byEdit[splices[index]?.owner ?? 0]?.push(landing);
  const issues = await parseIssues(current.lines, after, context);
  const receipts = draftsOf(batch).map((draft, index) => {
    const [own = [], { span, matched } = {}] = [byEdit[index], resolved[index]];
    if (own.every(({ removed, inserted }) => removed === inserted)) return unchanged(draft, index);
    const inChars = span?.kind === "region" && matched === undefined;
    return withFacts(draft, receipt(own, current.lines, after, inChars, context), { matched, parseIssues: issues });
  });

  const [from, to] = [current.lines.version, after.lines.version];
  planned.change.edit = { from, to, moves: lineMoves(landed), batch: sharesCoordinates };
  return {
    changes: [planned],
    receipts,
    superseded: (other) => planWhole(slot, other, draftsOf(batch), context, true),
    async collided(cause) {
      const now = await fileScheme.read({ scheme: "file", authority: "", path: slot.address }, context);
      return refuseShowing(batch, cause, now, context).receipts;
    },
  };
}

/** Plans edits to one file or entry as one change: all of them, against the same text, or none. */
export async function planBatch(
  slot: Slot,
  edits: Edit[],
  context: Context,
  sharesCoordinates = true,
): Promise<PlannedWrite> {
  const batch = { slot, edits, sharesCoordinates };
  const current = slot.stored && editable(slot.stored, context);
  if (current && !current.ok) return refuseAll(batch, current.problem);
  const parts = sharesCoordinates ? earlierParts(slot, context) : ok([]);
  if (!parts.ok) return refuseShowing(batch, parts.problem, current ?? parts, context);
  if (!current) return planCreation(batch, context);

  const isByAnchor = edits.some(({ scope }) => scope?.marks.some((mark) => typeof mark === "string"));
  await paced(current.value.lines.prepare(isByAnchor ? "anchors" : "hashes"), context.system);
  const results = await resolve(batch, current.value, parts.value, context);
  const resolved = results.flatMap((result) => (result.ok ? [result.value] : []));
  if (resolved.length === edits.length) return planSplices(batch, current.value, resolved, context);
  const causes = results.map((result) => (result.ok ? undefined : result.problem));
  return refuseEach(batch, causes, current.value, context);
}
