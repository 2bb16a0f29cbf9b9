import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import type { Notice } from "../contracts/notice.ts";
import type { Problem } from "../contracts/result.ts";
import type { Proposal, WorkerFact } from "../journal/facts.ts";
import { type Row, rowAddress } from "../journal/rows.ts";
import type { Interaction } from "../ports/executor.ts";

/** A row of a log, with its `log:///` address. */
export type LogRow = Row & { address: string };

export const logRow = (row: Row): LogRow => ({ address: rowAddress(row), ...row });

/** How a run came out. */
export interface RunResult<Output = undefined> {
  /** 200: concluded. 202: stopped, and can be resumed. 400 and up: ended without an answer. */
  status: number;
  /** The answer. After a failure, the model's last prose or refused answer, if it gave any. */
  content?: string;
  /** The answer as the run's `output` schema reads it. */
  output?: Output;
  /** With `outputs`, the name of the schema that it was held to. */
  schema?: string;
  /** Why it ended, from 400 up. */
  problem?: Problem;
  /** Why it stopped, at 202. */
  reason?: Problem;
  /** Tokens and cost of the whole loop, its children's included. */
  usage: Accounting;
}

/** An effect that waits for a decision. Deciding twice is refused. */
export interface ProposalEvent extends Proposal {
  type: "proposal";
  worker: string;
  /** With `body`, that text becomes the whole file in place of the model's edit. */
  accept(body?: string): Promise<void>;
  /** The model is told the reason. */
  reject(reason?: string): Promise<void>;
}

/** A request for data from a person, by the `question` executor or an MCP server. */
export interface QuestionEvent extends Interaction {
  type: "question";
  worker: string;
  id: string;
  /** Refused, with the question left open, unless it fits `responseSchema`. */
  answer(payload: unknown): Promise<void>;
  /** Declines to answer. The run goes on. */
  cancel(): Promise<void>;
}

/** What happens in a worker. Streamed text comes as it is produced; all else, once it is in the journal. */
export type WorkerEvent = { worker: string } & (
  | { type: "turn"; loop: number; turn: number; weight: number; budget?: number }
  | { type: "text" | "reasoning"; text: string }
  | { type: "response"; accounting: RequestAccounting; problem?: Problem }
  | { type: "outside"; text: string }
  | { type: "row"; row: LogRow }
  | { type: "output"; stream: string; channel: string; text: string }
  | { type: "notice"; notice: Notice }
);

/** What iterating over a run gives. The last event is always `end`. */
export type RunEvent<Output = undefined> =
  | WorkerEvent
  | ProposalEvent
  | QuestionEvent
  | { type: "dropped"; count: number }
  | { type: "end"; result: RunResult<Output> };

/** The event that reports a fact, if any does. */
export function eventOf(
  fact: WorkerFact,
  worker: string,
  place: { loop: number; turn: number },
): WorkerEvent | undefined {
  switch (fact.type) {
    case "packet":
      return { type: "turn", worker, ...place, weight: fact.weight, budget: fact.budget };
    case "response":
      return { type: "response", worker, accounting: fact.accounting, problem: fact.problem };
    case "row":
      return fact.row.op === "ops" ? undefined : { type: "row", worker, row: logRow(fact.row) };
    case "notice":
      return { type: "notice", worker, notice: fact.notice };
    default:
      return undefined;
  }
}
