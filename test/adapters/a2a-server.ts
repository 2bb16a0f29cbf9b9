import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import {
  AgentEvent,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  type RequestContext,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import { site } from "./remote-support.ts";

function actions({ taskId, contextId }: Pick<RequestContext, "taskId" | "contextId">, bus: ExecutionEventBus) {
  const message = (text: string) => ({
    messageId: crypto.randomUUID(),
    role: "ROLE_AGENT",
    contextId,
    parts: [{ text }],
  });
  return {
    answer: (text: string) => bus.publish(AgentEvent.message(Message.fromJSON(message(text)))),
    begin: (task = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })) =>
      bus.publish(AgentEvent.task(task)),
    status(state: string, text?: string) {
      const status = { state: `TASK_STATE_${state}`, message: text && message(text) };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
    },
    artifact(name: string, parts: object[], append = false) {
      const artifact = { artifactId: name, name, parts };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })));
    },
  };
}

export type Script = (act: ReturnType<typeof actions>, text: string, context: RequestContext) => unknown;

export interface AgentSetup {
  streaming?: boolean;
  /** Speaks version 0.3 of the protocol. */
  legacy?: boolean;
  /** Laid over the card that it publishes. */
  card?: object;
  /** The Authorization header that it requires. */
  key?: string;
}

/** The official SDK's server, on loopback, doing what `script` says. */
export async function agentServer(script: Script, { streaming = true, legacy, card, key }: AgentSetup = {}) {
  const cancelled: string[] = [];
  const contexts = new Map<string, string>();
  const server = await site(async ({ method, path, headers, body }, response) => {
    if (key && headers.authorization !== key) return response.writeHead(401).end(`Not ${headers.authorization}.`);
    if (method === "GET") {
      return path.endsWith("card.json")
        ? response.end(JSON.stringify({ ...published, ...card }))
        : response.writeHead(404).end();
    }
    const result = await transport.handle(body, new ServerCallContext({ requestedVersion: legacy ? "0.3" : "1.0" }));
    if (!(Symbol.asyncIterator in result)) return response.end(JSON.stringify(result));
    const emit = (event: object) => response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    try {
      for await (const event of result) emit(event);
    } catch (error) {
      emit({ jsonrpc: "2.0", id: JSON.parse(body).id, error: JsonRpcTransportHandler.mapToJSONRPCError(error) });
    }
    response.end();
  });

  const url = `${server.url}/rpc`;
  const about = {
    name: "Trip Planner",
    description: "Plans\ntrips.",
    version: "1",
    capabilities: { streaming },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "route", name: "Route", description: "Finds a way.", tags: [] }],
  };
  const current = { ...about, supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }] };
  const published = legacy ? { ...about, url, protocolVersion: "0.3.0" } : current;
  const handler = new DefaultRequestHandler(AgentCard.fromJSON(current), new InMemoryTaskStore(), {
    async execute(context, bus) {
      contexts.set(context.taskId, context.contextId);
      await script(actions(context, bus), context.userMessage.parts[0].content.value, context);
    },
    async cancelTask(taskId, bus) {
      cancelled.push(taskId);
      actions({ taskId, contextId: contexts.get(taskId) }, bus).status("CANCELED");
    },
  });
  const transport = legacy ? new LegacyJsonRpcTransportHandler(handler) : new JsonRpcTransportHandler(handler);
  return { ...server, cancelled, interfaces: current.supportedInterfaces };
}
