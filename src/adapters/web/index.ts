import * as v from "valibot";
import { parseJson } from "../../core/contracts/json.ts";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Connector, PreparedRequest, RemoteRequest } from "../../core/ports/connector.ts";
import { encode } from "../../core/text/encoding.ts";
import type { Network, WebOptions } from "./options.ts";
import {
  HeaderMap,
  HTTP_SCHEMES,
  lowerCased,
  readOptions,
  readUrl,
  SOCKET_SCHEMES,
  type WebRequest,
} from "./request.ts";

export type { Network, Resolver, WebOptions } from "./options.ts";

const METHODS = { READ: "GET", SEND: "POST", EDIT: "PUT", KILL: "DELETE" };
const Options = v.strictObject({ headers: v.optional(HeaderMap) });

function readRequest(remote: RemoteRequest, schemes: readonly string[]): Result<Pick<WebRequest, "url" | "headers">> {
  const url = readUrl(remote.url, schemes);
  if (!url.ok) return url;
  const options = readOptions(Options, remote.options, '[{"headers":{"Accept":"application/json"}}]');
  return options.ok ? ok({ url: url.value, headers: lowerCased(options.value.headers) }) : options;
}

function describe({ method, url, headers }: WebRequest, body: string | undefined): string {
  const head = [`${method} ${url.href}`, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)];
  return head.join("\n") + (body === undefined ? "" : `\n\n${body}`);
}

const bodyOf = ({ op, body }: RemoteRequest): string | undefined => (op === "SEND" || op === "EDIT" ? body : undefined);

const typeOf = (body: string): string =>
  typeof parseJson(body) === "object" ? "application/json" : "text/plain; charset=utf-8";

function prepareHttp(remote: RemoteRequest, options: WebOptions): Result<PreparedRequest> {
  const read = readRequest(remote, HTTP_SCHEMES);
  if (!read.ok) return read;
  const request: WebRequest = { ...read.value, method: METHODS[remote.op] };
  const body = bodyOf(remote);
  if (body !== undefined) {
    request.headers["content-type"] ??= typeOf(body);
    request.body = encode(body) as WebRequest["body"];
  }
  return ok({
    host: remote.op === "READ" ? request.url.host : undefined,
    description: describe(request, body),
    perform: async (io) => (await import("./http.ts")).performHttp(request, io, options),
  });
}

/** The engine hands operations on an open socket to its run, so here there is none yet. */
function prepareSocket(remote: RemoteRequest, options: WebOptions): Result<PreparedRequest> {
  const read = readRequest(remote, SOCKET_SCHEMES);
  if (!read.ok) return read;
  const request = { ...read.value, method: "GET", first: bodyOf(remote) };
  if (remote.op === "KILL") {
    return fail(404, "no-open-socket", `No socket is open to ${request.url.href}.`, {
      recovery: "READ it to open one.",
    });
  }
  return ok({
    host: remote.op === "READ" ? request.url.host : undefined,
    description: describe({ ...request, method: "CONNECT" }, request.first),
    perform: async (io) => ok((await import("./socket.ts")).socketStream(request, io, options)),
  });
}

const taught =
  (address: string, uses: Partial<Record<RemoteRequest["op"], string>>): Connector["example"] =>
  (allowed) => {
    const operations = (Object.keys(uses) as RemoteRequest["op"][]).filter(allowed);
    return `${address}: ${operations.map((operation) => `${operation} ${uses[operation]}`).join(", ")}`;
  };

export const webConnectors = (options: WebOptions): Connector[] => [
  {
    schemes: HTTP_SCHEMES,
    traits: ["web"],
    example: taught("https://host/path", {
      READ: "gets it (HTML as Markdown)",
      SEND: "posts",
      EDIT: "puts",
      KILL: "deletes",
    }),
    prepare: (request) => prepareHttp(request, options),
  },
  {
    schemes: SOCKET_SCHEMES,
    sockets: true,
    traits: ["web"],
    example: taught("wss://host/path", { READ: "opens the socket", SEND: "writes a frame", KILL: "closes it" }),
    prepare: (request) => prepareSocket(request, options),
  },
];

export type GuardedFetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

/**
 * A `fetch` under the private-network guard, which follows a redirect only within one host. It rejects with a
 * FencelineError, or with the signal's reason. It sets no time limit of its own.
 */
export const guardedFetch =
  (network: Network): GuardedFetch =>
  async (input, init) =>
    (await import("./fetch.ts")).fetchUnderGuard(network, input, init);
