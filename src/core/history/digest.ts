import { parse } from "../../parser/index.ts";
import { billOf } from "../accounting/bill.ts";
import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import type { Problem } from "../contracts/result.ts";
import type { Ending, LoopTerms, StreamEnd, TurnKind, WorkerFact } from "../journal/facts.ts";
import { type Row, rowAddress } from "../journal/rows.ts";
import type { Item } from "../log/log.ts";
import { userText } from "../log/sent.ts";
import { FORMAT_VERSION, type Storage } from "../ports/storage.ts";
import type { WorkerState } from "../state/worker.ts";
import { streamAddress } from "../streams/address.ts";
import { type HistoryScope, recordingOf, replay, startOf, type WorkerId, workersIn } from "./replay.ts";
import { summarise } from "./summary.ts";

/** One file of an export. */
export interface ExportedFile {
  name: string;
  text: string;
}

const DETAILS = ["curated", "notice", "proposed", "decided", "limit", "undone", "loop.parked"] as const;

export interface TurnDigest {
  loop: number;
  turn: number;
  kind: TurnKind;
  /** What its files are named after, such as `packet003`. */
  files?: string;
  weight?: number;
  budget?: number;
  requests: (RequestAccounting & { problem?: Problem; reasoningWithheld?: boolean })[];
  outside?: string;
  /** Each as it was written, with what curation has made of it since. */
  rows: (Row & { address: string; now: Pick<Item, "place" | "folded" | "trimmed" | "tags"> })[];
  /** Curation, notices, proposals and decisions, in order. */
  events: WorkerFact[];
}

export interface WorkerDigest extends WorkerId {
  loops: { loop: number; terms: LoopTerms; prompts: string[]; ending?: Ending; usage: Accounting }[];
  turns: TurnDigest[];
  streams: { address: string; end?: StreamEnd }[];
}

const pad = (number: number): string => String(number).padStart(3, "0");

/** The files that one fact adds to its turn. */
function filesOf(fact: WorkerFact, turn: TurnDigest, { sent }: WorkerState): Record<string, string> {
  if (fact.type === "packet") return { "system.md": sent.system.text, "user.md": userText(sent.packet) };
  if (fact.type === "program") return { "assistant.md": fact.text };
  if (fact.type !== "response" || !fact.emission) return {};
  const { text, reasoning } = fact.emission;
  const attempt = fact.aside
    ? `request${pad(turn.requests.length)}.`
    : fact.problem
      ? `attempt${pad(turn.requests.length)}.rejected.`
      : "";
  return { [`${attempt}assistant.md`]: text, ...(reasoning && { [`${attempt}reasoning.md`]: reasoning }) };
}

function note(fact: WorkerFact, turn: TurnDigest, { log, vocabulary }: WorkerState): void {
  if (fact.type === "turn.closed") turn.kind = fact.kind;
  else if (fact.type === "packet") Object.assign(turn, { weight: fact.weight, budget: fact.budget });
  else if (fact.type === "response") {
    const { accounting, emission, problem } = fact;
    const reasoningWithheld =
      Boolean(accounting.usage?.outputTokenDetails?.reasoningTokens && !emission?.reasoning) || undefined;
    turn.requests.push({ ...accounting, problem, reasoningWithheld });
    if (emission && !problem && !fact.aside)
      turn.outside =
        parse(emission.text, { executors: vocabulary?.executors })
          .outside.map(({ text }) => text)
          .join("") || undefined;
  } else if (fact.type === "row") {
    const item = log.items.at(-1) as Item;
    turn.rows.push({ address: rowAddress(item.row), ...item.row, now: item });
  } else if (DETAILS.some((type) => type === fact.type)) turn.events.push(fact);
}

async function* digestWorker(
  storage: Storage,
  id: WorkerId,
  nextName: () => string,
): AsyncGenerator<ExportedFile, WorkerDigest> {
  const [state, turns] = [await startOf(storage, id), [] as TurnDigest[]];
  const inherited = state.log.items.length;
  for await (const [fact] of replay(storage, id, state)) {
    if (fact.type === "turn.opened")
      turns.push({
        loop: state.loops.length,
        turn: state.loop?.turns ?? 0,
        kind: fact.kind,
        requests: [],
        rows: [],
        events: [],
      });
    const turn = turns.at(-1);
    if (!turn) continue;
    note(fact, turn, state);
    for (const [suffix, text] of Object.entries(filesOf(fact, turn, state))) {
      turn.files ??= nextName();
      yield { name: `${turn.files}.${suffix}`, text };
    }
  }
  for (const [index, row] of turns.flatMap(({ rows }) => rows).entries()) {
    const { place, folded, trimmed, tags } = state.log.items[inherited + index] as Item;
    row.now = { place, folded, trimmed, tags };
  }
  return {
    ...id,
    loops: state.loops.map(({ number, terms, prompts, ending, requests }) => ({
      loop: number,
      terms,
      prompts: prompts.map(({ text }) => text),
      ending,
      usage: billOf(requests),
    })),
    turns,
    streams: [...state.streams.values()].map((stream) => ({ address: streamAddress(stream), end: stream.end })),
  };
}

/** History as files: what each turn sent and received, a summary, and last of all `digest.json`. It changes nothing. */
export async function* digest(storage: Storage, scope: HistoryScope): AsyncGenerator<ExportedFile> {
  const workers: WorkerDigest[] = [];
  let count = 0;
  for (const id of await workersIn(storage, scope)) {
    workers.push(yield* digestWorker(storage, id, () => `packet${pad(count++)}`));
    const recording = await recordingOf(storage, id);
    if (recording.replies.length > 0)
      yield { name: `recording.${id.workspace}.${id.worker}.json`, text: JSON.stringify(recording, null, 2) };
  }
  const usage = billOf(workers.flatMap(({ loops }) => loops.flatMap((loop) => loop.usage.requests)));
  yield { name: "digest.md", text: summarise(workers, usage) };
  yield { name: "digest.json", text: JSON.stringify({ format: FORMAT_VERSION, usage, workers }) };
}
