import { billOf } from "../accounting/bill.ts";
import { type Authority, type CapabilityPolicy, intersection } from "../authority/policy.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { parseJson } from "../contracts/json.ts";
import type { Ending, Proposal } from "../journal/facts.ts";
import type { Family } from "../ports/family.ts";
import type { Loop } from "../state/loop.ts";
import type { WorkerState } from "../state/worker.ts";
import { pendingProposal } from "../workers/requests.ts";
import type { Worker } from "../workers/worker.ts";
import { jsonSchemaOf } from "./output.ts";

/** One task of the conversation. */
export interface LoopSummary extends Partial<Ending> {
  loop: number;
  /** 202 until it has ended. */
  status: number;
  /** `id` is the `promptId` that it was sent with. */
  prompts: { text: string; id?: string }[];
  model?: string;
  /** The layer of policy that it was started with. */
  capabilities?: CapabilityPolicy;
  /** What it is waiting to have decided. */
  proposal?: Proposal;
  /** Its children's requests included. */
  usage: Accounting;
}

/** A worker, and where it stands among the others. */
export interface WorkerSummary {
  name: string;
  parent?: string;
  /** It has an unfinished loop. */
  live: boolean;
}

/** A kind of thing that can be added to a conversation, and how to define one. */
export interface FamilySummary {
  name: string;
  summary: string;
  /** Markdown that says how to write a definition. */
  guide: string;
  /** A JSON Schema. */
  definition: unknown;
}

export async function describeFamily({ name, summary, guide, definition }: Family): Promise<FamilySummary> {
  return { name, summary, guide, definition: parseJson((await jsonSchemaOf(definition)) ?? "{}") };
}

/** Each layer over a conversation, and the one policy that they come to. */
export type Capabilities = Omit<Authority, "loop"> & { effective: CapabilityPolicy };

export function capabilitiesOf(worker: Worker): Capabilities {
  const { loop: _loop, ...layers } = worker.authorityOver(undefined);
  return { ...layers, effective: intersection(Object.values(layers)) };
}

export const summaryOf = (
  { number, ending, prompts, terms, chosen, requests, delegated }: Loop,
  state: WorkerState,
): LoopSummary => ({
  loop: number,
  ...(ending ?? { status: 202, proposal: pendingProposal(state) }),
  prompts: prompts.map(({ text, id }) => ({ text, id })),
  model: (chosen.route ?? terms.route)?.id,
  capabilities: terms.capabilities,
  usage: billOf([...requests, ...delegated]),
});
