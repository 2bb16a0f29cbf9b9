import { atOnce } from "../contracts/pace.ts";
import { fail, ok, problem, type Result } from "../contracts/result.ts";
import { planChange } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import { type PlannedWrite, refusedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import { ownerOf } from "../resources/entries.ts";
import { notFound, type Slot } from "../resources/resource.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { streamPath, streamScheme } from "../resources/streams.ts";
import { schemeOf } from "../streams/address.ts";
import type { LiveStream } from "../streams/streams.ts";
import { curate } from "./curate.ts";
import { isWorker } from "./demands.ts";
import { edit, isEdit } from "./edit.ts";
import { stopLive } from "./remote.ts";
import { draftOf, failing, isCuration, type Later, type PlainStep, type Plan, type Step } from "./step.ts";

export function planDeletion(slot: Slot, draft: Draft, context: Context): PlannedWrite {
  const refuse = (cause: Parameters<typeof refusedWrite>[1]): PlannedWrite =>
    refusedWrite({ receipts: [draft] }, cause);
  if (!slot.stored) return refuse(notFound(slot.address, "FIND lists what there is.").problem);
  // Everything else follows a link, and following it here would delete the wrong file.
  if (slot.stored.link) {
    const detail = `${slot.stored.link} is a symbolic link to ${slot.address}.`;
    return refuse(
      problem(409, "symbolic-link", detail, { recovery: "Name the file itself, or remove the link with a command." }),
    );
  }
  return { changes: [atOnce(planChange(slot, undefined, context.system))], receipts: [draft] };
}

/** The running stream at an address, if it is the caller's own. */
export async function ownStream({ address, name }: Locator, context: Context): Promise<Result<LiveStream>> {
  const owner = await ownerOf(address, context);
  if (!owner.ok) return owner;
  if (owner.value !== context.self) return fail(403, "not-yours", `${name} is another worker's stream.`);
  const path = streamPath(address.path);
  const [live, known] = [context.streams.get(path), context.self.streams.get(path)];
  if (!known || schemeOf(known.executor) !== address.scheme)
    return notFound(name, "Running streams are listed under Child Streams.");
  return live ? ok(live) : fail(410, "already-ended", `${name} has already ended.`, { finalStatus: known.end?.status });
}

async function stopWorker(locator: Locator, step: Step, context: Context): Promise<Plan> {
  const worker = await ownerOf(locator.address, context);
  if (!worker.ok) return failing(step, worker);
  if (worker.value === context.self) return { rows: [draftOf(step)], quits: true };
  const cancelled = await context.team.cancel(worker.value.name);
  return cancelled.ok ? { rows: [draftOf(step)] } : failing(step, cancelled);
}

/** A KILL with a target ends whatever is there: a file, an entry, rows, a command or a worker. */
export async function kill(step: PlainStep, context: Context, later: Later): Promise<Plan> {
  const { statement } = step;
  if (!statement.target) {
    const recovery = "To finish, write KILL with nothing else on its line. To delete, give a target.";
    return failing(step, fail(400, "missing-target", "This KILL has slots but no target.", { recovery }));
  }
  if (isCuration(statement)) return curate(step, context);
  if (isEdit(statement)) return edit(step, context, later);

  const located = locate(statement.target, "KILL", context);
  if (!located.ok) return failing(step, located);
  const locator = located.value;
  if (locator.scheme === streamScheme) {
    const stream = await ownStream(locator, context);
    return stream.ok ? stopLive(stream.value, step, context) : failing(step, stream);
  }
  if (isWorker(locator)) return stopWorker(locator, step, context);

  // What cannot be read is not there to delete, whatever a write would say of its path.
  const slot = await locator.slot();
  if (slot.ok) return { writes: [planDeletion(slot.value, draftOf(step), context)] };
  const read = slot.problem.status === 403 ? await locator.read() : undefined;
  return failing(step, read && !read.ok && read.problem.status === 404 ? read : slot);
}
