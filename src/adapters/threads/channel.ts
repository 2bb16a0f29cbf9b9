import type { Endpoint } from "comlink";

/** A thread or its parent, as seen from the other side. */
export interface Port {
  postMessage(message: unknown): void;
  on(event: "message", listener: (message: Envelope) => void): unknown;
}

/** `calls` go to the worker and `callbacks` to its host. `deadline` is for the process that watches over a worker. */
export interface Envelope {
  channel: "calls" | "callbacks" | "deadline";
  data: unknown;
}

type Listener = (event: { data: unknown }) => void;

/** One of several comlink conversations on a single port. Further ports would each keep the process alive. */
export function endpoint(port: Port, channel: Envelope["channel"]): Endpoint {
  const listeners = new Set<Listener>();
  port.on("message", (envelope) => {
    if (envelope.channel === channel) for (const listener of listeners) listener(envelope);
  });
  return {
    postMessage: (data: unknown) => port.postMessage({ channel, data }),
    addEventListener: (_type: string, listener: unknown) => listeners.add(listener as Listener),
    removeEventListener: (_type: string, listener: unknown) => listeners.delete(listener as Listener),
  };
}
