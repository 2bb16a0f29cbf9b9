import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { formats } from "../../src/adapters/formats/index.ts";
import { type WebOptions, webConnectors } from "../../src/adapters/web/index.ts";
import { type Result, unwrap } from "../../src/core/contracts/result.ts";
import type { Connector, Page, RemoteRequest } from "../../src/core/ports/connector.ts";
import type { Launcher } from "../../src/core/ports/executor.ts";

/** Every name is this machine, so no test can reach another. */
export const resolver = async () => ["127.0.0.1"];

export async function onLoopback(server: Server) {
  const open = new Set<Socket>();
  const seen = { connections: 0 };
  server.on("connection", (socket) => {
    seen.connections++;
    open.add(socket.on("close", () => open.delete(socket)));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const drop = () => {
    for (const socket of open) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    drop();
  });
  const { port } = server.address() as AddressInfo;
  return { server, port, url: `http://site.test:${port}`, seen, open, drop };
}

export type Received = Pick<IncomingMessage, "method" | "headers"> & { path: string; body: string };

export async function site(handle: (request: Received, response: ServerResponse) => unknown = (_, r) => r.end("hi")) {
  const requests: Received[] = [];
  const server = createServer(async (message, response) => {
    const request = { method: message.method, path: message.url, headers: message.headers, body: await text(message) };
    requests.push(request);
    await handle(request, response);
  });
  return { ...(await onLoopback(server)), requests };
}

export type Asking = Partial<RemoteRequest> & { signal?: AbortSignal; known?: string[] };

export async function ask(connector: Connector, url: string, { signal, known = [], ...request }: Asking = {}) {
  const prepared = connector.prepare({ op: "READ", url, body: "", options: {}, ...request });
  if (!prepared.ok) return prepared;
  const isKnownHost = (host: string) => known.includes(host);
  return prepared.value.perform({ signal: signal ?? new AbortController().signal, isKnownHost });
}

export function web(options: Partial<WebOptions> = {}) {
  const [http, socket] = webConnectors({ allowPrivateNetwork: true, maxBytes: 100_000, formats, resolver, ...options });
  return {
    http,
    socket,
    ask: (url: string, asking?: Asking) => ask(url.startsWith("ws") ? socket : http, url, asking),
  };
}

export const pageOf = (result: Result<Page | Launcher>) => unwrap(result) as Page;

/** Starts a launcher as the engine would, and collects its channels. */
export async function start(result: Result<Page | Launcher>) {
  const launcher = unwrap(result) as Launcher;
  const output = Object.fromEntries(launcher.channels.map((channel) => [channel, ""]));
  const stopper = new AbortController();
  onTestFinished(() => stopper.abort());
  const started = await launcher.start({
    write(channel, piece) {
      output[channel] = output[channel].concat(piece);
    },
    ask: () => Promise.reject(new Error("A remote stream asks no person.")),
    signal: stopper.signal,
  });
  return {
    started,
    output,
    stopper,
    get run() {
      return unwrap(started);
    },
  };
}
