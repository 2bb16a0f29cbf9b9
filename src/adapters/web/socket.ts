import { isIP } from "node:net";
import WebSocket from "ws";
import { done, FencelineError, fail, ok, problem, type Result } from "../../core/contracts/result.ts";
import type { RemoteIo } from "../../core/ports/connector.ts";
import type { Launcher, Run, StreamIo } from "../../core/ports/executor.ts";
import { plural } from "../../core/text/characters.ts";
import type { HttpRequest } from "../net/client.ts";
import type { FetchResponse } from "../net/fetch.ts";
import { toResponse } from "../net/node-fetch.ts";
import { codeOf } from "../system/errors.ts";
import { exchange, type Route } from "./exchange.ts";
import { hostnameOf } from "./guard.ts";
import { type Leash, leashOf, runOn } from "./leash.ts";
import { SILENCE_MS, type WebOptions } from "./options.ts";
import { refusalOf } from "./page.ts";
import { failureOf, quote, tooLarge } from "./problems.ts";
import type { WebRequest } from "./request.ts";

const NORMAL_CLOSURE = 1000;
/** Normal, going away, and no code given. */
const CLEAN_CODES = new Set([NORMAL_CLOSURE, 1001, 1005]);
/** How long a server has to answer our closing frame. */
const FAREWELL_MS = 1000;
const REOPEN = { recovery: "READ its address to open it again." };

/** `first` is a frame to write as soon as the socket is open. */
type SocketRequest = WebRequest & { first?: string };

interface Session {
  io: StreamIo;
  leash: Leash;
  options: WebOptions;
}

/** Resolves at a clean close. */
function relay(socket: WebSocket, { io, leash: { host }, options: { maxBytes } }: Session): Promise<void> {
  socket.on("message", (data: Buffer, isBinary) =>
    io.write("body", isBinary ? `[binary frame of ${plural(data.byteLength, "byte")}]\n` : `${data}\n`),
  );
  return new Promise((resolve, reject) => {
    socket.on("error", (error) =>
      reject(
        codeOf(error) === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH" ? new FencelineError(tooLarge(host, maxBytes)) : error,
      ),
    );
    socket.on("close", (code, reason) => {
      if (CLEAN_CODES.has(code)) return resolve();
      const detail = `${host} closed the socket with code ${code}${reason.length > 0 ? `: ${quote(String(reason))}` : "."}`;
      reject(new FencelineError(problem(502, "socket-closed", detail, REOPEN)));
    });
  });
}

function hangUp(socket: WebSocket): void {
  if (socket.readyState === WebSocket.CLOSED) return;
  const timer = setTimeout(() => socket.terminate(), FAREWELL_MS);
  socket.on("close", () => clearTimeout(timer));
  socket.close(NORMAL_CLOSURE);
}

function sender(socket: WebSocket, { leash, options }: Session): Required<Run>["send"] {
  return async (text) => {
    if (socket.readyState !== WebSocket.OPEN)
      return fail(410, "socket-closed", `The socket to ${leash.host} is closed.`, REOPEN);
    if (text === null) return ok(hangUp(socket));
    const sent = new Promise<void>((resolve, reject) =>
      socket.send(text, (error) => (error ? reject(error) : resolve())),
    );
    return leash
      .within(options.silenceMs ?? SILENCE_MS, sent)
      .then(ok, (error: unknown) => failureOf(error, leash.host));
  };
}

type Handshake = FetchResponse & { opened?: { socket: WebSocket; closed: Promise<void> } };

function handshake({ url, headers, signal }: HttpRequest, session: Session): Promise<Handshake> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const { "sec-websocket-protocol": protocols, ...others } = headers;
    // Unlike `node:https`, the library would check the certificate against the address and not the Host header.
    const name = hostnameOf(new URL(`ws://${headers.host}`));
    const settings = {
      headers: others,
      maxPayload: session.options.maxBytes,
      ...(!isIP(name) && { servername: name }),
    };
    const socket = new WebSocket(url, protocols?.split(/\s*,\s*/) ?? [], settings);
    // Listening starts now, since the first frames can come in the same packet as the handshake's answer.
    const closed = relay(socket, session);
    closed.catch(reject);
    signal.addEventListener("abort", () => hangUp(socket));
    socket.on("unexpected-response", (_, message) => resolve(toResponse(message)));
    socket.on("open", () => resolve({ status: 101, headers: new Headers(), body: null, opened: { socket, closed } }));
  });
}

async function open({ first, ...request }: SocketRequest, remote: RemoteIo, session: Session): Promise<Result<Run>> {
  const { leash, options } = session;
  const route: Route = { network: options, signal: leash.signal, isKnownHost: (host) => remote.isKnownHost(host) };
  const answer = exchange(request, route, (hop) => handshake(hop, session));
  const { opened, ...reply } = await leash.within(options.silenceMs ?? SILENCE_MS, answer);
  if (!opened) return refusalOf(reply, leash, options);

  const send = sender(opened.socket, session);
  const sent = first === undefined ? done : await send(first);
  return sent.ok ? ok({ ...runOn(leash, opened.closed), send }) : sent;
}

/** A socket whose incoming frames are the stream. */
export const socketStream = (request: SocketRequest, remote: RemoteIo, options: WebOptions): Launcher => ({
  channels: ["body"],
  async start(io) {
    const leash = leashOf(request.url.host, io.signal);
    const result = await open(request, remote, { io, leash, options }).catch((error: unknown) =>
      failureOf(error, leash.host),
    );
    if (!result.ok) leash.cut();
    return result;
  },
});
