import { billOf } from "../accounting/bill.ts";
import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import type { Problem } from "../contracts/result.ts";
import type { Ending, LoopTerms, StreamEnd, TurnKind, WorkerFact } from "../journal/facts.ts";
import { type Row, rowAddress } from "../journal/rows.ts";
import type { Item } from "../log/log.ts";
import { userText } from "../log/sent.ts";
import { readProgram } from "../loop/admission.ts";
import { FORMAT_VERSION } from "../ports/storage.ts";
import type { WorkerState } from "../state/worker.ts";
import { streamAddress } from "../streams/address.ts";
import { recordingOf } from "./recording.ts";
import { type HistoryScope, type HistorySource, type PastWorker, replay, type WorkerId } from "./replay.ts";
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

/** The files that one fact adds to its turn, by the ends of their names. */
function filesOf(fact: WorkerFact, turn: TurnDigest, { sent }: WorkerState): Record<string, string | undefined> {
  if (fact.type === "packet") return { "system.md": sent.system.text, "user.md": userText(sent.packet) };
  if (fact.type === "program") return { "assistant.md": fact.text };
  if (fact.type !== "response" || !fact.emission) return {};
  const number = pad(turn.requests.length);
  const prefix = fact.aside ? `request${number}.` : fact.problem ? `attempt${number}.rejected.` : "";
  return {
    [`${prefix}user.md`]: fact.question,
    [`${prefix}assistant.md`]: fact.emission.text,
    [`${prefix}reasoning.md`]: fact.emission.reasoning || undefined,
  };
}

function note(fact: WorkerFact, turn: TurnDigest, { vocabulary }: WorkerState): void {
  if (fact.type === "turn.closed") turn.kind = fact.kind;
  else if (fact.type === "packet") Object.assign(turn, { weight: fact.weight, budget: fact.budget });
  else if (fact.type === "response") {
    const { accounting, emission, problem } = fact;
    const hasReasoned = Boolean(accounting.usage?.outputTokenDetails?.reasoningTokens);
    turn.requests.push({
      ...accounting,
      problem,
      reasoningWithheld: (hasReasoned && !emission?.reasoning) || undefined,
    });
    if (!emission || problem || fact.aside) return;
    const { outside } = readProgram(emission, "inference", vocabulary);
    turn.outside = outside.map(({ text }) => text).join("") || undefined;
  } else if (DETAILS.some((type) => type === fact.type)) turn.events.push(fact);
}

async function* digestWorker(
  { id, state, facts }: PastWorker,
  nextName: () => string,
): AsyncGenerator<ExportedFile, WorkerDigest> {
  const inherited = { rows: state.log.items.length, loops: state.loops.length };
  const turns = new Map<string, TurnDigest>();
  let turn: TurnDigest | undefined;
  for await (const fact of facts) {
    if (fact.type === "turn.opened") {
      const place = { loop: state.loops.length, turn: state.loop?.turns ?? 0 };
      turn = { ...place, kind: fact.kind, requests: [], rows: [], events: [] };
      turns.set(`${place.loop}/${place.turn}`, turn);
    }
    if (!turn) continue;
    note(fact, turn, state);
    for (const [suffix, text] of Object.entries(filesOf(fact, turn, state))) {
      if (text === undefined) continue;
      turn.files ??= nextName();
      yield { name: `${turn.files}.${suffix}`, text };
    }
  }

  for (const { row, place, folded, trimmed, tags } of state.log.items.slice(inherited.rows)) {
    const now = { place, folded, trimmed, tags };
    turns.get(`${row.loop}/${row.turn}`)?.rows.push({ address: rowAddress(row), ...row, now });
  }
  const loops = state.loops.slice(inherited.loops).map(({ number, terms, prompts, ending, requests }) => ({
    loop: number,
    terms,
    prompts: prompts.map(({ text }) => text),
    ending,
    usage: billOf(requests),
  }));
  const streams = [...state.streams.values()].map((stream) => ({ address: streamAddress(stream), end: stream.end }));
  return { ...id, loops, turns: [...turns.values()], streams };
}

/** History as files: what each turn sent and received, a summary, and last of all `digest.json`. It changes nothing. */
export async function* digest(source: HistorySource, scope: HistoryScope): AsyncGenerator<ExportedFile> {
  const workers: WorkerDigest[] = [];
  let count = 0;
  for await (const past of replay(source, scope)) {
    const { id, conversation, workspaceId } = past;
    const isFromTheStart = past.state.loops.length === 0;
    workers.push(yield* digestWorker(past, () => `packet${pad(count++)}`));
    if (conversation !== id.worker || !isFromTheStart || !past.state.loops.some(({ terms }) => terms.route)) continue;
    const recording = await recordingOf(source, { workspace: workspaceId, worker: conversation });
    yield { name: `recording.${id.workspace}.${id.worker}.json`, text: JSON.stringify(recording, null, 2) };
  }
  const usage = billOf(workers.flatMap(({ loops }) => loops.flatMap((loop) => loop.usage.requests)));
  yield { name: "digest.md", text: summarise(workers, usage) };
  yield { name: "digest.json", text: JSON.stringify({ format: FORMAT_VERSION, usage, workers }) };
}
