import { problem } from "../../core/contracts/result.ts";
import type { ModelRequest, ProviderFailure, Reply } from "../../core/ports/provider.ts";
import { aborted, disconnected, interrupted, type Peer, refused, silent } from "./failures.ts";
import { hasText } from "./layout.ts";
import { type Transcript, transcript } from "./transcript.ts";
import type { TokenCounts } from "./usage.ts";

/** What has been learned from one request so far. Whoever reads its stream fills this in. */
export interface Reading {
  readonly peer: Peer;
  readonly transcript: Transcript;
  status?: number;
  tokens: TokenCounts;
  chargedUsd?: string;
  fromOllama?: boolean;
  /** The model has stopped. Usage may still follow. */
  finish?: "whole" | "cut-off";
  /** The stream's end marker has come. */
  ended?: boolean;
  /** Why the model declined; empty if it did not say. */
  refusal?: string;
  failure?: ProviderFailure;
}

export interface Watch {
  /** Aborts when the caller does, or when the server has been silent for too long. */
  signal: AbortSignal;
  /** The server sent something. It may now be silent for `allowMs`, by default the request's timeout. */
  heard(allowMs?: number): void;
}

/** `setTimeout` fires at once when asked for more than this, about 25 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const EMPTY_PROMPT: ProviderFailure = {
  kind: "fatal",
  problem: problem(400, "empty-prompt", "The prompt has no text, so nothing was sent.", {
    recovery: "Give the model something to answer.",
  }),
};

/** Runs `work` until it ends or is stopped, and gives the reason if it did not end by itself. */
function watched(
  { signal, timeoutMs }: ModelRequest,
  peer: Peer,
  work: (watch: Watch) => Promise<void>,
): Promise<ProviderFailure | undefined> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isOver = false;

    const settle = (failure?: ProviderFailure): void => {
      isOver = true;
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
      resolve(failure);
      if (failure) controller.abort();
    };
    const onAbort = (): void => settle(aborted());
    const heard = (allowMs = timeoutMs): void => {
      clearTimeout(timer);
      if (isOver || allowMs < 0 || allowMs > LONGEST_TIMER_MS) return;
      timer = setTimeout(() => settle(silent(peer, allowMs)), allowMs);
    };

    signal.addEventListener("abort", onAbort);
    heard();
    work({ signal: controller.signal, heard }).then(
      () => settle(),
      (error: unknown) => settle(disconnected(peer, error)),
    );
  });
}

function conclude(reading: Reading, stop: ProviderFailure | undefined): Reply | ProviderFailure {
  const { peer, failure, refusal, finish, ended } = reading;
  const { text, reasoning } = reading.transcript.close();
  if (failure) return failure;
  // Once the model has finished, whatever happens to the connection costs only the usage.
  if (!finish && !ended) return stop ?? interrupted(peer, "the stream ended before the model had finished");
  if (refusal !== undefined) return refused(peer, refusal);
  return { kind: "reply", text, reasoning, cutOff: finish === "cut-off" };
}

/** One physical request, under its timeout and signal. `work` makes it and reads the stream; it may throw. */
export async function attempt(
  request: ModelRequest,
  peer: Peer,
  work: (reading: Reading, watch: Watch) => Promise<void>,
): Promise<{ outcome: Reply | ProviderFailure; reading: Reading }> {
  const { packet, signal } = request;
  const reading: Reading = { peer, transcript: transcript(request.onDelta), tokens: {} };
  if (signal.aborted) return { outcome: aborted(), reading };
  if (!hasText(packet.tail) && !packet.log.some(({ text }) => hasText(text))) return { outcome: EMPTY_PROMPT, reading };

  const stop = await watched(request, peer, (watch) => work(reading, watch));
  return { outcome: conclude(reading, stop), reading };
}
