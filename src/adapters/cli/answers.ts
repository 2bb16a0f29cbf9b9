import type { ProposalEvent, ProposalPolicy, QuestionEvent } from "../../core/api.ts";
import { FencelineError } from "../../core/contracts/result.ts";
import { questionOf } from "./proposal.ts";
import { fillIn, valueFrom } from "./question.ts";
import { ask, canAsk, paint, say, visible } from "./terminal.ts";

export const isYes = (typed: string): boolean => /^y(es)?$/i.test(typed);
export const isNo = (typed: string): boolean => /^no?$/i.test(typed);

/** A proposal may have timed out, or been cancelled, while the question stood. Its row says so. */
export const unlessTooLate = (deciding: Promise<void>): Promise<void> =>
  deciding.catch((error) => {
    if (!(error instanceof FencelineError)) throw error;
  });

/** `accept` does not reach a proposal that policy has raised, unless it was `waiting` when the user said so. */
export const policyOn = (
  { id, risk }: ProposalEvent,
  policy: ProposalPolicy,
  waiting: string[] = [],
): ProposalPolicy => (policy === "accept" && risk && !waiting.includes(id) ? "review" : policy);

/** Returns false if there is nobody to decide. */
export async function decide(proposal: ProposalEvent, policy: ProposalPolicy, over: AbortSignal): Promise<boolean> {
  const question = `${questionOf(proposal)} ${paint("dim", "y, n, or a reason to reject:")} `;
  let answer = policy === "accept" ? "y" : policy === "reject" ? "n" : "";
  while (answer === "") {
    const typed = canAsk() ? await ask(question, over) : undefined;
    if (typed === undefined) return over.aborted;
    answer = typed.trim();
  }
  await unlessTooLate(isYes(answer) ? proposal.accept() : proposal.reject(isNo(answer) ? undefined : answer));
  return true;
}

/** Returns false if there is nobody to answer. */
export async function reply(question: QuestionEvent, over: AbortSignal): Promise<boolean> {
  say(`\n${paint("bold", visible(question.message ?? question.toolName))} ${paint("dim", "(an empty line declines)")}`);
  const isSettled = await fillIn(question, {
    complain: (message) => say(paint("red", visible(message))),
    async collect(fields) {
      const values = new Map<string, unknown>();
      for (const { name, schema } of fields) {
        const prompt = `${visible(name)} ${paint("dim", visible(JSON.stringify(schema)))} `;
        const typed = canAsk() ? await ask(prompt, over) : undefined;
        if (typed === undefined) return undefined;
        if (typed !== "") values.set(name, valueFrom(typed, schema));
      }
      return values.size > 0 ? values : "declined";
    },
  });
  return isSettled || over.aborted;
}
