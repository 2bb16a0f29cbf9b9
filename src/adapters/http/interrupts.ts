import * as v from "valibot";
import type { Answers, PendingRequest, Workspace } from "../../core/api.ts";
import { FencelineError, isKind, refusal } from "../../core/contracts/result.ts";
import type { Caller } from "./callers.ts";
import type { ResumeEntry } from "./input.ts";
import { callEvents, type ToolCall } from "./messages.ts";
import { checkApprover } from "./narrowing.ts";
import { checked } from "./problems.ts";
import type { AguiEvent } from "./stream.ts";

const DECISIONS = ["accept", "reject", "cancel"] as const;

const Verdict = v.strictObject({
  decision: v.picklist(DECISIONS),
  body: v.optional(v.string()),
  reason: v.optional(v.string()),
});

const VERDICT_SCHEMA = {
  type: "object",
  properties: {
    decision: { enum: DECISIONS },
    body: { type: "string", description: "With accept: the whole file, in place of the model's edit" },
    reason: { type: "string", description: "With reject: what the model is told" },
  },
  required: ["decision"],
  additionalProperties: false,
};

export const idOf = ({ type, id }: PendingRequest): string => `${type === "proposal" ? "prop" : "int"}:${id}`;

function callOf(request: PendingRequest): ToolCall {
  const id = idOf(request);
  if (request.type === "question") {
    const { toolName, worker, message, arguments: given } = request;
    return { id, name: toolName, args: { ...given, worker, message } };
  }
  const { type: _type, id: _id, accept: _accept, reject: _reject, ...args } = request;
  return { id, name: "request_approval", args };
}

function interruptOf(request: PendingRequest): object {
  const { worker, expiresAt } = request;
  const common = { id: idOf(request), toolCallId: idOf(request), metadata: { worker } };
  if (request.type === "question")
    return { ...common, reason: "input_required", message: request.message, responseSchema: request.responseSchema };
  return {
    ...common,
    metadata: { worker, risk: request.risk, group: request.group },
    reason: "tool_call",
    message: `Allow ${[request.op, ...request.targets].join(" ")}?`,
    responseSchema: VERDICT_SCHEMA,
    expiresAt: expiresAt && new Date(expiresAt).toISOString(),
  };
}

/** One worker's requests at a time, each as a tool call and an interrupt. */
export function present(pending: readonly PendingRequest[]): { events: AguiEvent[]; interrupts: object[] } {
  const shown = pending.filter(({ worker }) => worker === pending[0]?.worker);
  return { events: shown.map(callOf).flatMap(callEvents), interrupts: shown.map(interruptOf) };
}

function verdictOf(id: string, { interruptId, status, payload }: ResumeEntry): Answers["proposal"] {
  const { decision, body, reason } =
    status === "cancelled"
      ? ({ decision: "cancel" } as v.InferOutput<typeof Verdict>)
      : checked(Verdict, payload, `${interruptId}.payload`, 'Send {"decision":"accept"} or {"decision":"reject"}.');
  if (decision === "accept") return { id, verdict: "accept", body };
  return {
    id,
    verdict: "reject",
    reason: reason ?? (decision === "cancel" ? "They dismissed the request." : undefined),
  };
}

const stale = (detail: string): FencelineError =>
  refusal(409, "stale-resume", detail, 'Run with mode "sync" to be given the interrupts that are open.');

/** Takes all of one worker's answers or none. Gives the results of the tool calls that showed the requests. */
export async function answer(
  entries: readonly ResumeEntry[],
  conversation: Workspace,
  caller: Caller,
): Promise<AguiEvent[]> {
  if (entries.length === 0) return [];
  if (new Set(entries.map(({ interruptId }) => interruptId)).size < entries.length)
    throw refusal(400, "bad-resume", "An interrupt is answered twice.", "Give each one entry.");

  const pending = new Map((await conversation.pending()).map((request) => [idOf(request), request]));
  const pairs = entries.flatMap((entry) => {
    const request = pending.get(entry.interruptId);
    // The official client runs nothing until it has settled its interrupts, so it must be able to drop a stale one.
    if (!request && entry.status === "resolved") throw stale(`${entry.interruptId} is not waiting for an answer.`);
    return request ? [{ request, entry }] : [];
  });
  const [worker, other] = new Set(pairs.map(({ request }) => request.worker));
  if (worker === undefined) return [];
  if (other) throw refusal(400, "bad-resume", "These are different workers' interrupts.", "Answer one worker's a run.");
  if ([...pending.values()].filter((request) => request.worker === worker).length > pairs.length)
    throw stale(`The worker ${worker} has other interrupts too, and they are answered together.`);

  const proposed = pairs.find(({ request }) => request.type === "proposal");
  const questions = pairs
    .filter((pair) => pair !== proposed)
    .map(({ request: { id }, entry: { status, payload } }) =>
      status === "resolved" ? { id, status, payload } : { id, status },
    );
  const proposal = proposed && verdictOf(proposed.request.id, proposed.entry);
  if (proposal?.verdict === "accept" || questions.some(({ status }) => status === "resolved"))
    await checkApprover(conversation, caller);
  await conversation.settle({ worker, proposal, questions }).catch((error) => {
    const wasBeaten = ["no-such-proposal", "no-such-question"].some(
      (kind) => error instanceof FencelineError && isKind(error.problem, kind),
    );
    throw wasBeaten ? stale("Another client has just answered.") : error;
  });
  return pairs.flatMap(({ request, entry }) =>
    callEvents({ ...callOf(request), result: { status: entry.status, payload: entry.payload } }),
  );
}
