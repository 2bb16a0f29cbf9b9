import type { SendStatement } from "../../parser/index.ts";
import { fail } from "../contracts/result.ts";
import { transformed } from "../decisions/transforms.ts";
import type { Context } from "../effects/context.ts";
import { previewed, textBody } from "../log/body.ts";
import { ownerOf } from "../resources/entries.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { streamScheme } from "../resources/streams.ts";
import { isWorker } from "./demands.ts";
import { shapeFanOut } from "./fanout.ts";
import { ownStream } from "./kill.ts";
import { feed } from "./remote.ts";
import { draftOf, failed, failing, type PlainStep, type Plan, type Step } from "./step.ts";

export const note = (step: PlainStep): Plan => ({
  rows: [draftOf(step, { body: textBody(step.statement.body ?? "") })],
});

const blank = (): ReturnType<typeof fail> =>
  fail(422, "empty-message", "This SEND has no body.", { recovery: "Put the message below the heading." });

async function sendTo(locator: Locator, step: Step<SendStatement>, context: Context): Promise<Plan> {
  const { body, scope } = step.statement;
  if (locator.scheme === streamScheme) {
    const stream = await ownStream(locator, context);
    return stream.ok ? feed(stream.value, step, context) : failing(step, stream);
  }
  if (!isWorker(locator)) {
    const status = ["log", "prompt"].includes(locator.address.scheme) ? 400 : 501;
    return failing(
      step,
      fail(status, "not-a-recipient", `${locator.name} cannot receive a message.`, {
        recovery: "To speak to the user, write SEND with no target.",
      }),
    );
  }
  const recipient = await ownerOf(locator.address, context);
  if (!recipient.ok) return failing(step, recipient);
  if (scope) return failing(step, fail(400, "bad-scope", "A message to a worker takes no scope."));
  if (!body?.raw.trim()) return failing(step, blank());
  const to = recipient.value.name;
  const depth = context.team.depthOfFinished(to);
  const shape = depth === undefined ? undefined : await shapeFanOut("SEND", context, { name: to, depth });
  if (shape && !shape.ok) return failing(step, shape);
  const text = await transformed(body.raw, { direction: "local", from: context.self.name, to }, context.decide);
  if (!text.ok) return failing(step, text);
  return {
    act() {
      const sent = context.team.message(to, text.value, shape?.value);
      return [sent.ok ? draftOf(step, previewed(body.raw, context.settings)) : failed(step, sent.problem)];
    },
  };
}

/** With no target, a reply to whoever prompted the loop. */
export async function send(step: Step<SendStatement>, context: Context): Promise<Plan> {
  const { target, body } = step.statement;
  if (target) {
    const locator = locate(target, "SEND", context);
    return locator.ok ? sendTo(locator.value, step, context) : failing(step, locator);
  }
  if (!body?.raw.trim()) return failing(step, blank());
  return {
    act() {
      context.record({ type: "replied", text: body.raw });
      return [draftOf(step, previewed(body.raw, context.settings))];
    },
  };
}
