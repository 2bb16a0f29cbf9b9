import { parse } from "../../parser/index.ts";
import type { CapabilityPolicy } from "../authority/policy.ts";
import { refusal, unwrap } from "../contracts/result.ts";
import type { Draft } from "../journal/rows.ts";
import { screen } from "../operations/demands.ts";
import { planStep } from "../operations/plan.ts";
import { newLoop } from "../state/loop.ts";
import { contextFor } from "../workers/context.ts";
import { Stopwatch } from "../workers/stopwatch.ts";
import type { Worker } from "../workers/worker.ts";
import { programTerms } from "./terms.ts";

/** A READ through a worker's eyes that leaves no trace in its log, and so asks nobody and opens nothing. */
export async function look(worker: Worker, text: string, capabilities?: CapabilityPolicy): Promise<Draft[]> {
  const { system, checkout, governor } = worker.session.services;
  const {
    statements: [statement, ...more],
    diagnostics,
  } = parse(text, { tier: "client" });
  if (!statement || more.length > 0 || (statement.op !== "READ" && statement.op !== "LOOK")) {
    throw refusal(
      400,
      "not-a-read",
      diagnostics[0]?.message ?? "A look is one READ.",
      "Write one fenced READ, such as ```READ (README.md)```.",
    );
  }
  const loop = newLoop(0, programTerms({ proposals: "reject", capabilities }, worker.session.services));
  const context = contextFor(
    worker,
    loop,
    { routes: [], childRoutes: [] },
    new AbortController().signal,
    new Stopwatch(
      system,
      0,
      () => Infinity,
      () => {},
    ),
  );
  context.record = () => {};
  await governor.catchUp();
  if (checkout) unwrap(await checkout.refresh());
  await context.equip();

  const step = { index: 0, statement, options: {}, tags: [] };
  unwrap(screen(step, context));
  const { rows } = await planStep(step, context, () => []);
  if (!rows) throw refusal(400, "open-stream", "That address is a stream, which a look does not open.");
  return rows;
}
