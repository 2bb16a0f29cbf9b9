import * as v from "valibot";
import { billOf, dollarsOf } from "../../../core/accounting/bill.ts";
import type { Accounting, CommandProgress, LogRow, Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { Name } from "../input.ts";
import { idOf } from "../interrupts.ts";
import { tailOf, wireRow } from "../messages.ts";
import { forClient } from "../problems.ts";
import { type Action, action, Limit, type Scene } from "./action.ts";

/** A page of the log ends early once its bodies hold this much. */
const PAGE_CHARS = 2 * 1024 * 1024;
const OUTPUT_CHARS = 8_000;

const worker = v.optional(Name);

function placeOf(log: LogRow[], address: string): number {
  const place = log.findLastIndex((row) => row.address === address);
  if (place < 0) throw refusal(404, "no-such-row", `The log has no row ${address}.`, "Give a row's `address`.");
  return place;
}

function fitting(rows: LogRow[]): LogRow[] {
  let chars = 0;
  return rows.map(wireRow).filter(({ body }) => {
    chars += body?.text.length ?? 0;
    return chars <= PAGE_CHARS;
  });
}

function pageAfter(log: LogRow[], after: string | undefined, limit: number): { rows: LogRow[]; next?: string } {
  const from = after === undefined ? 0 : placeOf(log, after) + 1;
  const rows = fitting(log.slice(from, from + limit));
  return { rows, next: from + rows.length < log.length ? rows.at(-1)?.address : undefined };
}

function pageBefore(log: LogRow[], before: string, limit: number): { rows: LogRow[]; previous?: string } {
  const to = before === "end" ? log.length : placeOf(log, before);
  const rows = fitting(log.slice(Math.max(0, to - limit), to).reverse()).reverse();
  return { rows, previous: rows.length < to ? rows[0]?.address : undefined };
}

/** A bill with the number of its requests in place of the list, which grows with every turn. */
export const brief = ({ requests, ...totals }: Accounting): object => ({
  ...totals,
  requests: requests.length,
  unpriced: requests.filter(({ outcome, cost }) => outcome === "response" && dollarsOf(cost) === undefined).length,
});

const wireCommand = ({ channels, problem, ...command }: CommandProgress): object => ({
  ...command,
  problem: problem && forClient(problem),
  channels: Object.fromEntries(Object.entries(channels).map(([name, text]) => [name, tailOf(text, OUTPUT_CHARS)])),
});

async function statusOf(
  { worker, fromLoop }: { worker?: string; fromLoop?: number },
  thread: Workspace,
  { engine }: Scene,
): Promise<object> {
  // The standing is read first, so that a loop which it calls over has all of its rows by `lastRow`.
  const standing = await thread.standing();
  const [loops, { commands, ...progress }] = [await thread.loops(worker), await thread.progress(worker)];
  const isElsewhere = standing.state === "stopped" && (await engine.describe(thread.name))?.heldElsewhereUntil;
  return {
    state: isElsewhere ? "elsewhere" : standing.state,
    reason: standing.state === "parked" ? forClient(standing.reason) : undefined,
    interrupts: standing.state === "asking" ? standing.pending.map(idOf) : [],
    ...progress,
    commands: commands.map(wireCommand),
    loops: loops.slice((fromLoop ?? 0) - 1).map(({ loop, status, problem, model, usage }) => ({
      ...{ loop, status, model },
      problem: problem && forClient(problem),
      usage: brief(usage),
    })),
    usage: brief(billOf(loops.flatMap(({ usage }) => usage.requests))),
    workers: await thread.workers(),
  };
}

/** They read what the thread, or another `worker` of its workspace, has done and is doing. None changes anything. */
export const HISTORY_ACTIONS: Record<string, Action> = {
  "log.read": action(
    "thread",
    "Gives `rows` of the log, from the start or `after` a row; `next` is the `after` for more. Or the last ones `before` a row or `end`; `previous` is the `before` for more",
    { worker, after: v.optional(Name), before: v.optional(Name), limit: Limit },
    async ({ worker, after, before, limit }, thread) => {
      if (after && before) throw refusal(400, "bad-request", "A page has `after` or `before`.", "Leave one out.");
      const log = await thread.log(worker);
      return before ? pageBefore(log, before, limit) : pageAfter(log, after, limit);
    },
  ),
  "worker.status": action(
    "thread",
    "Gives the thread's `state`, and a worker's `lastRow`, waiting `prompts`, running `commands`, `usage` and `loops`: the last, or all from `fromLoop`",
    { worker, fromLoop: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1))) },
    statusOf,
  ),
  "turn.list": action(
    "thread",
    "Gives the `turns` on which the model was sent a packet, each with its `weight`, `budget` and `usage`",
    { worker },
    async ({ worker }, thread) => ({
      turns: (await thread.turns(worker)).map((turn) => ({ ...turn, usage: brief(turn.usage) })),
    }),
  ),
  "turn.read": action(
    "thread",
    "Gives what the model was sent on a `turn` (loop/turn), as `system`, `rows` and `tail`, and its `responses`",
    { worker, turn: Name },
    async ({ worker, turn }, thread) => {
      const { responses, ...view } = await thread.turn(turn, worker);
      return {
        ...view,
        responses: responses.map(({ problem, ...said }) => ({ ...said, problem: problem && forClient(problem) })),
      };
    },
  ),
};
