import type { Decision } from "../journal/facts.ts";
import type { Resolution } from "../ports/executor.ts";
import type { Request } from "../workers/audience.ts";
import type { ProposalEvent, QuestionEvent } from "../workers/events.ts";
import { checkAnswer, decide, pendingProposal } from "../workers/requests.ts";
import type { Worker } from "../workers/worker.ts";
import type { Handle } from "./handle.ts";

/** A request as an event, with the functions that answer it. They work whether or not the loop is still running. */
export function requestEvent(request: Request, worker: string, handle: Handle): ProposalEvent | QuestionEvent {
  const holding = (work: (asker: Worker) => Promise<void> | void): Promise<void> => {
    const { session } = handle;
    return session.holding(async () => work(await session.worker(worker)));
  };
  if (request.type === "proposal") {
    const settle = (decision: Decision): Promise<void> =>
      holding((asker) => decide(asker, request.proposal.id, decision));
    return {
      type: "proposal",
      worker,
      ...request.proposal,
      accept: (body) => settle({ verdict: "accept", body: typeof body === "string" ? body : undefined }),
      reject: (reason) => settle({ verdict: "reject", reason: reason === undefined ? undefined : String(reason) }),
    };
  }
  const resolve = (resolution: Resolution): Promise<void> =>
    holding(async (asker) => (await checkAnswer(asker, request.id, resolution))());
  return {
    type: "question",
    worker,
    id: request.id,
    ...request.interaction,
    answer: (payload) => resolve({ status: "resolved", payload }),
    cancel: () => resolve({ status: "cancelled" }),
  };
}

/** Everything in a conversation, and below it, that is waiting for a person. */
export async function pendingRequests(
  { name, session }: Worker,
  handle: Handle,
): Promise<(ProposalEvent | QuestionEvent)[]> {
  const workers = await Promise.all([name, ...session.state.liveBelow(name)].map((live) => session.worker(live)));
  return workers.flatMap(({ name: worker, state }) => {
    const proposal = pendingProposal(state);
    const questions = [...state.questions.values()].filter(({ resolution }) => !resolution);
    return [...(proposal ? [{ type: "proposal", proposal } as const] : []), ...questions].map((request) =>
      requestEvent(request, worker, handle),
    );
  });
}
