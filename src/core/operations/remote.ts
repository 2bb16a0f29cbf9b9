import type { PlainStatement, SendStatement } from "../../parser/index.ts";
import { adapterBinding } from "../authority/entries.ts";
import { fail, ok, problem } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { carryOut, fetchRemote, isLauncher } from "../effects/remote.ts";
import type { Connector } from "../ports/connector.ts";
import { isRemoteGlob, urlOf } from "../resources/remote.ts";
import type { Locator } from "../resources/schemes.ts";
import type { LiveStream } from "../streams/streams.ts";
import { draftOf, failing, type Plan, type Step } from "./step.ts";

type RemoteStep = Step<PlainStatement | SendStatement>;

const bodyOf = ({ statement: { body } }: RemoteStep): string => (typeof body === "string" ? body : (body?.raw ?? ""));

/** Writes to a running stream, under the same review as starting one. No body ends its input. */
export async function feed(stream: LiveStream, step: RemoteStep, context: Context): Promise<Plan> {
  const input = await context.streams.input(stream.path, context.settings.settleMs);
  if (!input.ok) return failing(step, input);
  const [draft, body] = [draftOf(step), bodyOf(step)];
  // A command reads lines, and a socket whole frames.
  const text = body === "" ? null : stream.url || body.endsWith("\n") ? body : `${body}\n`;
  const proposal = { op: draft.op, targets: draft.operands ?? [], command: text ?? "(end of input)" };
  const perform = async () => {
    const sent = await input.value(text);
    return sent.ok ? ok(undefined) : sent;
  };
  // Only an executor's stream has an effect. Any other is a connection.
  const entry = stream.effect ? stream.entry : adapterBinding("remote-call", context.system);
  return { call: { draft, proposal, start: { ...stream, entry }, perform, isInput: true } };
}

export async function stopLive(stream: LiveStream, step: Step, context: Context): Promise<Plan> {
  await context.streams.stop([stream], problem(499, "killed", "It was stopped by KILL."));
  return { rows: [draftOf(step)] };
}

/** Fetches what a READ or FIND will show. Only a plain READ of the whole asks the server again within a loop. */
async function fetchFirst(
  connector: Connector,
  { address }: Locator,
  step: RemoteStep,
  context: Context,
): Promise<Plan | undefined> {
  const { op, scope, matcher } = step.statement;
  const url = urlOf(address);
  const wantsPart = scope || matcher || address.channel !== undefined;
  if (isRemoteGlob(address) || (wantsPart && context.pages.get(url, context.loop.number))) return undefined;
  if (connector.list) {
    const request = connector.prepare({ op: "READ", url, body: "", options: step.options });
    return request.ok ? undefined : failing(step, request);
  }
  const answer = await fetchRemote(connector, url, step.options, context);
  if (!answer.ok) return failing(step, answer);
  if (!isLauncher(answer.value)) return undefined;
  const start = { executor: address.scheme, url, entry: adapterBinding("web-read", context.system) };
  return { command: { start, draft: draftOf(step, { op, status: 102 }), launcher: answer.value, manner: "open" } };
}

/** Plans an operation on a remote address. Undefined means that it goes on as an ordinary read. */
export async function planRemote(
  connector: Connector,
  locator: Locator,
  step: RemoteStep,
  context: Context,
): Promise<Plan | undefined> {
  const { op, scope, matcher, aside } = step.statement;
  const url = urlOf(locator.address);
  const live = context.streams.live.find((stream) => stream.url === url);
  if (op !== "SEND" && op !== "EDIT" && op !== "KILL")
    return live ? undefined : fetchFirst(connector, locator, step, context);
  if (scope || matcher) {
    return failing(
      step,
      fail(
        400,
        "whole-resource",
        `A remote resource is written or deleted whole, so ${op} takes no scope or pattern here.`,
      ),
    );
  }
  if (live && op === "KILL") return stopLive(live, step, context);
  if (live && connector.sockets) return feed(live, step, context);

  const request = connector.prepare({ op, url, body: bodyOf(step), options: step.options });
  if (!request.ok) return failing(step, request);
  const draft = draftOf(step);
  const proposal = { op, targets: draft.operands ?? [], command: request.value.description, aside: aside || undefined };
  return {
    call: {
      draft,
      proposal,
      start: {
        executor: locator.address.scheme,
        url: connector.sockets ? url : undefined,
        entry: adapterBinding("remote-call", context.system),
      },
      perform() {
        context.pages.forget(url);
        return carryOut(request.value, context);
      },
    },
  };
}
