import type { Agent, IncomingMessage, request } from "node:http";
import process from "node:process";
import { codeOf } from "../system/errors.ts";
import { type Bytes, type ChunkedFetch, Chunks, type FetchInit, type FetchResponse } from "./fetch.ts";

interface Transport {
  request: typeof request;
  agent: Agent;
}

/** A kept socket that fails this soon was closed before the request reached the server. Later, it may have run. */
const STALE_WITHIN_MS = 1000;
const CLOSED_CODES = new Set(["ECONNRESET", "EPIPE"]);

const transports = new Map<string, Transport>();

function openTransport(protocol: string): Transport {
  // Importing either would load Node's own `fetch` too, for the WebSocket that they export.
  const { Agent, request } =
    protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  // Our own agent, since the global one sets a timeout on its sockets. Idle sockets do not hold the process open.
  return { request, agent: new Agent({ keepAlive: true }) };
}

function transportFor({ protocol }: URL): Transport {
  const transport = transports.get(protocol) ?? openTransport(protocol);
  transports.set(protocol, transport);
  return transport;
}

export const toResponse = (message: IncomingMessage): FetchResponse => ({
  status: message.statusCode ?? 0,
  headers: {
    get: (name) => message.headers[name.toLowerCase()]?.toString() ?? null,
    entries: () =>
      Object.entries(message.headers).flatMap(([name, values = []]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      ),
  },
  body: message,
});

function send(url: URL, init: FetchInit<Chunks>, { request, agent }: Transport, fresh = false): Promise<FetchResponse> {
  return new Promise((resolve, reject) => {
    const { method, body, signal } = init;
    signal.throwIfAborted();
    const headers = Object.fromEntries(init.headers);
    if (body) headers["content-length"] = String(body.byteLength);

    const startedAt = performance.now();
    let answered = false;
    const outgoing = request(url, { method, headers, signal, agent: fresh ? false : agent }, (message) => {
      answered = true;
      resolve(toResponse(message));
    });
    const isKept = outgoing.reusedSocket;
    // With this flag set, Deno sends a request again by itself, however long the server had it.
    outgoing.reusedSocket = false;
    outgoing.on("error", (error) => {
      const wasStale =
        isKept && !answered && CLOSED_CODES.has(codeOf(error)) && performance.now() - startedAt < STALE_WITHIN_MS;
      // On a new connection, because whatever closed this socket has probably closed the other kept ones too.
      if (wasStale) resolve(send(url, init, { request, agent }, true));
      else reject(error);
    });
    for (const chunk of body?.list ?? []) outgoing.write(chunk);
    outgoing.end();
  });
}

async function fetchOverNode(address: string, init: FetchInit<Chunks | Bytes>, fresh = false): Promise<FetchResponse> {
  const url = new URL(address);
  const body = init.body instanceof Uint8Array ? new Chunks([init.body]) : init.body;
  return send(url, { ...init, body }, transportFor(url), fresh);
}

/**
 * A `fetch` on `node:http` and `node:https`. Unlike the global one, it waits for as long as the signal allows and
 * writes a body's chunks without copying them. It follows no redirect.
 */
export const nodeFetch: ChunkedFetch = Object.assign(fetchOverNode, { takesChunks: true } as const);

/** The same on a connection of its own, so that no request is ever sent a second time. */
export const freshFetch = (address: string, init: FetchInit<Bytes>): Promise<FetchResponse> =>
  fetchOverNode(address, init, true);
