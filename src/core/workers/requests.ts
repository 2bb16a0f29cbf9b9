import { ok, problem, type Result, refusal } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { nobodyToAsk, QUESTION } from "../functionality/question.ts";
import type { Decision, Proposal } from "../journal/facts.ts";
import type { Interaction, Resolution } from "../ports/executor.ts";
import type { WorkerState } from "../state/worker.ts";
import type { LiveStream } from "../streams/streams.ts";
import type { Request } from "./audience.ts";
import type { Worker } from "./worker.ts";

export function pendingProposal({ loop }: WorkerState): Proposal | undefined {
  const pending = loop?.turn?.proposal;
  return pending?.decision ? undefined : pending?.proposal;
}

/** Waits while a request is open. With nobody to answer it the conversation pauses: it never hangs, and never approves. */
export async function putToPerson(
  worker: Worker,
  request: Request,
  isOpen: () => boolean,
  ms: number,
  signal: AbortSignal,
): Promise<void> {
  const {
    audience,
    services: { system },
  } = worker.session;
  const deadline = system.now() + ms;
  while (isOpen() && !signal.aborted && system.now() < deadline) {
    const { woken } = worker;
    if (!audience.put(request, worker.name)) {
      const [what, id] =
        request.type === "proposal"
          ? [`A proposal (${request.proposal.op})`, { proposal: request.proposal.id }]
          : ["A question", { question: request.id }];
      worker.top.pause(
        problem(202, "awaiting-decision", `${what} is waiting, and there is nobody to decide on it.`, id),
      );
    }
    await waitFor(woken, deadline - system.now(), system, signal);
  }
}

/** Nothing closes a request while its loop is not running, so an answer has to look at the time. */
function hasExpired(request: { expiresAt?: number } | undefined, worker: Worker): boolean {
  const expired = worker.session.services.system.now() >= (request?.expiresAt ?? Infinity);
  // After the clock has jumped or the machine has slept, a running loop's timer is still far from firing.
  if (expired) worker.wake();
  return expired;
}

export function decide(worker: Worker, id: string, decision: Decision): void {
  const pending = pendingProposal(worker.state);
  if (pending?.id !== id || hasExpired(worker.state.loop?.turn?.proposal, worker))
    throw refusal(404, "no-such-proposal", `The proposal ${id} is no longer waiting for a decision.`);
  if (
    decision.verdict === "accept" &&
    decision.body !== undefined &&
    (pending.diff === undefined || pending.targets.length > 1)
  ) {
    throw refusal(400, "cannot-amend", "Only a proposal to write one file can be accepted with other text.");
  }
  worker.record({ type: "decided", id, decision });
  worker.wake();
}

/** A `question` that is started again after a pause finds its request, under the same id. */
export async function ask(
  worker: Worker,
  { path, executor }: LiveStream,
  interaction: Interaction,
  signal: AbortSignal,
): Promise<Result<Resolution>> {
  const { state, session } = worker;
  if (!state.loop?.terms.canAsk) return nobodyToAsk();
  const earlier =
    executor === QUESTION ? [...state.questions.values()].find((question) => question.path === path) : undefined;
  const { system } = session.services;
  const id = earlier?.id ?? system.randomId(12);
  // Other words for the same form are the same request.
  const key = system.digest(JSON.stringify([session.id, interaction.toolName, interaction.responseSchema]));
  const attention = earlier
    ? ok(earlier)
    : await worker.rulesOver(state.loop).attend({ request: id, class: "question", key });
  if (!attention.ok)
    return { ok: false, problem: { ...attention.problem, status: 403, recovery: nobodyToAsk().problem.recovery } };
  const { expiresAt } = attention.value;
  const asked = { type: "asked", id, path, interaction, expiresAt } as const;
  if (!earlier) worker.record(asked);
  await session.journal.commit();
  await putToPerson(
    worker,
    asked,
    () => !state.questions.get(asked.id)?.resolution,
    (expiresAt ?? Infinity) - system.now(),
    signal,
  );
  return ok(state.questions.get(asked.id)?.resolution ?? { status: "cancelled" });
}

/** Throws unless the question is open and the answer fits its schema. The function that it gives records the answer. */
export async function checkAnswer(worker: Worker, id: string, resolution: Resolution): Promise<() => void> {
  const open = (): Interaction => {
    const question = worker.state.questions.get(id);
    if (!question || question.resolution || hasExpired(question, worker))
      throw refusal(404, "no-such-question", `The question ${id} is no longer waiting for an answer.`);
    return question.interaction;
  };
  const { responseSchema } = open();
  if (resolution.status === "resolved") {
    const fault = await import("@cfworker/json-schema")
      .then(({ Validator }) => new Validator(structuredClone(responseSchema), "2020-12"))
      .then((validator) => validator.validate(resolution.payload ?? null).errors.at(-1))
      // The asker wrote the schema. One that cannot be applied must not make its question unanswerable.
      .catch(() => undefined);
    if (fault)
      throw refusal(
        400,
        "bad-answer",
        `The answer does not fit the question, at ${fault.instanceLocation}: ${fault.error}`,
      );
  }
  return () => {
    open();
    worker.record({ type: "answered", id, resolution });
    worker.wake();
  };
}
