import * as v from "valibot";
import { refusal } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { Decision } from "../journal/facts.ts";
import type { Resolution } from "../ports/executor.ts";
import type { Request } from "../workers/audience.ts";
import type { ProposalEvent, QuestionEvent } from "../workers/events.ts";
import { checkAnswer, decide, pendingProposal } from "../workers/requests.ts";
import type { Worker } from "../workers/worker.ts";
import type { Handle } from "./handle.ts";

const SHARED_COMMIT_MS = 1000;

/** A request that is waiting. After `expiresAt`, in milliseconds since the epoch, it no longer is. */
export type PendingRequest = (ProposalEvent | QuestionEvent) & { expiresAt?: number };

/** Answers to what one worker is waiting for. */
export interface Answers {
  worker: string;
  proposal?: { id: string } & Exclude<Decision, { verdict: "timeout" }>;
  questions?: ({ id: string } & Resolution)[];
}

/** Moves the workspace's `usedAt` on, so that whoever saw this loop waiting can tell, without loading it, to look again. */
export function markCarriedOn({ name, session }: Worker): void {
  session.record({ type: "live", name, live: true, at: session.services.system.now() });
}

/** Records all of the answers in one commit, or throws and records none. */
export function settle({ worker, proposal, questions = [] }: Answers, { session }: Handle): Promise<void> {
  return session.holding(async () => {
    const asker = await session.worker(worker);
    const checked = await Promise.all(questions.map(({ id, ...resolution }) => checkAnswer(asker, id, resolution)));
    if (proposal) decide(asker, proposal.id, v.parse(Decision, proposal));
    for (const record of checked) record();
    if (asker.state.loop && !asker.isRunning) markCarriedOn(asker);
    // A running loop commits before it acts on an acceptance, and one commit can do for both.
    if (asker.isRunning && proposal?.verdict === "accept") {
      const committed = new Promise<void>((resolve) => session.journal.whenCommitted(resolve));
      await waitFor(committed, SHARED_COMMIT_MS, session.services.system);
    }
  });
}

/** A request as an event, with the functions that answer it. They work whether or not the loop is still running. */
export function requestEvent(request: Request, worker: string, handle: Handle): ProposalEvent | QuestionEvent {
  if (request.type === "proposal") {
    const { id } = request.proposal;
    const give = (proposal: Answers["proposal"]): Promise<void> => settle({ worker, proposal }, handle);
    return {
      type: "proposal",
      worker,
      ...request.proposal,
      async accept(body) {
        if (body !== undefined && typeof body !== "string")
          throw refusal(400, "bad-body", "Replacement text is a string.");
        return give({ id, verdict: "accept", body });
      },
      reject: (reason) => give({ id, verdict: "reject", reason: reason === undefined ? undefined : String(reason) }),
    };
  }
  const { id } = request;
  return {
    type: "question",
    worker,
    id,
    ...request.interaction,
    answer: (payload) => settle({ worker, questions: [{ id, status: "resolved", payload }] }, handle),
    cancel: () => settle({ worker, questions: [{ id, status: "cancelled" }] }, handle),
  };
}

/** A conversation's own worker, and those below it that have an unfinished loop. */
export const liveTree = ({ name, session }: Worker): Promise<Worker[]> =>
  Promise.all([name, ...session.state.liveBelow(name)].map((live) => session.worker(live)));

/** Everything in a conversation, and below it, that is waiting for a person. */
export async function pendingRequests(top: Worker, handle: Handle): Promise<PendingRequest[]> {
  const { system } = handle.services;
  return (await liveTree(top)).flatMap(({ name, state }): PendingRequest[] => {
    const proposal = pendingProposal(state);
    const expiresAt = state.loop?.turn?.proposal?.expiresAt;
    const questions = [...state.questions.values()]
      .filter(({ resolution, expiresAt = Infinity }) => !resolution && system.now() < expiresAt)
      .map((question) => ({ ...requestEvent(question, name, handle), expiresAt: question.expiresAt }));
    return proposal && system.now() < (expiresAt ?? Infinity)
      ? [{ ...requestEvent({ type: "proposal", proposal }, name, handle), expiresAt }, ...questions]
      : questions;
  });
}
