import type { Statement } from "../../parser/index.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { planBatch } from "../edits/batch.ts";
import { isIndexed } from "../edits/select.ts";
import type { Edit } from "../edits/splice.ts";
import type { Context } from "../effects/context.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import type { Slot } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { matching } from "./matching.ts";
import { draftOf, failed, isCuration, type Later, type PlainStep, type Plan, type Step } from "./step.ts";

/** An EDIT, or a KILL of part of a file or entry. */
export const isEdit = (statement: Statement): boolean =>
  statement.op === "EDIT" ||
  (statement.op === "KILL" &&
    statement.target !== null &&
    !isCuration(statement) &&
    Boolean(statement.scope ?? statement.matcher));

interface Aim {
  locator: Locator;
  /** Set for a glob, whose pattern decides which of them are edited. */
  paths?: readonly string[];
  /** Everything that it might write, under real names. */
  reach: readonly string[];
}

const aims = new WeakMap<Step, Promise<Result<Aim>>>();

async function takeAim({ statement: { op, target, matcher } }: PlainStep, context: Context): Promise<Result<Aim>> {
  const located = locate(target, op, context);
  if (!located.ok) return located;
  const locator = located.value;
  if (isIndexed(matcher)) return fail(400, "indexed-pattern", "A ~ or & pattern cannot choose text to change.");
  // With no pattern the target is one name, however much it looks like a glob: `app/[id]/page.tsx`.
  const selected = matcher && locator.scheme.slot ? await locator.select() : undefined;
  if (selected && !selected.ok) return selected;
  if (selected && !selected.value.exact) {
    const { paths } = selected.value;
    return ok({ locator, paths, reach: paths.map((path) => locator.at(path).name) });
  }
  return ok({ locator, reach: [(await locator.scheme.identify?.(locator.address, context)) ?? locator.name] });
}

function aimOf(step: PlainStep, context: Context): Promise<Result<Aim>> {
  const aim = aims.get(step) ?? takeAim(step, context);
  aims.set(step, aim);
  return aim;
}

/** The first edit, with every later one before the next command that could touch the same text. */
async function gather(first: PlainStep, later: readonly Step[], context: Context): Promise<PlainStep[]> {
  const command = later.findIndex(({ statement }) => statement.op === "EXEC");
  const candidates = later
    .slice(0, command < 0 ? undefined : command)
    .filter((step): step is PlainStep => isEdit(step.statement));
  const [members, touched] = [new Set([first]), new Set<string>()];
  for (const member of members) {
    const aim = candidates.length > 0 ? await aimOf(member, context) : undefined;
    const added = aim?.ok ? aim.value.reach.filter((address) => !touched.has(address)) : [];
    if (added.length === 0) continue;
    for (const address of added) touched.add(address);
    for (const candidate of candidates) {
      const other = await aimOf(candidate, context);
      if (other.ok && other.value.reach.some((address) => touched.has(address))) members.add(candidate);
    }
  }
  return [...members].sort((a, b) => a.index - b.index);
}

async function targetsOf(step: PlainStep, context: Context): Promise<Result<Locator[]>> {
  const aim = await takeAim(step, context);
  if (!aim.ok) return aim;
  const { locator, paths } = aim.value;
  const { matcher } = step.statement;
  if (!paths || !matcher) return ok([locator]);
  const hits = await matching(locator, paths, matcher, context);
  return hits.ok ? ok(hits.value.map(({ key }) => locator.at(key))) : hits;
}

/** Plans an edit together with the rest of its batch. Each file or entry stands or falls by itself. */
export async function edit(first: PlainStep, context: Context, later: Later): Promise<Plan> {
  const steps = await gather(first, later(), context);
  const batches = new Map<string, { slot: Slot; edits: Map<Step, Edit> }>();
  const refusals: Draft[] = [];

  for (const step of steps) {
    const { op, scope, matcher, body } = step.statement;
    const targets = await targetsOf(step, context);
    if (!targets.ok) refusals.push(failed(step, targets.problem));
    else if (targets.value.length === 0) refusals.push(draftOf(step, { status: 204, facts: { matched: 0 } }));

    for (const locator of targets.ok ? targets.value : []) {
      const [slot, named] = [await locator.slot(), { operands: [locator.name] }];
      if (!slot.ok) {
        refusals.push(failed(step, slot.problem, named));
        continue;
      }
      const batch = batches.get(slot.value.address) ?? { slot: slot.value, edits: new Map() };
      // Keyed by step, since a glob may reach one file both by its name and through a link.
      batch.edits.set(step, {
        draft: draftOf(step, named),
        scope,
        matcher,
        body: op === "KILL" ? "" : (body ?? ""),
        byLine: op === "KILL",
      });
      batches.set(slot.value.address, batch);
    }
  }

  const writes: PlannedWrite[] = [];
  for (const { slot, edits } of batches.values()) writes.push(await planBatch(slot, [...edits.values()], context));
  return { writes: [...writes, { changes: [], receipts: refusals }], absorbs: steps.slice(1) };
}
