import type { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";

export type Channel = "stdout" | "stderr";

const QUIET_MS = 25;
const MOST_WAITS = 8;

/**
 * Relays a child's output. Returns a function to call at its exit, which resolves once all that it wrote has been
 * relayed. After that, what its background children write is read and dropped, so that they neither block nor die.
 */
export function relayOutput(
  pipes: Record<Channel, Socket>,
  onOutput: (channel: Channel, text: string) => void,
): () => Promise<void> {
  let heard = false;
  let finished = false;

  const channels = (["stdout", "stderr"] as const).map((name) => {
    const pipe = pipes[name];
    const decoder = new StringDecoder();
    const relay = (text: string): void => (text ? onOutput(name, text) : undefined);
    pipe.on("data", (chunk: Buffer) => {
      heard = true;
      if (!finished) relay(decoder.write(chunk));
    });
    const ended = new Promise((resolve) => pipe.on("end", resolve).on("error", resolve));
    return { pipe, ended, flush: () => relay(decoder.end()) };
  });

  // A background child can keep a pipe from ever ending. What is in it now arrives at once, so a lull marks the end.
  const drained = (): Promise<void> =>
    new Promise((resolve) => {
      let timer: ReturnType<typeof setTimeout>;
      function wait(left: number): void {
        heard = false;
        // After a stall, timers run before pipes are read; the immediate comes after them.
        timer = setTimeout(() => setImmediate(() => (heard && left > 1 ? wait(left - 1) : resolve())), QUIET_MS);
      }
      wait(MOST_WAITS);
      Promise.all(channels.map(({ ended }) => ended)).then(() => {
        clearTimeout(timer);
        resolve();
      });
    });

  return async () => {
    await drained();
    finished = true;
    for (const { pipe, flush } of channels) {
      flush();
      if (!pipe.readableEnded) pipe.unref();
    }
  };
}
