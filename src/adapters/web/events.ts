import { createParser } from "eventsource-parser";
import { FencelineError, ok } from "../../core/contracts/result.ts";
import type { Launcher, StreamIo } from "../../core/ports/executor.ts";
import { textPieces } from "../net/client.ts";
import { chunksOf } from "./body.ts";
import type { Reply } from "./exchange.ts";
import { type Leash, runOn } from "./leash.ts";
import { headerText } from "./page.ts";
import { tooLarge } from "./problems.ts";

async function relay(reply: Reply, io: StreamIo, maxBytes: number): Promise<void> {
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent: ({ event, data }) => io.write("body", event && event !== "message" ? `${event}: ${data}\n` : `${data}\n`),
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw new FencelineError(tooLarge(reply.url.host, maxBytes));
    },
  });
  for await (const piece of textPieces({ ...reply, body: chunksOf(reply) })) parser.feed(piece);
}

/** A server's events, one after another, until it closes the stream. */
export const eventStream = (reply: Reply, leash: Leash, maxBytes: number): Launcher => ({
  channels: ["body", "header"],
  async start(io) {
    leash.handTo(io.signal);
    io.write("header", headerText(reply));
    return ok(runOn(leash, relay(reply, io, maxBytes)));
  },
});
