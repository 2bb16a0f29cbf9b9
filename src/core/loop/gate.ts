import { isKind, ok, type Problem, problem } from "../contracts/result.ts";
import { transformed } from "../decisions/transforms.ts";
import { openTurn } from "../effects/context.ts";
import type { Ending, StoredRoute } from "../journal/facts.ts";
import type { Draft, Row } from "../journal/rows.ts";
import { previewed } from "../log/body.ts";
import { stored } from "../models/routes.ts";
import { draftOf, failed, type PlainStep, type Step } from "../operations/step.ts";
import { schemaNameOf } from "../state/loop.ts";
import { MINUTE } from "../streams/streams.ts";
import { chooseRepair } from "./choices.ts";
import type { LoopContext } from "./context.ts";
import type { Program } from "./program.ts";

/** What WAIT and the concluding KILL come to. With neither `park` nor `ending`, the loop goes on. */
export interface Disposition {
  rows: Draft[];
  park?: { until?: number };
  ending?: Ending;
  /** The model that is to try next, in place of the one that failed. */
  route?: StoredRoute;
}

const RETRIEVALS = new Set(["FIND", "READ", "OPEN", "BARE"]);

/** The rows of the turn's own operations. */
export const rowsOfTurn = (context: LoopContext): Row[] =>
  context.self.log.items.slice(openTurn(context).logStart).map(({ row }) => row);

/** Whether the next packet will bring something that the model has not seen. */
export const hasNews = ({ self, loop }: LoopContext): boolean =>
  loop.prompts.length > loop.promptsSeen ||
  self.inbox.some(({ wakes }) => wakes) ||
  [...self.openStreams].some(({ end }) => end);

/** Whether a stream or a child is still at work. */
export const hasObligations = ({ streams, team }: LoopContext): boolean =>
  streams.live.length > 0 || team.children.length > 0;

function pendingKinds(context: LoopContext): string[] {
  const kinds = {
    streams: context.streams.live.length > 0,
    workers: context.team.children.length > 0,
    "worker-results": context.self.inbox.some(({ wakes }) => wakes),
    receipts: rowsOfTurn(context).some(({ op, status }) => RETRIEVALS.has(op) || status >= 400),
    "failed-stream-results": [...context.self.openStreams].some(({ end }) => end && end.status >= 400),
  };
  return Object.entries(kinds).flatMap(([kind, isPending]) => (isPending ? [kind] : []));
}

function wait(waits: Step[], context: LoopContext): Disposition {
  const live = hasObligations(context);
  const facts = live
    ? undefined
    : { outcome: hasNews(context) ? "already finished; the result follows" : "nothing is running" };
  const rows = waits.map((step) =>
    draftOf(step, {
      status: live ? 202 : 102,
      facts,
      ...previewed((step as PlainStep).statement.body ?? "", context.settings),
    }),
  );
  const horizons = waits.flatMap((step) => (step as PlainStep).statement.scope?.marks[0] ?? []).map(Number);
  const until = horizons.length > 0 ? context.system.now() + Math.min(...horizons) * MINUTE : undefined;
  return { rows, park: live ? { until } : undefined };
}

function obstacle({ waits, conclusions, capped }: Program, context: LoopContext): Problem | undefined {
  const refuse = (detail: string, extra?: object): Problem =>
    problem(409, "not-finished", `The task goes on, and this answer was not delivered: ${detail}`, {
      recovery: "Read the results, then send the whole answer again in a KILL by itself.",
      ...extra,
    });
  if (waits.length > 0) return refuse("the same turn asks to WAIT.");
  if (conclusions.length > 1) return refuse("the turn has more than one final KILL.");
  if (capped || openTurn(context).program?.cutOff) return refuse("part of the turn was cut off.");
  const pending = pendingKinds(context);
  if (hasObligations(context))
    return refuse("a command or a worker is still running.", {
      pending,
      recovery: "WAIT for it or KILL it, then answer again.",
    });
  return pending.length > 0 ? refuse("there are results that you have not seen.", { pending }) : undefined;
}

/** A child's answer is a message to the worker above it. */
async function delivered(answer: string, { self, team, decide }: LoopContext): Promise<Ending> {
  const to = team.parent;
  const content = to ? await transformed(answer, { direction: "local", from: self.name, to }, decide) : ok(answer);
  return content.ok
    ? { status: 200, content: content.value }
    : { status: content.problem.status, problem: content.problem };
}

async function conclude(step: PlainStep, context: LoopContext): Promise<Disposition> {
  const { loop, settings } = context;
  if (loop.prompts.length > loop.promptsSeen) {
    return {
      rows: [
        draftOf(step, {
          status: 102,
          facts: { outcome: "a new prompt has arrived, so this answer was not delivered" },
        }),
      ],
    };
  }
  const content = step.statement.body?.trim() ? step.statement.body : loop.lastReply;
  if (content === undefined) {
    return {
      rows: [
        failed(
          step,
          problem(422, "empty-answer", "This KILL has no answer in it.", { recovery: "Put the answer in its body." }),
        ),
      ],
    };
  }
  const shown = previewed(step.statement.body ?? "", settings);
  const checked = await (context.team.branch?.check() ?? context.validate?.(content, schemaNameOf(loop)));
  if (!checked || checked.ok) return { rows: [draftOf(step, shown)], ending: await delivered(content, context) };
  const rows = [failed(step, checked.problem, shown)];
  if (!isKind(checked.problem, "invalid-output")) return { rows };
  const repair = await chooseRepair(context);
  const cause = repair.ok ? checked.problem : repair.problem;
  return repair.ok && repair.value.retries
    ? { rows, route: repair.value.route && stored(repair.value.route) }
    : { rows, ending: { status: cause.status, problem: cause, content } };
}

/** The completion gate: a loop ends only when nothing is left that its model has not seen. */
export async function dispose(program: Program, context: LoopContext): Promise<Disposition> {
  const { waits, conclusions } = program;
  const [conclusion] = conclusions;
  const refusal = conclusion && obstacle(program, context);
  if (conclusion && !refusal) return conclude(conclusion as PlainStep, context);
  const waiting = waits.length > 0 ? wait(waits, context) : { rows: [] };
  return { ...waiting, rows: [...waiting.rows, ...(refusal ? conclusions.map((step) => failed(step, refusal)) : [])] };
}
