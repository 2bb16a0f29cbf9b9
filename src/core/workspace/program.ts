import { FencelineError, problem } from "../contracts/result.ts";
import { type LogRow, logRow } from "../workers/events.ts";
import { CLIENT } from "../workers/session.ts";
import type { Worker } from "../workers/worker.ts";
import { clientEquipment, type ProgramOptions, programTerms } from "./terms.ts";

export const ABANDONED = problem(500, "interrupted", "The process that ran this program stopped.");

/** Runs a client's operations as one loop of the client's own worker, and gives their rows. It needs the lease. */
export async function runProgram(text: string, options: ProgramOptions, { name, session }: Worker): Promise<LogRow[]> {
  const { signal } = options;
  const terms = { ...programTerms(options, session.services), onBehalfOf: name };
  const client = await session.worker(CLIENT);
  await client.cancel(ABANDONED);
  if (signal?.aborted) return [];

  const { items } = client.state.log;
  const from = items.length;
  const loop = client.queue(terms);
  client.record({ type: "turn.opened", kind: "operation" });
  client.record({ type: "program", text });
  const cancel = (): void => void client.cancel().catch(() => undefined);
  signal?.addEventListener("abort", cancel);
  const reason = await client
    .drive(loop, clientEquipment(session.services))
    .finally(() => signal?.removeEventListener("abort", cancel));
  const stopped = reason ?? loop.ending?.problem;
  if (stopped && stopped.status !== 499) throw new FencelineError(stopped);
  return items.slice(from).map(({ row }) => logRow(row));
}
