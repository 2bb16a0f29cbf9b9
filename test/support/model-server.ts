import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

export type Wire = "openai" | "anthropic";

/** `input` includes `cached` and `written`; `output` includes `reasoning`. */
export interface Tokens {
  input: number;
  output: number;
  cached?: number;
  written?: number;
  reasoning?: number;
}

export interface ScriptedReply {
  text?: string;
  reasoning?: string;
  finish?: "stop" | "length" | "refusal";
  /** By default, a token for every four bytes. Null sends none. */
  usage?: Tokens | null;
  /** Answers with this status and `body` (text, or a value to send as JSON) instead of a stream. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  /** What follows the text in place of a finish: an error event, a closed socket, a clean end, or endless silence. */
  fault?: "error" | "close" | "end" | "hang";
  /** What the error event holds. By default it says that the server is busy. */
  error?: unknown;
  /** Silence before the headers. */
  delayMs?: number;
  /** Sends the stream a piece at a time, with this much silence after each. */
  pauseMs?: number;
  /** The stream's exact bytes. A list is sent a piece at a time. */
  raw?: string | Uint8Array | (string | Uint8Array)[];
}
export type Reply = string | ScriptedReply;

export interface RecordedRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  json: ReturnType<typeof JSON.parse>;
  system: string;
  user: string;
  /** The client's port, which tells connections apart. */
  port: number | undefined;
}

export interface ModelServerOptions {
  wire?: Wire;
  /** A request past the end of a list gets a 400. */
  replies: Reply[] | ((request: RecordedRequest, index: number) => Reply | Promise<Reply>);
  /** What GET answers, by path. Any other path is a 404. */
  listings?: Record<string, unknown>;
}

const pieces = (text = "") => text.match(/.{1,16}/gsu) ?? [];

/** Server-sent events with no names, as chat completions use. */
export const dataEvents = (...events: unknown[]) =>
  events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);

/** Server-sent events named after their `type`, as Anthropic messages use. */
export const namedEvents = (...events: ({ type: string } & Record<string, unknown>)[]) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);

function chatStream(reply: ScriptedReply, tokens: Tokens | null, model: string) {
  const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model };
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const usage = tokens && {
    prompt_tokens: tokens.input,
    completion_tokens: tokens.output,
    total_tokens: tokens.input + tokens.output,
    prompt_tokens_details: { cached_tokens: tokens.cached, cache_write_tokens: tokens.written },
    completion_tokens_details: { reasoning_tokens: tokens.reasoning },
  };
  return {
    content: dataEvents(
      chunk({ role: "assistant", content: "" }),
      ...pieces(reply.reasoning).map((piece) => chunk({ reasoning_content: piece })),
      ...pieces(reply.text).map((piece) => chunk({ content: piece })),
    ),
    error: dataEvents({ error: reply.error ?? { code: 503, message: "busy" } }),
    finish: dataEvents(
      chunk({}, { stop: "stop", length: "length", refusal: "content_filter" }[reply.finish ?? "stop"]),
      ...(usage ? [{ ...head, choices: [], usage }] : []),
      "[DONE]",
    ),
  };
}

function messagesStream(reply: ScriptedReply, tokens: Tokens | null, model: string) {
  const blocks = (["thinking", "text"] as const)
    .map((type) => ({ type, text: type === "text" ? reply.text : reply.reasoning }))
    .filter(({ text }) => text);
  const prompt = tokens && {
    input_tokens: tokens.input - (tokens.cached ?? 0) - (tokens.written ?? 0),
    cache_read_input_tokens: tokens.cached ?? 0,
    cache_creation_input_tokens: tokens.written ?? 0,
    output_tokens: 1,
  };
  const completion = tokens && {
    output_tokens: tokens.output,
    output_tokens_details: tokens.reasoning === undefined ? null : { thinking_tokens: tokens.reasoning },
  };
  const message = { id: "msg_1", type: "message", role: "assistant", model, content: [], stop_reason: null };
  const stop_reason = { stop: "end_turn", length: "max_tokens", refusal: "refusal" }[reply.finish ?? "stop"];
  return {
    content: namedEvents(
      { type: "message_start", message: { ...message, usage: prompt ?? undefined } },
      ...blocks.flatMap(({ type, text }, index) => [
        { type: "content_block_start", index, content_block: { type, [type]: "" } },
        ...pieces(text).map((piece) => ({
          type: "content_block_delta",
          index,
          delta: { type: `${type}_delta`, [type]: piece },
        })),
        { type: "content_block_stop", index },
      ]),
    ),
    error: namedEvents({ type: "error", error: reply.error ?? { type: "overloaded_error", message: "busy" } }),
    finish: namedEvents(
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: completion ?? undefined },
      { type: "message_stop" },
    ),
  };
}

const WIRES = {
  openai: { path: "/v1/chat/completions", stream: chatStream },
  anthropic: { path: "/v1/messages", stream: messagesStream },
};

/** The events of a well-behaved stream, for tests that go on to spoil them. */
export function streamOf(wire: Wire, reply: ScriptedReply, request?: RecordedRequest) {
  const usual = {
    input: Math.ceil(Buffer.byteLength(request?.body ?? "") / 4),
    output: Math.ceil(Buffer.byteLength((reply.text ?? "") + (reply.reasoning ?? "")) / 4),
  };
  const tokens = reply.usage === undefined ? usual : reply.usage;
  const { content, error, finish } = WIRES[wire].stream(reply, tokens, request?.json.model ?? "scripted");
  if (reply.fault === undefined) return [...content, ...finish];
  return reply.fault === "error" ? [...content, ...error] : content;
}

type Content = string | { text: string }[] | undefined;
const joined = (content: Content = "") =>
  typeof content === "string" ? content : content.map(({ text }) => text).join("");

function sendWhole(response: ServerResponse, status: number, body: unknown, headers?: Record<string, string>) {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}

async function answer(response: ServerResponse, wire: Wire, reply: ScriptedReply, request: RecordedRequest) {
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
  if (reply.status) return sendWhole(response, reply.status, reply.body ?? "", reply.headers);

  response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
  const stream = reply.raw ?? streamOf(wire, reply, request);
  const apart = Array.isArray(reply.raw) || reply.pauseMs !== undefined;
  const bytes = [stream].flat().map((piece) => Buffer.from(piece));
  if (!apart && !reply.fault) return response.end(Buffer.concat(bytes));

  for (const piece of apart ? bytes : [Buffer.concat(bytes)]) {
    response.write(piece);
    await (reply.pauseMs ? sleep(reply.pauseMs, undefined, { ref: false }) : new Promise(setImmediate));
  }
  // The pause lets the client read what came before the socket goes.
  if (reply.fault === "close") return sleep(20).then(() => response.destroy());
  if (reply.fault !== "hang") response.end();
}

/** A scripted model on loopback, closed when the test ends. `url` ends in `/v1`; `lookups` lists the paths of GETs. */
export async function modelServer({ wire = "openai", replies, listings = {} }: ModelServerOptions) {
  const requests: RecordedRequest[] = [];
  const lookups: string[] = [];
  const sockets = new Set<Socket>();

  const server = createServer(async (incoming, response) => {
    const path = incoming.url ?? "";
    if (incoming.method === "GET") lookups.push(path);
    if (incoming.method === "GET" && path in listings) return sendWhole(response, 200, listings[path]);
    if (incoming.method !== "POST" || path.split("?")[0] !== WIRES[wire].path) {
      return sendWhole(response, 404, { error: { message: `Nothing is served at ${path}.` } });
    }
    try {
      const chunks: Buffer[] = [];
      for await (const chunk of incoming) chunks.push(chunk);
      const body = Buffer.concat(chunks).toString();
      const json = JSON.parse(body);
      const said = (role: string) => joined(json.messages.find((m: { role: string }) => m.role === role)?.content);
      const system = wire === "anthropic" ? joined(json.system) : said("system");
      const { headers, socket } = incoming;
      const request = { path, headers, body, json, system, user: said("user"), port: socket.remotePort };
      const index = requests.push(request) - 1;
      const reply = Array.isArray(replies) ? replies[index] : await replies(request, index);
      if (reply === undefined) throw new Error(`The script has no reply for request ${index + 1}.`);
      await answer(response, wire, typeof reply === "string" ? { text: reply } : reply, request);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendWhole(response, 400, { error: { message: String(error) } });
    }
  });
  server.on("connection", (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));

  const dropConnections = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    dropConnections();
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: `${origin}/v1`, origin, requests, lookups, dropConnections };
}
