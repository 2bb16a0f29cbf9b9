import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import { unwrap } from "../contracts/result.ts";
import type { Composition, Contribution } from "../decisions/compose.ts";
import { HOOKS, type Hook } from "../decisions/hooks.ts";
import type { Offer } from "../decisions/offer.ts";
import { type Outcome, PROPOSALS } from "../decisions/outcomes.ts";
import { type Deciding, REFUSALS, type RefusalCode } from "../decisions/refusals.ts";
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
export type Recorded = Extract<AuditFact, DecisionFact>;
export type RecordedRefusal = Extract<AuditFact, RefusalFact>;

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

/** How many of the latest facts the views work from. */
const LATEST = 2000;

const Text = v.optional(v.string());
const Code = v.picklist(Object.keys(REFUSALS));
const Place = { at: v.pipe(v.number(), v.minValue(0), v.maxValue(8e15)), workspace: Text, worker: Text };
const Said = {
  code: v.optional(Code),
  outcome: v.optional(v.variant("kind", Object.values(PROPOSALS))),
};

/** Nobody signs these facts, so each is checked for the parts that are read of it. */
const Readable = v.variant("type", [
  v.object({ type: v.literal("refusal"), ...Place, code: Code, boundary: Text, source: Text, axis: Text }),
  v.object({
    type: v.literal("decision"),
    ...Place,
    ...Said,
    offer: v.object({
      "hook/id": v.picklist(Object.keys(HOOKS)),
      "invocation/id": v.string(),
      context: v.object({}),
      candidates: v.array(v.object({ id: v.string() })),
    }),
    contributions: v.array(v.object({ ref: v.string(), ms: v.number(), ...Said })),
  }),
]);

/**
 * The latest facts of every workspace, oldest first, and how many streams and records could not be read. Whole hours
 * are read, newest first, until there are enough.
 */
export async function latestAudit(
  storage: Pick<Storage, "list" | "read">,
  count = LATEST,
): Promise<{ facts: AuditFact[]; unreadable: number }> {
  const streams = unwrap(await storage.list("decisions/")).sort((a, b) => hourOf(b) - hourOf(a));
  const facts: AuditFact[] = [];
  let [unreadable, hour] = [0, Infinity];
  for (const stream of streams) {
    if (facts.length >= count && hourOf(stream) < hour) break;
    const records = await storage.read(stream, 0);
    for (const fact of records.ok ? records.value.flatMap((record) => parseJson(record)) : [undefined]) {
      if (v.is(Readable, fact)) facts.push(fact as AuditFact);
      else unreadable++;
    }
    hour = hourOf(stream);
  }
  return { facts: facts.sort((a, b) => a.at - b.at).slice(-count), unreadable };
}
