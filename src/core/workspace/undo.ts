import { notice } from "../contracts/notice.ts";
import { refusal, unwrap } from "../contracts/result.ts";
import { takeBack } from "../effects/take-back.ts";
import type { Moment } from "../journal/facts.ts";
import { takeLease } from "../journal/lease.ts";
import { streamNames } from "../journal/stream.ts";
import { selectRows } from "../log/select.ts";
import type { Session } from "../workers/session.ts";
import type { Worker } from "../workers/worker.ts";
import { type Turn, turnNamed } from "./fork.ts";

/** How far back to go. */
export interface UndoOptions {
  /** A turn of the conversation, as `loop/turn`. What later turns wrote is put back. Default: the last loop that wrote. */
  after?: string;
}

/** What an undo put back, and what it could not. */
export interface UndoReport {
  /** Files that are as they were before. */
  restored: string[];
  /** Files that were left alone. */
  skipped: { path: string; reason: string }[];
  /** The commands that those turns ran. What they did is not undone. */
  commands: string[];
}

const PATHS_TOLD = 20;

type InRange = (moment: Moment) => boolean;

const isLater = (a: Turn, b: Turn): boolean => (a.loop - b.loop || a.turn - b.turn) > 0;

/** A conversation's own turns, and those that it remembers from the ones it was forked from. */
async function turnsOf(name: string, session: Session): Promise<InRange> {
  const fork = session.state.workers.get(name)?.fork;
  if (!fork) return ({ worker }) => worker === name;
  const { storage, system } = session.services;
  const { loops } = await session.state.stateUntil(
    fork.worker,
    storage,
    system,
    ({ applied }) => applied === fork.facts,
  );
  const [last, inSource] = [
    { loop: loops.length, turn: loops.at(-1)?.turns ?? 0 },
    await turnsOf(fork.worker, session),
  ];
  return (moment) => moment.worker === name || (inSource(moment) && !isLater(moment, last));
}

/** What children did counts under the turn that their conversation was in. */
async function rangeOf(
  { name, state, session }: Worker,
  workers: readonly Worker[],
  after: string | undefined,
): Promise<InRange> {
  if (after !== undefined) {
    const kept = turnNamed(after, state);
    await session.journal.commit();
    const isOwn = await turnsOf(name, session);
    return (moment) => isOwn(moment) && isLater(moment, kept);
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

function tellModel(author: Worker, restored: readonly string[]): void {
  if (restored.length === 0 || !author.state.loops[0]?.terms.route) return;
  const more = restored.length > PATHS_TOLD ? ` and ${restored.length - PATHS_TOLD} more` : "";
  const message = `The user has undone your changes to ${restored.slice(0, PATHS_TOLD).join(", ")}${more}. Earlier rows no longer show them as they are.`;
  author.record({ type: "notice", notice: notice("warn", "undone", message) });
}

/** Puts back what the engine wrote. A file that anyone else has changed since is left alone. */
export async function undo(conversation: Worker, { after }: UndoOptions): Promise<UndoReport> {
  const { session } = conversation;
  const { checkout, storage, system, settings } = session.services;
  const workers = await session.allWorkers();
  const includes = await rangeOf(conversation, workers, after);
  if (workers.some(({ isRunning }) => isRunning)) {
    throw refusal(409, "busy", "The workspace is at work.", "Wait for the run, or cancel it, and then undo.");
  }
  const commands = [...new Set(workers.flatMap((worker) => commandsOf(worker, includes)))];
  if (!checkout) return { restored: [], skipped: [], commands };

  const writes = workers
    .flatMap((writer) => writer.state.written.filter(includes).map((written) => ({ ...written, writer })))
    .sort((a, b) => a.order - b.order);
  const lease = { name: streamNames.root(checkout.root.path ?? session.id), holder: system.randomId(12) };
  const held = unwrap(await takeLease(lease, { storage, system, leaseMs: settings.leaseMs }, () => {}));
  try {
    unwrap(await checkout.refresh());
    const { restored, left } = await takeBack(writes, { checkout, system, blobs: session.blobs });
    for (const { order, writer, change } of writes.toReversed()) {
      if (restored.has(change.address)) writer.record({ type: "undone", order, address: change.address });
    }
    const paths = [...restored].sort();
    const told = [...writes.map(({ writer }) => writer.top), ...(after === undefined ? [] : [conversation])];
    for (const author of new Set(told)) tellModel(author, paths);
    const skipped = [...left].map(([path, reason]) => ({ path, reason })).sort((a, b) => (a.path < b.path ? -1 : 1));
    return { restored: paths, skipped, commands };
  } finally {
    await held.release();
  }
}
