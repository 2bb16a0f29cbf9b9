import { setTimeout as sleep } from "node:timers/promises";
import { TaskState } from "@a2a-js/sdk";
import { ok, type Problem, problem, type Result } from "../../core/contracts/result.ts";
import { waitFor } from "../../core/contracts/waiting.ts";
import type { Page } from "../../core/ports/connector.ts";
import type { Launcher, Run } from "../../core/ports/executor.ts";
import { system } from "../system/index.ts";
import { type Leash, leashOf } from "../web/leash.ts";
import { SILENCE_MS } from "../web/options.ts";
import { quote } from "../web/problems.ts";
import type { Agent } from "./agent.ts";
import { type Progress, reporter, stateName, type Update } from "./progress.ts";

/** Stopping waits for the agent to confirm, so this is short. */
const CANCEL_MS = 5000;
const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 5000;
const FAILED_POLLS = 3;

const isUnderWay = ({ state }: Progress): boolean =>
  [TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING].includes(state);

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
  owner: AbortSignal = new AbortController().signal,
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

/** For an agent that does not stream, or whose stream broke. Gives a Problem if it has lost sight of the task. */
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
  return undefined;
}

/** Reports updates until the task comes to rest or the connection ends. Throws only if the letter was not taken. */
async function listen({ progress, report }: Following, updates: AsyncIterable<Update>): Promise<void> {
  let isHeard = false;
  try {
    for await (const update of updates) {
      // The reply to an answer opens with the task as it stood, still asking.
      const mayBeStale = !isHeard && update.$case === "task";
      isHeard = true;
      report(update);
      if (!isUnderWay(progress) && !mayBeStale) return;
    }
  } catch (error) {
    if (!isHeard) throw error;
    // The task outlives its connection, and polling tells how it stands.
    progress.state = TaskState.TASK_STATE_UNSPECIFIED;
  }
}

/** Follows a task to its end. Stopping it cancels the task. */
export function taskStream(agent: Agent, leash: Leash, id: string, updates: AsyncIterable<Update>): Launcher {
  const progress: Progress = { id, context: "", state: TaskState.TASK_STATE_UNSPECIFIED, remark: "" };
  let mayBeWorking = true;
  // However the following ends, even before it starts, nobody is left to use work that is still going on.
  const released = waitFor(undefined, Infinity, system, leash.signal).then(async () => {
    if (mayBeWorking) await cancelTask(agent, id);
  });
  async function stop(): Promise<void> {
    leash.cut();
    await released;
  }
  async function follow(following: Following): Promise<Problem | undefined> {
    await listen(following, updates).catch((error: unknown) => {
      // An answer that did not arrive leaves the task waiting for another try.
      mayBeWorking = leash.signal.aborted;
      throw error;
    });
    const lost = await poll(following);
    mayBeWorking = lost !== undefined;
    return lost ?? endingOf(agent, progress);
  }
  return {
    channels: ["body", "status"],
    async start(io) {
      leash.handTo(io.signal);
      const report = reporter(progress, (channel, text) => io.write(channel, agent.scrub(text)));
      const ended: Run["ended"] = leash
        .within(Infinity, follow({ agent, leash, progress, report }))
        .catch(agent.problemOf)
        .then((problem) => (problem ? { problem } : {}))
        .finally(stop);
      return ok({ ended, stop });
    },
  };
}
