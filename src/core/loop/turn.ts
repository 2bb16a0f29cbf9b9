import { notice } from "../contracts/notice.ts";
import { problem, unwrap } from "../contracts/result.ts";
import { addRow, openTurn } from "../effects/context.ts";
import type { Emission } from "../journal/facts.ts";
import { preview } from "../operations/preview.ts";
import { textResource } from "../resources/stored.ts";

import { weightOf } from "../text/characters.ts";
import { openPaths, openWithArrivals } from "./arrivals.ts";

import { chooseNextStep, mayBegin } from "./choices.ts";
import { closeTurn, endLoop, halt } from "./closing.ts";
import type { LoopContext } from "./context.ts";
import { dispose, rowsOfTurn } from "./gate.ts";
import { budgetOf, infer } from "./inference.ts";
import { layOut, type Program } from "./program.ts";
import { runSteps } from "./runner.ts";
import { takeSingleTurn } from "./single.ts";
import { idleness, score } from "./strikes.ts";
import { turnZero } from "./turn-zero.ts";

/** Takes the loop one turn further. A turn that was stopped part-way goes on from its last recorded fact. */
export async function takeTurn(context: LoopContext): Promise<void> {
  const { loop, signal } = context;
  if (loop.terms.single) return takeSingleTurn(context);
  if (!loop.turn) await begin(context);
  else await lookAround(context);
  if (loop.turn && !loop.turn.program && !signal.aborted) await infer(context);
  if (!loop.turn?.program || signal.aborted) return;

  const { kind, program: emission } = loop.turn;
  const program = layOut(emission, kind, context);
  const quits = await runSteps(program, context);
  if (quits) return endLoop(context, problem(499, "cancelled", "The worker gave up its task."));
  if (signal.aborted) return;

  remark(emission, program, context);
  if (kind === "inference") await finishModelTurn(emission, program, context);
  else if (kind === "operation") await finishClientProgram(context);
  else {
    addRow(context, { op: "ops", status: 200 });
    closeTurn(context);
  }
}

async function lookAround(context: LoopContext): Promise<void> {
  if (context.checkout && context.loop.terms.route) unwrap(await context.checkout.settle());
  await context.equip();
}

async function begin(context: LoopContext): Promise<void> {
  const { loop, self, streams } = context;
  if (!(await mayBegin(context))) return;

  const turnScoped = streams.live.filter(({ timeout }) => timeout === 0);
  await streams.stop(turnScoped, problem(499, "turn-ended", "It was stopped because its turn ended."));
  const [budget] = await Promise.all([budgetOf(context), lookAround(context)]);
  if (context.signal.aborted) return;

  if (self.log.items.length > 0 || loop.number > 1) {
    const paths = loop.prompts.slice(loop.promptsSeen).flatMap(({ open = [] }) => open);
    openWithArrivals(context, "inference", budget);
    return openPaths(paths, context);
  }
  context.record({ type: "turn.opened", kind: "initialization" });
  context.record({ type: "program", text: turnZero(context) });
}

/** What the next packet should say about how this response was read. */
function remark({ cutOff }: Emission, { notices, reading }: Program, context: LoopContext): void {
  const outside = reading.outside.map(({ text }) => text).join("");
  if (outside) context.onOutside(outside);
  const remarks = [
    ...notices,
    cutOff &&
      notice("warn", "output_truncated", "Your response was cut off by the output limit. Write less in one turn."),
    outside &&
      notice(
        "info",
        "outside_text",
        `${weightOf(outside.length)} tokens of your response were outside any fence, and reached nobody.`,
      ),
  ];
  for (const remark of remarks) if (remark) context.record({ type: "notice", notice: remark });
}

async function finishModelTurn({ reasoning }: Emission, program: Program, context: LoopContext): Promise<void> {
  const idle = idleness(program, context);
  const { rows, park, ending, route } = await dispose(program, context);
  const failures = (): number => [...rowsOfTurn(context), ...rows].filter(({ status }) => status >= 400).length;
  const held = ending ? undefined : await chooseNextStep(failures, context);
  if (route) context.record({ type: "chosen", chosen: { route } });
  for (const draft of idle ? [...rows, idle] : rows) addRow(context, draft);
  if (program.reading.statements.length === 0 && reasoning) {
    // What it worked out would otherwise be lost with the turn.
    const address = `reasoning:///${context.loop.number}/${openTurn(context).number}`;
    addRow(context, {
      op: "READ",
      status: 200,
      origin: "_plurnk",
      operands: [address],
      ...preview(textResource(address, reasoning, context), context),
    });
  }

  const { struck, fingerprint, ending: struckOut } = score(program, context);
  addRow(context, { op: "ops", status: 200, display: "folded" });
  closeTurn(context, { score: { struck, fingerprint } });
  const final = ending ?? struckOut;
  if (final) await endLoop(context, final);
  else if (held) await halt(context, held);
  else if (park) context.record({ type: "loop.parked", ...park });
}

/** A client's program skips the gate. What its commands printed is its last rows. */
async function finishClientProgram(context: LoopContext): Promise<void> {
  await context.streams.stopAll(problem(499, "loop-ended", "It was stopped because its program ended."));
  closeTurn(context);
  openWithArrivals(context, "maintenance");
  await endLoop(context, { status: 200 });
}
