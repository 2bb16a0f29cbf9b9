import type { Decision } from "../journal/facts.ts";
import type { Resolution } from "../ports/executor.ts";
import type { Request } from "../workers/audience.ts";
import type { ProposalEvent, QuestionEvent } from "../workers/events.ts";
import { checkAnswer, decide } from "../workers/requests.ts";
import type { Session } from "../workers/session.ts";

/** A request as an event, with the functions that answer it. They work whether or not the loop is still running. */
export function requestEvent(request: Request, worker: string, session: Session): ProposalEvent | QuestionEvent {
  if (request.type === "proposal") {
    const settle = (decision: Decision): Promise<void> =>
      session.holding(async () => decide(await session.worker(worker), request.proposal.id, decision));
    return {
      type: "proposal",
      worker,
      ...request.proposal,
      accept: (body) => settle({ verdict: "accept", body: typeof body === "string" ? body : undefined }),
      reject: (reason) => settle({ verdict: "reject", reason: reason === undefined ? undefined : String(reason) }),
    };
  }
  const resolve = (resolution: Resolution): Promise<void> =>
    session.holding(async () => (await checkAnswer(await session.worker(worker), request.id, resolution))());
  return {
    type: "question",
    worker,
    id: request.id,
    ...request.interaction,
    answer: (payload) => resolve({ status: "resolved", payload }),
    cancel: () => resolve({ status: "cancelled" }),
  };
}
