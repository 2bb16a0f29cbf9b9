import type { Checkout } from "../checkout/checkout.ts";
import { notice } from "../contracts/notice.ts";
import { done, FencelineError, fail, problem, type Result, unwrap } from "../contracts/result.ts";
import { changed, contentOf, reverse } from "../effects/changes.ts";
import { takeLease } from "../journal/lease.ts";
import { streamNames } from "../journal/stream.ts";
import type { Written } from "../state/loop.ts";
import { MAIN } from "./run.ts";
import type { Services, Session } from "./session.ts";
import type { Worker } from "./worker.ts";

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

type InRange = (place: { loop: number; turn: number }) => boolean;

function rangeOf(workers: readonly Worker[], after: string | undefined): { worker?: Worker; includes: InRange } {
  if (after === undefined) {
    const written = workers.flatMap((worker) => worker.state.written.slice(-1).map((last) => ({ ...last, worker })));
    const latest = written.sort((a, b) => a.order - b.order).at(-1);
    const worker = latest?.worker ?? workers.find(({ state }) => state.name === MAIN);
    return { worker, includes: ({ loop }) => loop === (latest?.loop ?? worker?.state.loops.length) };
  }
  const worker = workers.find(({ state }) => state.name === MAIN);
  const [, loop = 0, turn = 0] = (/^(?:log:\/\/\/)?(\d+)\/(\d+)$/.exec(after) ?? []).map(Number);
  if (turn < 1 || turn > (worker?.state.loops[loop - 1]?.turns ?? 0)) {
    throw new FencelineError(
      problem(404, "no-such-turn", `The conversation has no turn ${after}.`, {
        recovery: "Name one as loop/turn, such as 1/3; the log lists them.",
      }),
    );
  }
  return { worker, includes: (place) => place.loop > loop || (place.loop === loop && place.turn > turn) };
}

/** Takes one file back through its writes, newest first, and writes the result once. */
async function restore(
  path: string,
  writes: readonly Written[],
  checkout: Checkout,
  { system, storage }: Services,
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
    const earlier = await changed(content, reverse(change), storage);
    if (!earlier.ok) return earlier;
    content = earlier.value;
  }
  return checkout.write({ path, expected: current.value, content, mode: writes[0]?.change.mode });
}

/** Puts back what the engine wrote. A file that anyone else has changed since is left alone. */
export async function undo(session: Session, { after }: UndoOptions): Promise<UndoReport> {
  const { services } = session;
  const { checkout, storage, system, settings } = services;
  const workers = await session.allWorkers();
  if (workers.some(({ isRunning }) => isRunning)) {
    throw new FencelineError(
      problem(409, "busy", "The workspace is at work.", { recovery: "Wait for the run, or cancel it, and then undo." }),
    );
  }
  const { worker, includes } = rangeOf(workers, after);
  const rows = (worker?.state.log.items ?? [])
    .map(({ row }) => row)
    .filter((row) => row.facts?.stream && includes(row));
  const report: UndoReport = {
    restored: [],
    skipped: [],
    commands: rows.map(({ body, operands }) => body?.text ?? `${operands}`),
  };
  if (!worker || !checkout) return report;

  const byPath = new Map<string, Written[]>();
  for (const written of worker.state.written.filter(includes)) {
    byPath.set(written.change.address, [...(byPath.get(written.change.address) ?? []), written]);
  }
  const lease = { name: streamNames.root(checkout.root.path ?? session.name), holder: system.randomId(12) };
  const release = unwrap(await takeLease(lease, { storage, system, leaseMs: settings.leaseMs }, () => {}));
  try {
    unwrap(await checkout.refresh());
    // Newest first: a file that a MOVE made a folder's name must go before the one that had the name comes back.
    for (const [path, writes] of [...byPath].reverse()) {
      const outcome = await restore(path, writes, checkout, services);
      if (outcome.ok) report.restored.push(path);
      else report.skipped.push({ path, reason: outcome.problem.detail });
      for (const { order } of outcome.ok ? writes : []) worker.record({ type: "undone", order, address: path });
    }
  } finally {
    await release();
  }
  report.restored.sort();
  if (report.restored.length > 0 && worker.state.name === MAIN) {
    const message = `The user has undone your changes to ${report.restored.join(", ")}. Earlier rows no longer show them as they are.`;
    worker.record({ type: "notice", notice: notice("warn", "undone", message) });
  }
  return report;
}
