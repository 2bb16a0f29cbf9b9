import { fail, messageOf, type Problem, problem, type Result } from "../contracts/result.ts";
import { deferred, waitFor } from "../contracts/waiting.ts";
import type { StreamEnd, StreamStart } from "../journal/facts.ts";
import type { Interaction, Launcher, Resolution, Run } from "../ports/executor.ts";
import type { System } from "../ports/system.ts";
import { Output } from "./output.ts";
import type { Slots } from "./slots.ts";

export const MINUTE = 60_000;
const KEEP_AFTER_MS = 500;

/**
 * A `foreground` command holds back what follows it in its turn, and a `background` one does not. What is `open`, such
 * as a socket or a question, is not expected to end by itself: nothing waits for it, and it takes no slot.
 */
export type Manner = "foreground" | "background" | "open";

export interface LiveStream extends StreamStart {
  readonly startedAt: number;
  readonly manner: Manner;
  readonly outputs: Map<string, Output>;
  /** Resolves once its end is recorded. */
  readonly ended: Promise<void>;
  /** Of all channels, when a packet last reported it. */
  reportedLength: number;
}

interface Running {
  stream: LiveStream;
  /** Its reason is the Problem that the stream ends with, or null if it is set aside to be started again. */
  controller: AbortController;
  started: Promise<Run | undefined>;
}

export interface StreamHost {
  system: System;
  slots: Slots;
  maxStreamBytes: number;
  /** Keeps the workspace held until `over` resolves. */
  hold(over: Promise<void>): void;
  /** Resolves once the intent to run is on disk; false if it could not be stored. */
  commitIntent(): Promise<boolean>;
  ask(stream: LiveStream, interaction: Interaction, signal: AbortSignal): Promise<Result<Resolution>>;
  onStart(stream: LiveStream, run: Run): void;
  onOutput(stream: LiveStream, channel: string, text: string): void;
  /** Stores some output now, so that a crash does not lose it. */
  keep(stream: LiveStream, channel: string, text: string): void;
  onEnd(stream: LiveStream, end: StreamEnd): void;
}

type Outcome = Pick<StreamEnd, "problem" | "exitCode">;

export const channelsOf = ({ outputs }: LiveStream): Record<string, string> =>
  Object.fromEntries([...outputs].map(([channel, output]) => [channel, output.text]));

/** A worker's running commands, calls and connections. */
export class Streams {
  readonly #host: StreamHost;
  readonly #running = new Map<string, Running>();
  /** Runs that have ended. Their background children may live until the loop ends. */
  #ended: Run[] = [];

  constructor(host: StreamHost) {
    this.#host = host;
  }

  get live(): LiveStream[] {
    return [...this.#running.values()].map(({ stream }) => stream);
  }

  /** How many commands a new one would have to wait for; undefined if it would start at once. */
  get wait(): number | undefined {
    return this.#host.slots.wait;
  }

  get(path: string): LiveStream | undefined {
    return this.#running.get(path)?.stream;
  }

  /** Runs it once its intent is stored, `behind` has ended and a slot is free. */
  start(start: StreamStart, launcher: Launcher, manner: Manner, behind?: LiveStream): void {
    const { system, maxStreamBytes } = this.#host;
    const [ended, started, controller] = [deferred(), deferred<Run | undefined>(), new AbortController()];
    const outputs = new Map(launcher.channels.map((channel) => [channel, new Output(channel, maxStreamBytes)]));
    const stream: LiveStream = {
      ...start,
      manner,
      outputs,
      startedAt: system.uptime(),
      reportedLength: 0,
      ended: ended.promise,
    };
    const ticket = manner === "open" ? undefined : this.#host.slots.take();
    this.#running.set(start.path, { stream, controller, started: started.promise });
    this.#host.hold(ended.promise);

    const run = async (): Promise<Outcome> => {
      const ready = waitFor(Promise.all([behind?.ended, ticket?.granted]), Infinity, system, controller.signal);
      await Promise.all([this.#host.commitIntent(), ready]);
      // Asked again, because the lease may have been lost in the queue.
      if (!(await this.#host.commitIntent()))
        return { problem: problem(503, "not-started", "It was not started: the journal is unavailable.") };
      return controller.signal.aborted ? {} : this.#run(stream, launcher, controller, started.resolve);
    };
    void run()
      .catch(
        (error): Outcome => ({
          problem: problem(500, "executor-fault", `${start.executor} failed: ${messageOf(error)}`),
        }),
      )
      .then((outcome) => {
        const { aborted, reason } = controller.signal;
        const end: Outcome = aborted ? { problem: reason } : outcome;
        this.#running.delete(start.path);
        ticket?.leave();
        started.resolve(undefined);
        if (reason !== null)
          this.#host.onEnd(stream, { ...end, status: end.problem?.status ?? 200, channels: channelsOf(stream) });
        ended.resolve();
      });
  }

  async #run(
    stream: LiveStream,
    launcher: Launcher,
    controller: AbortController,
    onStart: (run: Run) => void,
  ): Promise<Outcome> {
    const [host, { signal }, { timeout = -1 }] = [this.#host, controller, stream];
    const timedOut = problem(504, "command-timeout", `It was stopped at its limit of ${timeout} minutes.`);
    const cancelTimer = timeout > 0 ? host.system.after(timeout * MINUTE, () => controller.abort(timedOut)) : undefined;
    let cancelKeeping: (() => void) | undefined;
    const keep = (): void => {
      cancelKeeping = undefined;
      for (const [channel, output] of stream.outputs) {
        const text = output.takeUnkept();
        if (text) host.keep(stream, channel, text);
      }
    };
    try {
      const started = await launcher.start({
        signal,
        ask: (interaction) => host.ask(stream, interaction, signal),
        write: (channel, text) => {
          if (this.get(stream.path) !== stream) return;
          stream.outputs.get(channel)?.append(text);
          host.onOutput(stream, channel, text);
          cancelKeeping ??= host.system.after(KEEP_AFTER_MS, () => this.get(stream.path) && keep(), { idle: true });
        },
      });
      if (!started.ok) return { problem: started.problem };
      const run = started.value;
      host.onStart(stream, run);
      onStart(run);

      const outcome = await waitFor(run.ended, Infinity, host.system, signal);
      if (!outcome) await run.stop?.();
      else if (run.stop) this.#ended.push(run);
      const failed = outcome?.exitCode
        ? problem(500, "command-failed", `It exited with ${outcome.exitCode}.`)
        : undefined;
      return { exitCode: outcome?.exitCode, problem: outcome?.problem ?? failed };
    } finally {
      cancelTimer?.();
      cancelKeeping?.();
    }
  }

  /** The way to write to a stream's input, if it takes any. One that is still starting gets `ms` to. */
  async input(path: string, ms: number): Promise<Result<NonNullable<Run["send"]>>> {
    const run = await waitFor(this.#running.get(path)?.started, this.#running.has(path) ? ms : 0, this.#host.system);
    if (run?.send) return { ok: true, value: run.send.bind(run) };
    return fail(409, "no-input", "That stream is not taking input.", {
      recovery: 'A command does if it is started with [{"stdin":"open"}].',
    });
  }

  /** With null for a reason, no end is recorded, so the streams can be started again. */
  async stop(streams: readonly LiveStream[], reason: Problem | null): Promise<void> {
    for (const { path } of streams) this.#running.get(path)?.controller.abort(reason);
    await Promise.all(streams.map(({ ended }) => ended));
  }

  /** Also stops what finished commands left running. */
  async stopAll(reason: Problem): Promise<void> {
    const ended = this.#ended;
    this.#ended = [];
    await Promise.all([this.stop(this.live, reason), ...ended.map((run) => run.stop?.())]);
  }
}
