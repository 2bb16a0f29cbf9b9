import type {
  LogRow,
  LoopSummary,
  PendingRequest,
  Run,
  RunOptions,
  RunResult,
  RunStart,
  Standing,
  Workspace,
} from "../../core/api.ts";
import { isRecord } from "../../core/contracts/json.ts";
import { isKind, refusal } from "../../core/contracts/result.ts";
import type { Caller } from "./callers.ts";
import type { RunInput } from "./input.ts";
import { answer, present } from "./interrupts.ts";
import { readMessages, snapshotOf } from "./messages.ts";
import { Narrator } from "./narrator.ts";
import { wasMadeByServer } from "./places.ts";
import { forClient, problemOf } from "./problems.ts";
import type { Runs } from "./runs.ts";
import { custom, type EventStream, type Telling } from "./stream.ts";

export interface Following {
  conversation: Workspace;
  caller: Caller;
  runs: Runs;
  /** For a new prompt. */
  options: RunOptions;
  cancelOnDisconnect: boolean;
}

/** What a response is to tell next: a loop at work, what it is asking, or how it came out, if it has. */
type Stage = { run: Run; start: RunStart } | { pending: PendingRequest[] } | { result?: RunResult };

const resultOf = ({ status, content, problem, usage }: LoopSummary): RunResult => ({ status, content, problem, usage });

/** Joins a loop, by default the last. It is set going again only from the states that `wakes` lists. */
async function join(following: Following, wakes: Standing["state"][], loop?: number): Promise<Stage> {
  const { conversation, runs } = following;
  const standing = await conversation.standing();
  const summary = (await conversation.loops()).at((loop ?? 0) - 1);
  if (summary?.status !== 202) return { result: summary && resultOf(summary) };
  if (standing.state === "asking") return standing;
  if (standing.state === "parked" && !wakes.includes("parked"))
    return { result: { ...resultOf(summary), reason: standing.reason } };
  if (standing.state === "stopped" && !wakes.includes("stopped")) return {};

  const run = standing.state === "running" ? runs.watch(conversation) : runs.resume(conversation);
  try {
    return { run, start: await run.started };
  } catch (error) {
    if (isKind(problemOf(error), "nothing-to-resume")) return join(following, wakes, summary.loop);
    throw error;
  }
}

/** Sends the rows that the client lacks from the log, which has them all however many events were missed. */
async function catchUp(rows: readonly LogRow[], narrator: Narrator, stream: EventStream): Promise<void> {
  for (const row of rows) {
    const events = stream.signal.aborted ? [] : narrator.row(row);
    if (events.length > 0) await stream.send(events);
  }
}

async function relay(
  { run, start }: Extract<Stage, { run: Run }>,
  conversation: Workspace,
  narrator: Narrator,
  stream: EventStream,
): Promise<RunResult | undefined> {
  await catchUp((await conversation.log()).slice(0, start.rows), narrator, stream);
  for await (const event of run) {
    if (stream.signal.aborted) return undefined;
    if (event.type === "end") return event.result;
    await stream.send(narrator.tell(event));
    if (event.type === "dropped") await catchUp(await conversation.log(), narrator, stream);
  }
  return undefined;
}

/** Follows runs until the loop has ended, or waits for something. */
async function pursue(first: Stage, following: Following, narrator: Narrator, stream: EventStream): Promise<Stage> {
  const { conversation, cancelOnDisconnect } = following;
  let stage = first;
  while ("run" in stage) {
    const { run, start } = stage;
    if (cancelOnDisconnect)
      stream.over.then((why) => (why === "hung up" ? run.cancel() : undefined)).catch(() => undefined);
    // A quiet loop may have no next event for a long time, and the request is over when its client is gone.
    const result = await Promise.race([
      relay(stage, conversation, narrator, stream),
      stream.over.then(() => undefined),
    ]);
    if (!result) return {};
    if (result.reason && isKind(result.reason, "awaiting-decision")) stage = await join(following, ["stopped"]);
    else if (result.problem && (await conversation.loops())[start.loop - 1]?.status === 202)
      // The run failed and the loop did not, as when the lease is lost.
      return { result: { status: 202, reason: result.problem, usage: result.usage } };
    else return { result };
  }
  return stage;
}

async function conclude(stage: Stage, narrator: Narrator, stream: EventStream): Promise<void> {
  await stream.send(narrator.close());
  if ("pending" in stage) {
    const { events, interrupts } = present(stage.pending);
    await stream.send(events);
    return stream.finish({ outcome: { type: "interrupt", interrupts } });
  }
  const result = "result" in stage ? stage.result : undefined;
  if (!result) return stream.finish();
  const { status, content, problem = result.reason, usage } = result;
  const report = { status, content, problem: problem && forClient(problem), usage };
  await stream.send([custom(status === 202 ? "parked" : "terminated", report)]);
  if (problem) stream.fail(problem);
  else stream.finish({ result: content });
}

/** The row that a client's state says it has last had. A client sends its state back with every run. */
function lastRowOf({ state }: RunInput, log: readonly LogRow[], worker: string): LogRow | undefined {
  const { lastRow, worker: from = worker } = isRecord(state) && isRecord(state.plurnk) ? state.plurnk : {};
  return lastRow && from === worker ? log.findLast(({ address }) => address === lastRow) : undefined;
}

/** Does what a run input asks: answers, prompts, rejoins, syncs or watches. It throws before the stream if that is refused. */
export async function follow(input: RunInput, following: Following): Promise<Telling> {
  const { conversation, caller, runs, options } = following;
  const { name: workspace, worker } = conversation;
  const { mode, childSelector } = input.forwardedProps.plurnk;
  const [log, loops] = [await conversation.log(), await conversation.loops()];
  const { prompt, loop: prompted = loops.length } = mode ? {} : readMessages(input.messages, loops);
  if (!mode && !prompt && loops.length === 0 && input.resume.length === 0)
    throw refusal(
      400,
      "nothing-to-run",
      "The run has no user message, and the thread has no loop.",
      "Add a user message.",
    );

  // An acceptance cannot be taken back, so whatever would refuse the prompt that comes with it is found first.
  if (prompt && input.resume.length > 0) {
    runs.tally.refuseIfFull();
    await conversation.checkTerms(options);
  }
  const answered = await answer(input.resume, conversation, caller);
  const loop = mode || prompt || input.resume.length > 0 ? undefined : prompted;
  let first: Stage;
  if (prompt) {
    const run = await runs.prompt(conversation, prompt.text, { ...options, promptId: prompt.id }, childSelector);
    first = { run, start: await run.started };
  } else if (!mode) first = await join(following, ["stopped", "parked"], loop);
  else if (loops.at(-1)?.status !== 202) first = {};
  else first = await join(following, wasMadeByServer(conversation) ? ["stopped"] : []);

  // A client that says nothing of where it is gets what happens from now on, or the whole of the loop that it rejoins.
  const last =
    (mode ? undefined : lastRowOf(input, log, worker)) ?? log.findLast((row) => row.loop < (loop ?? Infinity));
  const heard = prompt || mode ? [] : input.messages.filter(({ content }) => content).map(({ id }) => id);
  const narrator = new Narrator(worker, last, new Set(heard));
  const plurnk = { workspace, worker, lastRow: last?.address ?? null };
  const opening = [
    { type: "STATE_SNAPSHOT", snapshot: { ...(isRecord(input.state) && input.state), plurnk } },
    ...(mode === "sync" ? [{ type: "MESSAGES_SNAPSHOT", messages: snapshotOf(log, loops) }] : []),
    ...answered,
  ];

  return async (stream) => {
    await stream.send(opening);
    const stage = await pursue(first, following, narrator, stream);
    if (stream.signal.aborted) return;
    const rows = (await conversation.log()).filter((row) => row.loop <= (loop ?? Infinity));
    await catchUp(rows, narrator, stream);
    await conclude(stage, narrator, stream);
  };
}
