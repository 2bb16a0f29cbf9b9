import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Message, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ok, type Problem, problem, type Result } from "../../core/contracts/result.ts";
import type { Page } from "../../core/ports/connector.ts";
import type { Launcher, Run } from "../../core/ports/executor.ts";
import { type Leash, leashOf } from "../web/leash.ts";
import { SILENCE_MS } from "../web/options.ts";
import { quote } from "../web/problems.ts";
import type { Agent } from "./agent.ts";
import { messageText, type Progress, reporter, stateName, type Update } from "./progress.ts";

/** An agent that answers directly says nothing until it has thought. */
const FIRST_ANSWER_MS = 300_000;
/** Stopping waits for the agent to confirm, so this is short. */
const CANCEL_MS = 5000;
const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 5000;
const FAILED_POLLS = 3;

/** `task` makes it the answer to that task's question. */
interface Letter {
  text: string;
  task?: string;
  context?: string;
}

const isUnderWay = ({ state }: Progress): boolean =>
  [TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING].includes(state);

/** Sends the letter, once, and gives what comes back on that request. */
async function* send({ client, card }: Agent, letter: Letter, signal: AbortSignal): AsyncGenerator<Update> {
  const { text, task: taskId, context: contextId } = letter;
  const request = SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", taskId, contextId, parts: [{ text }] },
    // A new task's id is needed early, to cancel it. Asked to return at once, an old one may just repeat its question.
    configuration: { returnImmediately: !card.capabilities?.streaming && taskId === undefined },
  });
  for await (const { payload } of client.sendMessageStream(request, { signal })) if (payload) yield payload;
}

/** One short call, on a leash of its own. */
function briefly<T>(
  agent: Agent,
  ms: number,
  owner: AbortSignal,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<Result<T>> {
  const leash = leashOf(agent.address, owner);
  return leash
    .within(ms, call(leash.signal))
    .then(ok, (error: unknown): Result<T> => ({ ok: false, problem: agent.problemOf(error) }))
    .finally(leash.cut);
}

export async function cancelTask(
  agent: Agent,
  id: string,
  owner = new AbortController().signal,
): Promise<Result<Page>> {
  const task = await briefly(agent, CANCEL_MS, owner, (signal) =>
    agent.client.cancelTask({ tenant: "", id, metadata: undefined }, { signal }),
  );
  if (!task.ok) return task;
  const text = `${stateName(task.value.status?.state ?? TaskState.TASK_STATE_UNSPECIFIED)}\n`;
  return ok({ status: 200, channels: { body: { mimetype: "text/plain", text } } });
}

/** A task that needs something ends its stream, since only that brings the model back to it. */
function endingOf({ address, scrub }: Agent, { id, state, remark }: Progress): Problem | undefined {
  const said = remark ? `: ${quote(scrub(remark))}` : ".";
  const answer = `SEND to ${address} with [${quote(scrub(JSON.stringify({ task: id })))}]`;
  switch (state) {
    case TaskState.TASK_STATE_COMPLETED:
      return undefined;
    case TaskState.TASK_STATE_INPUT_REQUIRED:
      return problem(428, "input-required", `${address} needs more to go on${said}`, {
        recovery: `${answer} to answer it.`,
      });
    case TaskState.TASK_STATE_AUTH_REQUIRED:
      return problem(401, "authorization-required", `${address} needs authorization${said}`, {
        recovery: `Tell the user, then ${answer} to go on.`,
      });
    case TaskState.TASK_STATE_REJECTED:
      return problem(422, "task-rejected", `${address} declined the task${said}`);
    case TaskState.TASK_STATE_CANCELED:
      return problem(499, "task-cancelled", `The task was cancelled at ${address}${said}`);
    default:
      return problem(500, "task-failed", `${address} could not finish the task${said}`);
  }
}

interface Following {
  agent: Agent;
  leash: Leash;
  progress: Progress;
  report(update: Update): void;
}

/** For an agent that does not stream, or whose stream broke. */
async function poll({ agent, leash, progress, report }: Following): Promise<Problem | undefined> {
  const query = { tenant: "", id: progress.id, historyLength: 0 };
  let failures = 0;
  for (let pause = FIRST_POLL_MS; isUnderWay(progress); pause = Math.min(pause * 2, LONGEST_POLL_MS)) {
    await sleep(pause, undefined, { signal: leash.signal });
    const task = await briefly(agent, SILENCE_MS, leash.signal, (signal) => agent.client.getTask(query, { signal }));
    failures = task.ok ? 0 : failures + 1;
    if (task.ok) report({ $case: "task", value: task.value });
    else if (failures === FAILED_POLLS) return task.problem;
  }
  return endingOf(agent, progress);
}

async function follow(
  following: Following,
  first: Update,
  updates: AsyncGenerator<Update>,
): Promise<Problem | undefined> {
  const { progress, report } = following;
  report(first);
  try {
    for await (const update of updates) {
      report(update);
      if (update.$case === "statusUpdate" && !isUnderWay(progress)) break;
    }
  } catch {
    // The task outlives its connection, and polling tells how it stands.
    progress.state = TaskState.TASK_STATE_UNSPECIFIED;
  }
  return poll(following);
}

function taskStream(agent: Agent, leash: Leash, first: Update, updates: AsyncGenerator<Update>): Launcher {
  const id = first.$case === "task" ? first.value.id : first.value.taskId;
  const progress: Progress = { id, context: "", state: TaskState.TASK_STATE_UNSPECIFIED, remark: "" };
  // However the following ends, even before it starts, nobody is left to use work that is still going on.
  const released = new Promise((resolve) => {
    leash.signal.addEventListener("abort", () => resolve(isUnderWay(progress) && cancelTask(agent, id)));
  });
  async function stop(): Promise<void> {
    leash.cut();
    await released;
  }
  return {
    channels: ["body", "status"],
    async start(io) {
      leash.handTo(io.signal);
      const report = reporter(progress, (channel, text) => io.write(channel, agent.scrub(text)));
      const ended: Run["ended"] = leash
        .within(Infinity, follow({ agent, leash, progress, report }, first, updates))
        .catch(agent.problemOf)
        .then((problem) => (problem ? { problem } : {}))
        .finally(stop);
      return ok({ ended, stop });
    },
  };
}

const answerPage = ({ scrub }: Agent, message: Message): Page => ({
  status: 200,
  channels: {
    body: { mimetype: "text/markdown", text: scrub(messageText(message)) },
    status: { mimetype: "text/plain", text: scrub(`context: ${message.contextId}\n`) },
  },
});

/** A direct answer is a page, and a task is a stream. */
export async function sendTask(agent: Agent, letter: Letter, signal: AbortSignal): Promise<Result<Page | Launcher>> {
  const leash = leashOf(agent.address, signal);
  const updates = send(agent, letter, leash.signal);
  try {
    const first = await leash.within(FIRST_ANSWER_MS, updates.next());
    if (first.done) throw new Error("it sent no answer");
    if (first.value.$case !== "message") return ok(taskStream(agent, leash, first.value, updates));
    leash.cut();
    return ok(answerPage(agent, first.value.value));
  } catch (error) {
    leash.cut();
    return { ok: false, problem: agent.problemOf(error) };
  }
}
