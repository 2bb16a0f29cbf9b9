import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import { fail, ok } from "../contracts/result.ts";
import type { Executor, Interaction, Launcher } from "../ports/executor.ts";
import { jsonTask } from "./task.ts";

export const QUESTION = "question";

const Question = v.strictObject({
  message: v.pipe(v.string(), v.nonEmpty()),
  requestedSchema: v.optional(v.record(v.string(), v.unknown()), { type: "string" }),
});

const EXAMPLE =
  '{"message":"Which database?","requestedSchema":{"type":"object","properties":{"name":{"enum":["sqlite","postgres"]}},"required":["name"]}}';

export const asking = (interaction: Interaction): Launcher =>
  jsonTask(async ({ ask }) => {
    const answer = await ask(interaction);
    if (!answer.ok) return answer;
    return ok(
      answer.value.status === "resolved" ? { action: "accept", content: answer.value.payload } : { action: "cancel" },
    );
  });

export const nobodyToAsk = () =>
  fail(501, "nobody-to-ask", "This run has nobody to put a question to.", {
    recovery: "Decide for yourself, and say in your answer what you assumed.",
  });

export const questionExecutor = (canAsk: boolean): Executor => ({
  name: QUESTION,
  summary: "Ask the user for a choice or a value",
  takesJson: true,
  traits: ["interaction"],
  document: () =>
    `\`\`\`question\n${EXAMPLE}\n\`\`\`\nThen WAIT. The answer is {"action":"accept","content":…}, or {"action":"cancel"}. Without a schema it is a string.`,
  async prepare({ target, body, options }) {
    if (!canAsk) return nobodyToAsk();
    const question = v.safeParse(Question, parseJson(body));
    if (!question.success || Object.keys(options).length > 0) {
      return fail(400, "bad-question", "A question is a JSON body with a message, and takes no options.", {
        recovery: `Write ${EXAMPLE}.`,
      });
    }
    const { message, requestedSchema: responseSchema } = question.output;
    return ok({
      effect: "read",
      command: message,
      ...asking({ toolName: QUESTION, arguments: { label: target?.raw }, message, responseSchema }),
    });
  },
});
