import * as v from "valibot";
import { CapabilityPolicy } from "../authority/policy.ts";
import { RequestAccounting } from "../contracts/accounting.ts";
import { Problem } from "../contracts/result.ts";
import { EFFORTS } from "../ports/provider.ts";
import { ProposalPolicy } from "../settings/settings.ts";
import type { WorkspaceState } from "../state/workspace.ts";

// An undertaking is a flow or a room: work that spans several loops of one workspace, and outlives a process.

/** What holds for every passage, and is kept from the start so that resuming cannot widen it. */
export const Terms = v.object({
  model: v.optional(v.string()),
  proposals: v.optional(ProposalPolicy),
  effort: v.optional(v.picklist(EFFORTS)),
  capabilities: v.optional(CapabilityPolicy),
  grant: v.optional(v.string()),
  maxTurns: v.optional(v.number()),
  maxCostUsd: v.optional(v.string()),
  maxTokens: v.optional(v.number()),
  loopTimeoutMs: v.optional(v.number()),
});
export type Terms = v.InferOutput<typeof Terms>;

const Ending = v.object({
  status: v.number(),
  content: v.optional(v.string()),
  problem: v.optional(Problem),
  /** What the flow or room says of how it came to that. */
  details: v.optional(v.unknown()),
});
/** How a flow or a room ended. */
export type Ending = v.InferOutput<typeof Ending>;

/** One step in the record of a flow or a room. */
export const UndertakingFact = v.variant("step", [
  /** `subject` is all that its kind needs to play it again: a definition, and its input. */
  v.object({
    step: v.literal("begun"),
    kind: v.string(),
    name: v.string(),
    terms: Terms,
    subject: v.unknown(),
    at: v.number(),
  }),
  v.object({ step: v.literal("entry"), key: v.string(), value: v.unknown() }),
  v.object({ step: v.literal("passage"), key: v.string(), worker: v.string() }),
  v.object({ step: v.literal("billed"), key: v.string(), requests: v.array(RequestAccounting) }),
  v.object({ step: v.literal("ended"), ending: Ending, at: v.number() }),
]);
export type UndertakingFact = v.InferOutput<typeof UndertakingFact>;

/** A flow or a room, as the journal has it. */
export interface Undertaking extends Omit<Extract<UndertakingFact, { step: "begun" }>, "step"> {
  id: string;
  /** What has been settled so far, in order. */
  entries: { key: string; value?: unknown }[];
  /** The loops that it has started, each in a conversation of the workspace. */
  passages: { key: string; worker: string }[];
  /** The requests that other nodes have made for it. */
  elsewhere: RequestAccounting[];
  /** Absent while it is unfinished. */
  ending?: Ending;
}

export function undertakingOf(id: string, state: WorkspaceState): Undertaking | undefined {
  const [first, ...facts] = v.parse(v.array(UndertakingFact), state.undertakings.get(id) ?? []);
  if (first?.step !== "begun") return undefined;
  const { step: _step, ...begun } = first;
  const bills = new Map(facts.flatMap((fact) => (fact.step === "billed" ? [[fact.key, fact.requests] as const] : [])));
  return {
    id,
    ...begun,
    entries: facts.flatMap((fact) => (fact.step === "entry" ? { key: fact.key, value: fact.value } : [])),
    passages: facts.flatMap((fact) => (fact.step === "passage" ? { key: fact.key, worker: fact.worker } : [])),
    elsewhere: [...bills.values()].flat(),
    ending: facts.find((fact) => fact.step === "ended")?.ending,
  };
}
