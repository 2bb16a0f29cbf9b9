import type { Engine, Workspace, WorkspaceInfo } from "../../core/api.ts";
import { isKind } from "../../core/contracts/result.ts";
import { faultOf, type Log } from "./log.ts";
import { type Places, wasMadeByServer } from "./places.ts";
import { problemOf } from "./problems.ts";
import type { Runs } from "./runs.ts";

/** A workspace that could not be resumed is tried again after this long, or once it has been used. */
const RETRY_MS = 60_000;
/** However many workspaces are unfinished, reading them takes at most this share of the time. */
const BUSY_SHARE = 0.1;

export interface RecoveryPorts {
  engine: Engine;
  places: Places;
  runs: Runs;
  log: Log;
}

/** Carries on the server's loops that nobody is running: at start-up, and whenever an instance dies or stops. */
export function keepResuming({ engine, places, runs, log }: RecoveryPorts, stop: AbortSignal): void {
  const { leaseMs } = engine.settings;
  /** Workspaces that need no look until then, unless they are used. */
  let resting = new Map<string, { usedAt: number; until: number }>();
  /** Those that no use wakes sooner, because resuming is a use and the fault would come straight back. */
  const faulty = new Map<string, number>();
  const visiting = new Set<string>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const isStopped = (): boolean => stop.aborted || engine.closed.aborted;

  /** Gives the time until which the conversation can be left alone. */
  async function attend(conversation: Workspace, retriesParked: boolean): Promise<number> {
    const standing = await conversation.standing();
    if (standing.state === "asking") return Math.min(...standing.pending.map(({ expiresAt }) => expiresAt ?? Infinity));
    if (standing.state === "parked") {
      const { reason } = standing;
      // A pause for review is a person's to end.
      const until = Number(reason.until ?? (retriesParked && !isKind(reason, "paused-for-review") ? 0 : Infinity));
      if (until > Date.now()) return until;
    }
    if (standing.state === "running" || standing.state === "idle" || isStopped()) return 0;
    const run = runs.resume(conversation);
    await run.started;
    void run.result.then(({ problem }) => {
      if (problem && isKind(problem, "engine-fault")) faulty.set(conversation.name, Date.now() + RETRY_MS);
    });
    log("info", "resumed", { workspace: conversation.name, worker: conversation.worker });
    return 0;
  }

  async function visit({ name, usedAt, unfinished }: WorkspaceInfo, retriesParked: boolean): Promise<void> {
    const failed = (error: unknown): number => {
      if (!isStopped()) log("warn", "not-resumed", { workspace: name, ...faultOf(error) });
      return Date.now() + (problemOf(error).retryable ? 0 : RETRY_MS);
    };
    visiting.add(name);
    try {
      const workspace = await places.reopen("operator", name);
      const attending = unfinished.map(async (worker) => attend(await workspace.conversation(worker), retriesParked));
      resting.set(name, { usedAt, until: Math.min(...(await Promise.all(attending.map((one) => one.catch(failed))))) });
    } catch (error) {
      resting.set(name, { usedAt, until: failed(error) });
    } finally {
      visiting.delete(name);
    }
  }

  /** Gives how long to wait before the next. */
  async function sweep(isFirst: boolean): Promise<number> {
    const [began, uptime] = [Date.now(), performance.now()];
    const ours = (await engine.workspaces({ unfinished: true })).filter(
      (info) => info.unfinished.length > 0 && wasMadeByServer(info) && places.reaches("operator", info),
    );
    const restMs = (performance.now() - uptime) / BUSY_SHARE;
    resting = new Map(
      ours.flatMap(({ name, usedAt }) => {
        const rest = resting.get(name);
        return rest?.usedAt === usedAt && rest.until > began ? [[name, rest]] : [];
      }),
    );
    for (const [name, until] of faulty) if (until <= began) faulty.delete(name);
    // A live holder renews with over half of its lease left, so one that runs out before the next sweep is a dead one's.
    let lapse = Infinity;
    for (const info of ours) {
      if ([resting, faulty, visiting].some((skipped) => skipped.has(info.name)) || isStopped()) continue;
      const until = (await engine.describe(info.name))?.heldElsewhereUntil;
      if (until === undefined) void visit(info, isFirst);
      else if (until < Date.now() + leaseMs / 2) lapse = Math.min(lapse, until);
    }
    return Math.max(0, Math.min(lapse - Date.now(), Math.max(leaseMs / 2, restMs)));
  }

  async function sweepOn(isFirst = false): Promise<void> {
    const waitMs = await sweep(isFirst).catch((error) => {
      if (!isStopped()) log("warn", "not-resumed", faultOf(error));
      return leaseMs;
    });
    if (!isStopped()) timer = setTimeout(sweepOn, waitMs);
  }

  for (const signal of [stop, engine.closed]) signal.addEventListener("abort", () => clearTimeout(timer));
  // A restart may have mended what a loop was parked on, such as a key, so the first sweep tries those too.
  void sweepOn(true);
}
