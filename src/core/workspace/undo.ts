import type { Checkout } from "../checkout/checkout.ts";
import { notice } from "../contracts/notice.ts";
import { done, FencelineError, fail, problem, type Result, unwrap } from "../contracts/result.ts";
import { changed, contentOf, reverse } from "../effects/changes.ts";
import type { Moment } from "../journal/facts.ts";
import { takeLease } from "../journal/lease.ts";
import { streamNames } from "../journal/stream.ts";
import { selectRows } from "../log/select.ts";
import type { Written } from "../state/loop.ts";
import type { Session } from "../workers/session.ts";
import type { Worker } from "../workers/worker.ts";
import { turnNamed } from "./fork.ts";

export interface UndoOptions {
  /** A turn of the conversation, as `loop/turn`. What later turns wrote is put back. Default: the last loop that wrote. */
  after?: string;
}

export interface UndoReport {
  /** Files that are as they were before. */
  restored: string[];
  /** Files that were left alone. */
  skipped: { path: string; reason: string }[];
  /** The commands that those turns ran. What they did is not undone. */
  commands: string[];
}

type InRange = (moment: Moment) => boolean;

/** What children did counts under the turn that their conversation was in. */
function rangeOf({ name, state }: Worker, workers: readonly Worker[], after: string | undefined): InRange {
  if (after !== undefined) {
    const { loop, turn } = turnNamed(after, state);
    return (moment) => moment.worker === name && (moment.loop - loop || moment.turn - turn) > 0;
  }
  const latest = workers
    .flatMap((worker) => worker.state.written.slice(-1))
    .sort((a, b) => a.order - b.order)
    .at(-1);
  const last = latest ?? { worker: name, loop: state.loops.length };
  return ({ worker, loop }) => worker === last.worker && loop === last.loop;
}

function commandsOf({ state: { streams, log } }: Worker, includes: InRange): string[] {
  return [...streams.values()].flatMap(({ path, effect, during }) => {
    const rows = effect === "host" && includes(during) ? selectRows(log, path) : undefined;
    return (rows?.ok ? rows.value.items : []).map(({ row: { op, operands = [], body } }) =>
      [...(op === "sh" ? [] : [op]), ...operands, body?.text ?? ""].join(" ").trim(),
    );
  });
}

/** Takes one file back through its writes, newest first, and writes the result once. */
async function restore(
  path: string,
  writes: readonly Written[],
  checkout: Checkout,
  { services: { system }, blobs }: Session,
): Promise<Result<void>> {
  const current = await contentOf(path, checkout);
  if (!current.ok) return current;
  const digestOf = (bytes: Uint8Array | null): string | null => bytes && system.digest(bytes);
  if (digestOf(current.value) === writes[0]?.change.before) return done;

  let content = current.value;
  for (const { change } of writes.toReversed()) {
    const digest = digestOf(content);
    // A write that a crash cut short, or that has been put back by hand.
    if (digest === change.before) continue;
    if (digest !== change.after) return fail(409, "changed-since", "It has been changed since the engine wrote it.");
    const earlier = await changed(content, reverse(change), blobs);
    if (!earlier.ok) return earlier;
    content = earlier.value;
  }
  return checkout.write({ path, expected: current.value, content, mode: writes[0]?.change.mode });
}

/** Puts back what the engine wrote. A file that anyone else has changed since is left alone. */
export async function undo(conversation: Worker, { after }: UndoOptions): Promise<UndoReport> {
  const { session } = conversation;
  const { services } = session;
  const { checkout, storage, system, settings } = services;
  const workers = await session.allWorkers();
  if (workers.some(({ isRunning }) => isRunning)) {
    throw new FencelineError(
      problem(409, "busy", "The workspace is at work.", { recovery: "Wait for the run, or cancel it, and then undo." }),
    );
  }
  const includes = rangeOf(conversation, workers, after);
  const report: UndoReport = {
    restored: [],
    skipped: [],
    commands: [...new Set(workers.flatMap((worker) => commandsOf(worker, includes)))],
  };
  if (!checkout) return report;

  const all = workers.flatMap((writer) =>
    writer.state.written.filter(includes).map((written) => ({ ...written, writer })),
  );
  const byPath = new Map<string, typeof all>();
  for (const written of all.sort((a, b) => a.order - b.order)) {
    byPath.set(written.change.address, [...(byPath.get(written.change.address) ?? []), written]);
  }
  const lease = { name: streamNames.root(checkout.root.path ?? session.id), holder: system.randomId(12) };
  const held = unwrap(await takeLease(lease, { storage, system, leaseMs: settings.leaseMs }, () => {}));
  try {
    unwrap(await checkout.refresh());
    // Newest first: a file that a MOVE made a folder's name must go before the one that had the name comes back.
    for (const [path, writes] of [...byPath].reverse()) {
      const outcome = await restore(path, writes, checkout, session);
      if (outcome.ok) report.restored.push(path);
      else report.skipped.push({ path, reason: outcome.problem.detail });
      for (const { order, writer } of outcome.ok ? writes : []) writer.record({ type: "undone", order, address: path });
    }
  } finally {
    await held.release();
  }
  report.restored.sort();
  const author = all[0]?.writer.top;
  if (report.restored.length > 0 && author?.state.loops[0]?.terms.route) {
    const message = `The user has undone your changes to ${report.restored.join(", ")}. Earlier rows no longer show them as they are.`;
    author.record({ type: "notice", notice: notice("warn", "undone", message) });
  }
  return report;
}
