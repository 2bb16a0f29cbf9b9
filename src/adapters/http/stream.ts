import type { Problem, Settings } from "../../core/api.ts";
import { problem } from "../../core/contracts/result.ts";
import { deferred } from "../../core/contracts/waiting.ts";
import type { RunInput } from "./input.ts";
import { forClient } from "./problems.ts";

export type AguiEvent = { type: string } & Record<string, unknown>;

/** With this much unread, whoever is writing waits. */
const BUFFER_BYTES = 256 * 1024;

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

const encoder = new TextEncoder();

/** Some line readers split on these three, which JSON leaves as they are. */
const frame = (event: AguiEvent): string =>
  `data: ${JSON.stringify(event).replace(/[\u0085\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}\n\n`;

export const custom = (name: string, value: unknown): AguiEvent => ({ type: "CUSTOM", name: `plurnk.${name}`, value });

/** One run's response. It opens with `RUN_STARTED`, and sends nothing after its one terminal event. */
export class EventStream {
  readonly response: Response;
  /** Resolves when nothing more will be sent, with why: the Problem that it failed with, or the client's leaving. */
  readonly over: Promise<Problem | "finished" | "hung up">;
  readonly #ending = deferred<Problem | "finished" | "hung up">();
  readonly #aborter = new AbortController();
  readonly #ids: Pick<RunInput, "threadId" | "runId">;
  readonly #slowReaderMs: number;
  readonly #heartbeat: ReturnType<typeof setInterval>;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #onRoom: (() => void) | undefined;

  constructor({ threadId, runId }: RunInput, { heartbeatMs, slowReaderMs }: Settings) {
    this.over = this.#ending.promise;
    this.#ids = { threadId, runId };
    this.#slowReaderMs = slowReaderMs;
    const source: UnderlyingDefaultSource<Uint8Array> = {
      start: (controller) => {
        this.#controller = controller;
      },
      pull: () => this.#onRoom?.(),
      cancel: () => this.#stop("hung up"),
    };
    const body = new ReadableStream(source, { highWaterMark: BUFFER_BYTES, size: (chunk) => chunk.length });
    this.response = new Response(body, { headers: HEADERS });
    // Bun, and many proxies, drop a connection that stays quiet.
    this.#heartbeat = setInterval(() => this.#isFull || this.#write(":\n\n"), heartbeatMs);
    this.#write(frame({ type: "RUN_STARTED", ...this.#ids, protocolVersion: "1.0" }));
  }

  /** Aborts when it is over. */
  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  get #isFull(): boolean {
    return (this.#controller?.desiredSize ?? 1) <= 0;
  }

  #write(text: string): void {
    if (text) this.#controller?.enqueue(encoder.encode(text));
  }

  /** Resolves once there is room for more. */
  async send(events: readonly AguiEvent[]): Promise<void> {
    this.#write(events.map(frame).join(""));
    if (!this.#isFull) return;
    const detail = `The stream was left unread for ${this.#slowReaderMs} ms.`;
    const slow = problem(408, "slow-reader", detail, { recovery: "Run again to rejoin." });
    const timer = setTimeout(() => this.fail(slow), this.#slowReaderMs);
    await new Promise<void>((resolve) => {
      this.#onRoom = resolve;
    });
    clearTimeout(timer);
  }

  finish(fields?: { result?: unknown; outcome?: unknown }): void {
    this.#end({ type: "RUN_FINISHED", ...this.#ids, ...fields }, "finished");
  }

  fail(cause: Problem): void {
    this.#end(
      { type: "RUN_ERROR", code: cause.type, message: cause.detail, metadata: { problem: forClient(cause) } },
      cause,
    );
  }

  /** Ends with a terminal event that another instance sent. */
  endWith(event: AguiEvent): void {
    this.#end(event, "finished");
  }

  #end(event: AguiEvent, why: Problem | "finished"): void {
    this.#write(frame(event));
    this.#controller?.close();
    this.#stop(why);
  }

  #stop(why: Problem | "finished" | "hung up"): void {
    this.#controller = undefined;
    clearInterval(this.#heartbeat);
    this.#ending.resolve(why);
    this.#aborter.abort();
    this.#onRoom?.();
  }
}

/** What is left to do for a request once it has been admitted. It ends the stream, or throws. */
export type Telling = (stream: EventStream) => Promise<void>;
