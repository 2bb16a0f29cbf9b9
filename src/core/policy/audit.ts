import { parseJson } from "../contracts/json.ts";
import { unwrap } from "../contracts/result.ts";
import type { Composition, Contribution } from "../decisions/compose.ts";
import type { Hook } from "../decisions/hooks.ts";
import type { Offer } from "../decisions/offer.ts";
import type { Outcome } from "../decisions/outcomes.ts";
import type { Deciding, RefusalCode } from "../decisions/refusals.ts";
import type { Storage } from "../ports/storage.ts";

/** One offer, and what came of it. The offer may hold content, such as a command, which no view shows. */
export interface DecisionFact {
  type: "decision";
  offer: Offer;
  status: Composition<Hook>["status"];
  /** Absent if the engine's default stood, or the hook refused. */
  outcome?: Outcome;
  code?: RefusalCode;
  contributions: Contribution[];
}

export interface RefusalFact extends Deciding {
  type: "refusal";
  code: RefusalCode;
  retryable: boolean;
}

/** What an operator did, or tried to, has no workspace or worker. */
export type AuditFact = (DecisionFact | RefusalFact) & { at: number; workspace?: string; worker?: string };

export const decisionFact = <H extends Hook>({
  offer,
  status,
  decision,
  contributions,
}: Composition<H>): DecisionFact => ({
  type: "decision",
  offer,
  status,
  outcome: decision.ok ? decision.value?.outcome : undefined,
  code: decision.ok ? undefined : (decision.problem.code as RefusalCode),
  contributions,
});

const hourOf = (stream: string): number => Number.parseInt(stream.slice(stream.lastIndexOf("/") + 1), 10);

/** The latest facts of every workspace, oldest first. Whole hours are read, newest first, until there are enough. */
export async function latestAudit(storage: Pick<Storage, "list" | "read">, count: number): Promise<AuditFact[]> {
  const streams = unwrap(await storage.list("decisions/")).sort((a, b) => hourOf(b) - hourOf(a));
  const facts: AuditFact[][] = [];
  let [found, hour] = [0, Infinity];
  for (const stream of streams) {
    if (found >= count && hourOf(stream) < hour) break;
    const read = unwrap(await storage.read(stream, 0)).flatMap((record) => (parseJson(record) ?? []) as AuditFact[]);
    facts.push(read);
    [found, hour] = [found + read.length, hourOf(stream)];
  }
  return facts
    .flat()
    .sort((a, b) => a.at - b.at)
    .slice(-count);
}
