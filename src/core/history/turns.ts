import { billOf } from "../accounting/bill.ts";
import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import { type Problem, refusal } from "../contracts/result.ts";
import type { Emission, WorkerFact } from "../journal/facts.ts";
import { rowAddress } from "../journal/rows.ts";
import { LOG_HEADING, ROW_SEPARATOR } from "../log/sent.ts";
import { systemTextOf } from "../loop/single.ts";
import type { WorkerState } from "../state/worker.ts";
import { weightOf } from "../text/characters.ts";
import { sizeOf } from "../text/intervals.ts";
import { type HistorySource, replay, type WorkerId } from "./replay.ts";

/** Only the lines of a body start with a digit. */
const NUMBERED_LINE = /\n\d/g;

/** A turn for which a model was sent a packet. */
export interface TurnSummary {
  loop: number;
  turn: number;
  /** The packet's size: half its characters. */
  weight: number;
  /** The greatest weight that the model's window had room for, if that was known. */
  budget?: number;
  /** Of the worker's own requests, retries and BAREs included. */
  usage: Accounting;
}

/** A row as one packet held it. */
export interface SentRow {
  address: string;
  operands?: string[];
  /** Half its characters. */
  weight: number;
  /** How many lines its body has, and how many of them the packet showed. With none shown, it was folded. */
  lines: number;
  shown: number;
  text: string;
}

/** What a model was sent on one turn, and what came back. */
export interface TurnView extends Omit<TurnSummary, "usage"> {
  /** It was a single call, which has no rows: `tail` is its prompt. */
  single?: true;
  system: { text: string; weight: number };
  rows: SentRow[];
  /** The sections after the log. */
  tail: { text: string; weight: number };
  /** One for each request. `problem` is why it failed, or why its text was refused. */
  responses: (Partial<Emission> & { problem?: Problem })[];
}

type Place = Pick<TurnSummary, "loop" | "turn">;

const nameOf = ({ loop, turn }: Place): string => `${loop}/${turn}`;

/** A worker's own facts, each with the turn that it falls in. `workspace` is the id that it is stored under. */
async function* placed(source: HistorySource, id: WorkerId): AsyncGenerator<[WorkerFact, Place, WorkerState]> {
  for await (const { state, facts } of replay(source, id))
    for await (const fact of facts) yield [fact, { loop: state.loops.length, turn: state.loop?.turns ?? 0 }, state];
}

const weighed = (text: string): { text: string; weight: number } => ({ text, weight: weightOf(text.length) });

type Sent = Omit<TurnView, keyof Place | "responses">;

/** A single call stores no packet. Its reply has the question; a request that failed has only its loop's prompts. */
function singleCall(fact: WorkerFact, { loop }: WorkerState): Sent | undefined {
  if (fact.type !== "response" || !loop?.terms.single) return undefined;
  const system = systemTextOf(loop);
  const tail = fact.question ?? loop.prompts.map(({ text }) => text).join("\n\n");
  const weight = weightOf(system.length + tail.length);
  return { single: true, weight, system: weighed(system), rows: [], tail: weighed(tail) };
}

export async function turnsOf(source: HistorySource, id: WorkerId): Promise<TurnSummary[]> {
  const turns: (Omit<TurnSummary, "usage"> & { requests: RequestAccounting[] })[] = [];
  for await (const [fact, place, state] of placed(source, id)) {
    if (fact.type === "packet") turns.push({ ...place, weight: fact.weight, budget: fact.budget, requests: [] });
    const [call, last] = [singleCall(fact, state), turns.at(-1)];
    if (call && last && nameOf(last) === nameOf(place)) last.weight = call.weight;
    else if (call) turns.push({ ...place, weight: call.weight, requests: [] });
    if (fact.type === "response") turns.at(-1)?.requests.push(fact.accounting);
  }
  return turns.map(({ requests, ...turn }) => ({ ...turn, usage: billOf(requests) }));
}

/** A packet is stored as a change to the last, which may be another worker's, so its rows are read out of its text. */
function sentRows({ sent, log }: WorkerState): SentRow[] {
  const text = sent.packet.log.map((part) => part.text).join("");
  let end = LOG_HEADING.length;
  return log.items.flatMap(({ index, row, lines }) => {
    const start = end;
    end += sent.lengthOf(index);
    if (start === end) return [];
    const own = text.slice(start + ROW_SEPARATOR.length, end);
    const shown = own.match(NUMBERED_LINE)?.length ?? 0;
    return { address: rowAddress(row), operands: row.operands, lines: sizeOf(lines), shown, ...weighed(own) };
  });
}

/** `name` is `loop/turn`. */
export async function viewTurn(source: HistorySource, id: WorkerId, name: string): Promise<TurnView> {
  let view: TurnView | undefined;
  for await (const [fact, place, state] of placed(source, id)) {
    const isWanted = nameOf(place) === name;
    if (view && !isWanted) break;
    const call = isWanted && singleCall(fact, state);
    if (call) view = { ...place, ...call, responses: view?.responses ?? [] };
    if (fact.type === "response" && (call || !fact.aside))
      view?.responses.push({ ...fact.emission, problem: fact.problem });
    if (fact.type !== "packet" || !isWanted) continue;
    view = {
      ...place,
      weight: fact.weight,
      budget: fact.budget,
      system: weighed(state.sent.system.text),
      rows: sentRows(state),
      tail: weighed(state.sent.tail),
      responses: [],
    };
  }
  if (view) return view;
  throw refusal(404, "no-such-turn", `No packet was sent on turn ${name}.`, "Give `loop/turn` of one that is listed.");
}
