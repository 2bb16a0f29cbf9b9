import { type Problem, problem, type Result } from "../contracts/result.ts";
import { deferred } from "../contracts/waiting.ts";
import type { StreamEnd, StreamStart } from "../journal/facts.ts";
import type { Process } from "../ports/shell.ts";
import type { System } from "../ports/system.ts";
import { Output } from "./output.ts";

export const MINUTE = 60_000;

/** Starts a run, which writes to its channels as it goes. */
export interface Launcher {
  channels: readonly string[];
  launch(write: (channel: string, text: string) => void): Promise<Result<Process>>;
}

export interface LiveStream extends StreamStart {
  readonly startedAt: number;
  /** Later operations of its turn do not wait for it. */
  readonly background: boolean;
  readonly outputs: Map<string, Output>;
  /** Resolves once its end is recorded. */
  readonly ended: Promise<void>;
  /** Of all channels, when a packet last reported it. */
  reportedLength: number;
}

interface Running {
  stream: LiveStream;
  stopped?: Problem;
  stop(reason: Problem): void;
}

export interface StreamHost {
  system: System;
  maxStreamBytes: number;
  /** Keeps the workspace held until `run` is over. */
  holding(run: () => Promise<void>): Promise<unknown>;
  /** Resolves once the intent to run is on disk; false if it could not be stored. */
  commitIntent(): Promise<boolean>;
  onOutput(stream: LiveStream, channel: string, text: string): void;
  onEnd(stream: LiveStream, end: StreamEnd): void;
}

export const channelsOf = ({ outputs }: LiveStream): Record<string, string> =>
  Object.fromEntries([...outputs].map(([channel, output]) => [channel, output.text]));

/** A worker's running commands. */
export class Streams {
  readonly #host: StreamHost;
  readonly #running = new Map<string, Running>();
  /** Commands that have exited. Their background children may live until the loop ends. */
  #exited: Process[] = [];

  constructor(host: StreamHost) {
    this.#host = host;
  }

  get live(): LiveStream[] {
    return [...this.#running.values()].map(({ stream }) => stream);
  }

  get(path: string): LiveStream | undefined {
    return this.#running.get(path)?.stream;
  }

  /** Runs it once its intent is stored and `behind` has ended. */
  start(
    start: StreamStart,
    launcher: Launcher,
    { background, behind }: { background: boolean; behind?: LiveStream },
  ): void {
    const { system, maxStreamBytes } = this.#host;
    const [{ promise: ended, resolve: finish }, { promise: interrupted, resolve: interrupt }] = [
      deferred(),
      deferred(),
    ];
    const stream: LiveStream = {
      ...start,
      background,
      startedAt: system.now(),
      outputs: new Map(launcher.channels.map((channel) => [channel, new Output(maxStreamBytes)])),
      reportedLength: 0,
      ended,
    };
    const running: Running = {
      stream,
      stop(reason) {
        running.stopped ??= reason;
        interrupt();
      },
    };
    this.#running.set(start.path, running);

    void this.#host.holding(() => ended);
    void this.#run(running, launcher, Promise.race([behind?.ended, interrupted]), interrupted).then((end) => {
      this.#running.delete(start.path);
      this.#host.onEnd(stream, { ...end, status: end.problem?.status ?? 200, channels: channelsOf(stream) });
      finish();
    });
  }

  async #run(
    running: Running,
    launcher: Launcher,
    ready: Promise<void>,
    interrupted: Promise<void>,
  ): Promise<Pick<StreamEnd, "problem" | "exitCode">> {
    const { stream } = running;
    const [committed] = await Promise.all([this.#host.commitIntent(), ready]);
    if (!committed)
      running.stop(problem(503, "not-started", "The command was not started: the journal is unavailable."));
    if (running.stopped) return { problem: running.stopped };

    const started = await launcher.launch((channel, text) => {
      if (!this.#running.has(stream.path)) return;
      stream.outputs.get(channel)?.append(text);
      this.#host.onOutput(stream, channel, text);
    });
    if (!started.ok) return { problem: started.problem };

    const { timeout = -1 } = stream;
    const timedOut = problem(504, "command-timeout", `The command was stopped at its limit of ${timeout} minutes.`);
    const cancelTimer =
      timeout > 0 ? this.#host.system.after(timeout * MINUTE, () => running.stop(timedOut)) : undefined;
    const exitCode = await Promise.race([started.value.exitCode, interrupted]);
    cancelTimer?.();
    if (exitCode === undefined) {
      await started.value.stop();
      return { problem: running.stopped };
    }
    this.#exited.push(started.value);
    return {
      exitCode,
      problem: exitCode === 0 ? undefined : problem(500, "command-failed", `It exited with ${exitCode}.`),
    };
  }

  async stop(streams: readonly LiveStream[], reason: Problem): Promise<void> {
    for (const { path } of streams) this.#running.get(path)?.stop(reason);
    await Promise.all(streams.map(({ ended }) => ended));
  }

  /** Also stops what finished commands left running. */
  async stopAll(reason: Problem): Promise<void> {
    const exited = this.#exited;
    this.#exited = [];
    await Promise.all([this.stop(this.live, reason), ...exited.map((process) => process.stop())]);
  }
}
