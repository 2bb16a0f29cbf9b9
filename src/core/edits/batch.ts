import { fail, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { planChange, textContent } from "../effects/changes.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { collision, refused } from "../effects/review.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import { fileScheme } from "../resources/files.ts";
import type { Resource, Slot } from "../resources/resource.ts";
import { editable, textResource } from "../resources/stored.ts";
import type { Interval } from "../text/intervals.ts";
import { isEdge, isWhole } from "../text/scope.ts";
import { applyHunks, carry, collide, type Hunk, inTextOrder, invert, toHunks } from "../text/splices.ts";
import { landings, lineMoves, receipt } from "./receipt.ts";
import { blocked, overlapping, refusal } from "./refusals.ts";
import { type Edit, type Spliced, splicesOf } from "./splice.ts";
import { numbersAreStale, rangeIsStale } from "./stale.ts";
import { planWhole, withFacts } from "./whole.ts";

/** The text that a batch's coordinates refer to, and the hunks that have been applied to it since. */
interface Base {
  resource: Resource;
  applied: Hunk[][];
}

const shifted = (hunks: readonly Hunk[], by: number): Hunk[] => hunks.map((hunk) => ({ ...hunk, at: hunk.at + by }));

/** Where the text that is shown starts in the text that is stored: after any byte-order mark. */
const bomLength = ({ stored, lines }: Resource): number => (stored?.text ?? lines.text).length - lines.text.length;

/** A command may split a turn's edits to one file. The later ones still count lines as the earlier ones did. */
function baseOf(current: Resource, context: Context): Result<Base> {
  const changes = openTurn(context).changes.filter(({ address }) => address === current.address);
  const earlier = changes.slice(changes.findLastIndex(({ edit }) => !edit?.batch) + 1);
  if (earlier.length === 0) return ok({ resource: current, applied: [] });
  if (earlier.at(-1)?.after !== context.system.digest(current.stored?.bytes ?? "")) {
    return collision(
      `${current.address} was changed after this turn's first EDIT of it, so its line numbers no longer hold`,
    );
  }
  const applied = earlier.map(({ hunks = [] }) => shifted(hunks, -bomLength(current)));
  const text = applied.reduceRight((later, hunks) => applyHunks(later, invert(hunks)), current.lines.text);
  return ok({ resource: textResource(current.address, text, context, current.mimetype), applied });
}

function isStale({ scope }: Edit, [first, last]: Interval, { address, lines }: Resource, context: Context): boolean {
  const showings = context.self.baselines.of(address);
  if (!scope || isEdge(scope) || showings.length === 0) return false;
  const [from, to = from] = scope.marks.length > 2 ? [scope.marks[0], scope.marks[2]] : scope.marks;
  if (typeof from === "string" && (typeof to === "string" || to === -1)) {
    return rangeIsStale([first, last], lines, showings, context.versions, context.settings.anchorContext);
  }
  return numbersAreStale([first, to === -1 ? Infinity : last], lines, showings, context.versions);
}

async function resolve(edit: Edit, base: Base, current: Resource, context: Context): Promise<Result<Spliced>> {
  const spliced = await splicesOf(edit, base.resource, context);
  if (!spliced.ok) return spliced;
  let { splices, span } = spliced.value;
  for (const hunks of base.applied) {
    const carried = splices.flatMap((splice) => carry(splice, hunks) ?? []);
    if (carried.length < splices.length) return { ok: false, problem: overlapping(current.address) };
    const [first, last] = current.lines.touched(carried[0]?.start ?? 0, carried.at(-1)?.end ?? 0);
    [splices, span] = [carried, span && { ...span, first, last }];
  }
  if (span && isStale(edit, [span.first, Math.max(span.first, span.last)], current, context)) {
    return fail(
      409,
      "stale-lines",
      `Someone else has changed ${current.address} since you saw those lines, so nothing was written.`,
      {
        recovery: "These are the lines now. Write the edit again from them.",
        retryable: false,
        lines: [span.first, span.last],
      },
    );
  }
  return ok({ ...spliced.value, splices, span });
}

async function parseIssues(
  { mimetype, lines }: Resource,
  before: string,
  { formats }: Context,
): Promise<string | undefined> {
  const counts = await formats.parseIssues(mimetype, before, lines.text);
  return counts?.some((count) => count > 0) ? counts.join("→") : undefined;
}

function planCreation(slot: Slot, edits: Edit[], context: Context): Promise<PlannedWrite> | PlannedWrite {
  const [edit, ...others] = edits;
  const writesAll = ({ scope, matcher }: Edit): boolean =>
    !matcher && (!scope || isEdge(scope) || isWhole(scope) || `${scope.marks}` === "1");
  if (edit && others.length === 0 && writesAll(edit) && !edit.byLine)
    return planWhole(slot, edit.body, [edit.draft], context);

  const absent = problem(404, "not-found", `There is nothing at ${slot.address}.`, {
    recovery: "To create it, EDIT it with no scope.",
  });
  const cause = edits.some((edit) => writesAll(edit) && !edit.byLine) ? overlapping(slot.address) : absent;
  return { changes: [], receipts: edits.map(({ draft }) => refused(draft, cause)) };
}

/** Plans a turn's edits to one file or entry as one change: all of them, against the same text, or none. */
export async function planBatch(slot: Slot, edits: Edit[], context: Context, batch = true): Promise<PlannedWrite> {
  if (!slot.stored) return planCreation(slot, edits, context);
  const opened = editable(slot.stored, context);
  if (!opened.ok) return { changes: [], receipts: edits.map(({ draft }) => refused(draft, opened.problem)) };
  const current = opened.value;
  const refuseAll = (causes: (Problem | undefined)[], text = current): Draft[] =>
    edits.map((edit, index) => refusal(edit, causes[index] ?? blocked(slot.address), text, context));

  const base = batch ? baseOf(current, context) : ok({ resource: current, applied: [] });
  if (!base.ok) return { changes: [], receipts: refuseAll(edits.map(() => base.problem)) };
  const results: Result<Spliced>[] = [];
  for (const edit of edits) results.push(await resolve(edit, base.value, current, context));
  const resolved = results.flatMap((result) => (result.ok ? [result.value] : []));
  if (resolved.length < edits.length) {
    return { changes: [], receipts: refuseAll(results.map((result) => (result.ok ? undefined : result.problem))) };
  }

  const splices = resolved
    .flatMap(({ splices }, owner) => splices.map((splice) => ({ ...splice, owner })))
    .sort(inTextOrder);
  const rewrites = edits.length > 1 && edits.some(({ scope, matcher }) => isWhole(scope) && !matcher);
  if (rewrites || splices.some((splice, index) => index > 0 && collide(splices[index - 1] ?? splice, splice))) {
    return { changes: [], receipts: refuseAll(edits.map(() => overlapping(slot.address))) };
  }

  const hunks = toHunks(current.lines.text, splices);
  const stored = shifted(hunks, bomLength(current));
  const content = textContent(applyHunks(slot.stored.text ?? "", stored));
  const text = content.text?.slice(bomLength(current)) ?? "";
  const after = { ...current, lines: textResource(slot.address, text, context).lines };
  const landed = landings(hunks, current.lines, after.lines);
  const inChars = resolved.some(({ span, matched }) => span?.kind === "region" && matched === undefined);
  const issues = text === current.lines.text ? undefined : await parseIssues(after, current.lines.text, context);

  const byEdit = edits.map((): typeof landed => []);
  for (const [index, landing] of landed.entries()) byEdit[splices[index]?.owner ?? 0]?.push(landing);
  const receipts = edits.map(({ draft }, index) => {
    const [own = [], matched] = [byEdit[index], resolved[index]?.matched];
    if (own.every(({ removed, inserted }) => removed === inserted))
      return withFacts(draft, { status: matched === 0 ? 204 : 304 }, { matched });
    return withFacts(draft, receipt(own, current.lines, after, inChars, context), { matched, parseIssues: issues });
  });
  if (text === current.lines.text) return { changes: [], receipts };

  const planned = planChange(slot, content, context.system, stored);
  planned.change.edit = { from: current.lines.version, to: after.lines.version, moves: lineMoves(landed), batch };
  return {
    changes: [planned],
    receipts,
    superseded: (other) =>
      planWhole(
        slot,
        other,
        edits.map(({ draft }) => draft),
        context,
        true,
      ),
    async collided(cause) {
      const now = await fileScheme.read({ scheme: "file", authority: "", path: slot.address }, context);
      return now.ok
        ? refuseAll(
            edits.map(() => cause),
            now.value,
          )
        : edits.map(({ draft }) => refused(draft, cause));
    },
  };
}
