import type { ProposalEvent, ProposalPolicy, QuestionEvent } from "../../core/api.ts";
import { isRecord, parseJson } from "../../core/contracts/json.ts";
import { FencelineError, isKind } from "../../core/contracts/result.ts";
import { ask, canAsk, paint, say, visible } from "./terminal.ts";

/** Returns false if there is nobody to decide. */
export async function decide(proposal: ProposalEvent, policy: ProposalPolicy, over: AbortSignal): Promise<boolean> {
  const question = `${proposal.diff ? "Write this" : proposal.host ? `Read from ${visible(proposal.host)}, now and later` : "Run this"}? ${paint("dim", "y, n, or a reason to reject:")} `;
  let answer = policy === "accept" ? "y" : policy === "reject" ? "n" : "";
  while (answer === "") {
    const typed = canAsk() ? await ask(question, over) : undefined;
    if (typed === undefined) return over.aborted;
    answer = typed.trim();
  }
  const deciding = /^y(es)?$/i.test(answer)
    ? proposal.accept()
    : proposal.reject(/^no?$/i.test(answer) ? undefined : answer);
  // It may have timed out, or been cancelled, while the question stood. Its row says so.
  await deciding.catch((error) => {
    if (!(error instanceof FencelineError)) throw error;
  });
  return true;
}

/** Text is taken as it is typed, unless it is JSON that fits. Returns false if there is nobody to answer. */
export async function reply(question: QuestionEvent, over: AbortSignal): Promise<boolean> {
  const { message, toolName, responseSchema } = question;
  const fields = isRecord(responseSchema.properties) ? Object.entries(responseSchema.properties) : undefined;
  say(`\n${paint("bold", visible(message ?? toolName))} ${paint("dim", "(an empty line declines)")}`);
  for (;;) {
    const values: [string, unknown][] = [];
    for (const [name, schema] of fields ?? [["", responseSchema] as const]) {
      const typed = canAsk()
        ? await ask(`${visible(name)} ${paint("dim", visible(JSON.stringify(schema)))} `, over)
        : undefined;
      if (typed === undefined) return over.aborted;
      if (typed !== "")
        values.push([name, isRecord(schema) && schema.type === "string" ? typed : (parseJson(typed) ?? typed)]);
    }
    try {
      await (values.length === 0
        ? question.cancel()
        : question.answer(fields ? Object.fromEntries(values) : values[0]?.[1]));
      return true;
    } catch (error) {
      if (!(error instanceof FencelineError && isKind(error.problem, "bad-answer"))) return true;
      say(paint("red", visible(error.message)));
    }
  }
}
