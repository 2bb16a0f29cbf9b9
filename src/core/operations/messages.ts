import type { SendStatement } from "../../parser/index.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import { previewed, textBody } from "../log/body.ts";
import { locate } from "../resources/schemes.ts";
import { draftOf, failed, failing, type Later, type PlainStep, type Plan, type Step } from "./step.ts";

export const note = (step: PlainStep): Plan => ({
  rows: [draftOf(step, { body: textBody(step.statement.body ?? "") })],
});

/** With no target, a reply to whoever prompted the loop. */
export function send(step: Step<SendStatement>, context: Context): Plan {
  const { target, body } = step.statement;
  if (target) {
    const locator = locate(target, "SEND", context);
    if (!locator.ok) return failing(step, locator);
    const status = ["log", "prompt"].includes(locator.value.address.scheme) ? 400 : 501;
    const recovery = "To speak to the user, write SEND with no target.";
    return failing(
      step,
      fail(status, "not-a-recipient", `${locator.value.name} cannot receive a message.`, { recovery }),
    );
  }
  if (!body?.raw.trim())
    return failing(
      step,
      fail(422, "empty-message", "This SEND has no body.", { recovery: "Put the message below the heading." }),
    );
  return { rows: [draftOf(step, previewed(body.raw, context.settings))] };
}

/** The target's whole text, a blank line, then the body. */
async function taskOf({ statement: { op, target, body } }: PlainStep, context: Context): Promise<Result<string>> {
  const locator = target && locate(target, op, context);
  const resource = locator?.ok ? await locator.value.read() : locator;
  if (resource && !resource.ok) return resource;
  const task = [resource?.value.lines.text, body].filter((text) => text?.trim()).join("\n\n");
  return task
    ? ok(task)
    : fail(422, "empty-task", `This ${op} has nothing to ask.`, { recovery: "Give it a body, or a target to read." });
}

/** One isolated model call. Those that stand side by side run at once. */
export async function bare(first: PlainStep, context: Context, later: Later): Promise<Plan> {
  const end = later().findIndex(
    ({ statement, index }, place) => statement.op !== "BARE" || index !== first.index + place + 1,
  );
  const absorbs = later().slice(0, end < 0 ? undefined : end) as PlainStep[];
  const ask = async (step: PlainStep): Promise<Draft> => {
    const task = await taskOf(step, context);
    const answer = task.ok ? await context.askModel(task.value) : task;
    return answer.ok ? draftOf(step, { body: textBody(answer.value) }) : failed(step, answer.problem);
  };
  return { rows: await Promise.all([first, ...absorbs].map(ask)), absorbs };
}
