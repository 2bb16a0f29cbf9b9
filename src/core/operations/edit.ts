import type { Statement } from "../../parser/index.ts";
import { pacer } from "../contracts/pace.ts";
import { ok, type Result } from "../contracts/result.ts";
import { planBatch } from "../edits/batch.ts";
import { isIndexed, selectsNoText } from "../edits/select.ts";
import type { Edit } from "../edits/splice.ts";
import type { Context } from "../effects/context.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import type { Slot } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { screen } from "./demands.ts";
import { matching } from "./matching.ts";
import { draftOf, failed, isCuration, type Later, type PlainStep, type Plan, type Step } from "./step.ts";

/** An EDIT, or a KILL of part of a file or entry. */
export const isEdit = (statement: Statement): boolean =>
  statement.op === "EDIT" ||
  (statement.op === "KILL" &&
    statement.target !== null &&
    !isCuration(statement) &&
    Boolean(statement.scope ?? statement.matcher));

/** A target, with the paths that it selects if it is a glob. The pattern decides which of those are edited. */
interface Aim {
  locator: Locator;
  paths?: readonly string[];
}

async function aimOf({ statement: { op, target, matcher } }: PlainStep, context: Context): Promise<Result<Aim>> {
  const located = locate(target, op, context);
  if (!located.ok) return located;
  const locator = located.value;
  // With no pattern the target is one name, however much it looks like a glob: `app/[id]/page.tsx`.
  const selected = matcher && locator.scheme.slot ? await locator.select() : undefined;
  if (selected && !selected.ok) return selected;
  return ok({ locator, paths: selected?.value.exact === false ? selected.value.paths : undefined });
}

/** Everything that a step might write. */
async function reachOf(step: PlainStep, context: Context): Promise<string[]> {
  const aim = await aimOf(step, context);
  if (!aim.ok) return [];
  const { locator, paths } = aim.value;
  if (paths) return paths.map((path) => locator.at(path).name);
  return [(await locator.scheme.identify?.(locator.address, context)) ?? locator.name];
}

/** Sorts edits into groups that could touch the same text, each in written order. */
async function grouped(steps: readonly PlainStep[], context: Context): Promise<PlainStep[][]> {
  const [reaches, reachedBy] = [new Map<PlainStep, string[]>(), new Map<string, Set<PlainStep>>()];
  for (const step of steps) {
    const reach = steps.length > 1 ? await reachOf(step, context) : [];
    reaches.set(step, reach);
    for (const address of reach) reachedBy.set(address, (reachedBy.get(address) ?? new Set<PlainStep>()).add(step));
  }

  const groups: PlainStep[][] = [];
  for (const first of reaches.keys()) {
    const members = new Set([first]);
    for (const member of members) {
      for (const address of reaches.get(member) ?? []) {
        for (const other of reachedBy.get(address) ?? []) members.add(other);
        reachedBy.delete(address);
      }
      reaches.delete(member);
    }
    groups.push([...members].sort((a, b) => a.index - b.index));
  }
  return groups;
}

const groupsByStep = new WeakMap<Step, PlainStep[]>();

/** The steps that run with this one. All the edits up to the next command are grouped once, when the first comes up. */
async function groupOf(first: PlainStep, later: Later, context: Context): Promise<PlainStep[]> {
  if (!groupsByStep.has(first)) {
    const rest = later();
    const command = rest.findIndex(({ statement }) => statement.op === "EXEC");
    const edits = rest
      .slice(0, command < 0 ? undefined : command)
      .filter((step): step is PlainStep => isEdit(step.statement));
    for (const group of await grouped([first, ...edits], context)) {
      for (const step of group) groupsByStep.set(step, group);
    }
  }
  const group = groupsByStep.get(first) ?? [];
  for (const step of group) groupsByStep.delete(step);
  // What is allowed may have changed while an earlier step waited for a person.
  return [first, ...group.filter((step) => step.index > first.index && screen(step, context).ok)];
}

async function targetsOf(step: PlainStep, context: Context): Promise<Result<Locator[]>> {
  const aim = await aimOf(step, context);
  if (!aim.ok) return aim;
  const { locator, paths } = aim.value;
  const { matcher } = step.statement;
  if (!paths || !matcher) return ok([locator]);
  const hits = isIndexed(matcher) ? selectsNoText() : await matching(locator, paths, matcher, context);
  return hits.ok ? ok(hits.value.map(({ key }) => locator.at(key))) : hits;
}

function editOf(step: PlainStep, operands: string[]): Edit {
  const { op, scope, matcher, body } = step.statement;
  const byLine = op === "KILL";
  return { draft: draftOf(step, { operands }), scope, matcher, body: byLine ? "" : (body ?? ""), byLine };
}

/** Plans an edit together with the rest of its group. Each file or entry stands or falls by itself. */
export async function edit(first: PlainStep, context: Context, later: Later): Promise<Plan> {
  const steps = await groupOf(first, later, context);
  const slots = new Map<string, Result<Slot>>();
  const batches = new Map<string, { slot: Slot; edits: Map<Step, Edit> }>();
  const refusals: Draft[] = [];
  const pace = pacer(context.system);

  for (const step of steps) {
    const targets = await targetsOf(step, context);
    if (!targets.ok) refusals.push(failed(step, targets.problem));
    else if (targets.value.length === 0) refusals.push(draftOf(step, { status: 204, facts: { matched: 0 } }));

    for (const locator of targets.ok ? targets.value : []) {
      await pace();
      const slot = slots.get(locator.name) ?? (await locator.slot());
      slots.set(locator.name, slot);
      if (!slot.ok) {
        refusals.push(failed(step, slot.problem, { operands: [locator.name] }));
        continue;
      }
      const batch = batches.get(slot.value.address) ?? { slot: slot.value, edits: new Map() };
      // Keyed by step, since a glob may reach one file both by its name and through a link.
      batch.edits.set(step, editOf(step, [locator.name]));
      batches.set(slot.value.address, batch);
    }
  }

  const writes: PlannedWrite[] = [];
  for (const { slot, edits } of batches.values()) {
    writes.push(await planBatch(slot, [...edits.values()], context));
    await pace();
  }
  return { writes: [...writes, { changes: [], receipts: refusals }], absorbs: steps.slice(1) };
}
