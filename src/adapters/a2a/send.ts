import { randomUUID } from "node:crypto";
import { type Message, SendMessageRequest } from "@a2a-js/sdk";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Page } from "../../core/ports/connector.ts";
import type { Launcher } from "../../core/ports/executor.ts";
import { leashOf } from "../web/leash.ts";
import type { Agent } from "./agent.ts";
import { messageText, type Update } from "./progress.ts";
import { taskStream } from "./task.ts";

/** An agent that answers directly says nothing until it has thought. */
const FIRST_ANSWER_MS = 300_000;

/** `task` makes it the answer to that task's question. */
interface Letter {
  text: string;
  task?: string;
  context?: string;
}

/** Sends the letter, once, and gives what comes back on that request. */
async function* send({ client, card }: Agent, letter: Letter, signal: AbortSignal): AsyncGenerator<Update, void> {
  const { text, task: taskId, context: contextId } = letter;
  const request = SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", taskId, contextId, parts: [{ text }] },
    // A new task's id is needed early, to cancel it. Asked to return at once, an old one may just repeat its question.
    configuration: { returnImmediately: !card.capabilities?.streaming && taskId === undefined },
  });
  for await (const { payload } of client.sendMessageStream(request, { signal })) if (payload) yield payload;
}

async function* startingWith<T>(first: T, rest: AsyncIterable<T>): AsyncGenerator<T> {
  yield first;
  yield* rest;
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
  if (letter.task !== undefined) return ok(taskStream(agent, leash, letter.task, updates));
  try {
    const { done, value: first } = await leash.within(FIRST_ANSWER_MS, updates.next());
    if (done) throw new Error("it sent no answer");
    if (first.$case !== "message") {
      const id = first.$case === "task" ? first.value.id : first.value.taskId;
      return ok(taskStream(agent, leash, id, startingWith(first, updates)));
    }
    leash.cut();
    return ok(answerPage(agent, first.value));
  } catch (error) {
    leash.cut();
    return { ok: false, problem: agent.problemOf(error) };
  }
}
