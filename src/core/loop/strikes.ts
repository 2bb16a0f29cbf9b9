import { isKind, problem } from "../contracts/result.ts";
import { openTurn } from "../effects/context.ts";
import type { Ending } from "../journal/facts.ts";
import type { Draft, Row } from "../journal/rows.ts";
import { selectionsOf } from "../operations/step.ts";
import { limitOf } from "../settings/settings.ts";
import { plural } from "../text/characters.ts";
import { readProgram } from "./admission.ts";
import type { LoopContext } from "./context.ts";
import { hasNews, hasObligations, rowsOfTurn } from "./gate.ts";
import { errorRow, type Program } from "./program.ts";

/** Ordinary outcomes of exploring, which cost a model nothing. */
const SOFT_STATUSES = new Set([404, 409, 416, 424, 425, 501]);

/** The row for a turn that did nothing, if this one did. */
export function idleness({ reading, steps, waits, conclusions }: Program, context: LoopContext): Draft | undefined {
  const faulted = steps.some((step) => "fault" in step);
  if (reading.statements.length === 0 && !faulted) {
    const detail = "Your response had no operation in it, so nothing happened and nobody saw it.";
    return errorRow(
      problem(422, "empty-turn", detail, {
        recovery: "Write fenced operations. To answer, put the answer in the body of a KILL.",
      }),
    );
  }
  const onlyTalks = steps.every(
    (step) =>
      !("fault" in step) && (step.statement.op === "NOTE" || (step.statement.op === "SEND" && !step.statement.target)),
  );
  const waitsForSomething = waits.length > 0 && (hasObligations(context) || hasNews(context));
  if (!onlyTalks || conclusions.length > 0 || waitsForSomething) return undefined;
  const recovery = "Go on with the task, WAIT if a command is running, or finish with a KILL that holds your answer.";
  return errorRow(problem(422, "idle-turn", "That turn did no work.", { recovery }));
}

const isTaskRow = ({ op, operands, origin }: Row): boolean =>
  !origin && !["NOTE", "WAIT", "error"].includes(op) && (!["SEND", "KILL"].includes(op) || operands !== undefined);

function isStruck(rows: readonly Row[], { reading }: Program): boolean {
  const executors = new Set(
    reading.statements.flatMap((statement) => (statement.op === "EXEC" ? [statement.executor] : [])),
  );
  const refusedToFinish = rows.some(({ problem }) => problem && isKind(problem, "not-finished"));
  const failedHard = rows.some(({ op, status }) => status >= 400 && !SOFT_STATUSES.has(status) && !executors.has(op));
  return refusedToFinish || (failedHard && !rows.some((row) => isTaskRow(row) && row.status < 400));
}

/** The turn's operations and their results, with nothing that says where or when they stand. */
function fingerprintOf(rows: readonly Row[], { reading }: Program, context: LoopContext): string {
  const asked = reading.statements.map((statement) => [
    statement.op,
    selectionsOf(statement).map(({ target, scope, metadata, matcher }) => [
      target?.raw,
      scope?.marks,
      metadata,
      matcher?.raw,
    ]),
    "body" in statement && statement.body,
  ]);
  const results = rows.map(({ op, status, facts, shows, body }) => [
    op,
    status,
    facts?.matched,
    shows?.version ?? body?.text,
  ]);
  const outputs = [...context.self.openStreams].map(({ end }) => end);
  return context.system
    .digest(JSON.stringify(asked.length > 0 ? [asked, results, outputs] : (openTurn(context).program?.text ?? "")))
    .slice(0, 12);
}

function isCycle(fingerprints: readonly string[], { settings: { minCycles, maxCyclePeriod } }: LoopContext): boolean {
  for (let period = 1; period <= maxCyclePeriod && period * minCycles <= fingerprints.length; period++) {
    const latest = fingerprints.slice(-period * minCycles);
    if (latest.every((fingerprint, index) => fingerprint === latest[index % period])) return true;
  }
  return false;
}

/** An answer that was given as prose is not lost with the loop. */
function lastProse({ self, loop }: LoopContext): string | undefined {
  for (let turn = loop.turns; turn > 0; turn--) {
    const program = self.programs.get(`${loop.number}/${turn}`);
    const outside = program ? readProgram(program, "inference", self.vocabulary).outside : [];
    if (outside.length > 0) return outside.map(({ text }) => text.trim()).join("\n\n");
  }
  return undefined;
}

/** A turn earns one strike at most. Too many in a row end the loop; the model never learns the count. */
export function score(
  program: Program,
  context: LoopContext,
): { struck: boolean; fingerprint: string; ending?: Ending } {
  const { loop, settings } = context;
  const rows = rowsOfTurn(context);
  const fingerprint = fingerprintOf(rows, program, context);
  const cycling = isCycle([...loop.fingerprints, fingerprint], context);
  const struck = cycling || isStruck(rows, program);
  if (!struck || loop.strikes + 1 < limitOf(settings.maxStrikes)) return { struck, fingerprint };

  const last = rows.findLast((row) => row.problem)?.problem;
  const failure = last ? ` It was last told: ${last.detail}` : "";
  const turns = plural(settings.maxStrikes, "turn");
  const recovery = "Continue with a hint, or use another model.";
  const cause = cycling
    ? problem(508, "cycle", `The model kept repeating itself, and was stopped after ${turns}.${failure}`, { recovery })
    : problem(500, "struck-out", `The model got nowhere for ${turns} in a row.${failure}`, { recovery });
  return { struck, fingerprint, ending: { status: cause.status, problem: cause, content: lastProse(context) } };
}
