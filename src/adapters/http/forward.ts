import { EventSourceParserStream } from "eventsource-parser/stream";
import * as v from "valibot";
import { parseJson } from "../../core/contracts/json.ts";
import { FencelineError, Problem, problem, refusal } from "../../core/contracts/result.ts";
import { type Caller, forwardingHeaders } from "./callers.ts";
import type { AguiEvent, Telling } from "./stream.ts";

const PROBE_MS = 2_000;
/** How many heartbeats a holder may miss before it is taken for stopped. */
const MISSED_BEATS = 4;

export interface Forwarding {
  /** The holder's `publicUrl`. */
  holder: string;
  body: string;
  /** The body of a request to send if the client hangs up. */
  onHangUp?: string;
  caller: Caller;
  token: string;
  /** How long the holder may take to answer. */
  patienceMs: number;
  heartbeatMs: number;
}

const lost = (): FencelineError =>
  new FencelineError(
    problem(502, "holder-lost", "The instance that had the workspace stopped answering.", {
      recovery: "Run again to rejoin; before repeating an action, check whether it took effect.",
    }),
  );

async function isReady(base: string): Promise<boolean> {
  try {
    const response = await fetch(`${base}/ready`, { redirect: "manual", signal: AbortSignal.timeout(PROBE_MS) });
    await response.body?.cancel();
    return response.ok;
  } catch {
    return false;
  }
}

async function refusalOf(response: Response): Promise<FencelineError> {
  const cause = parseJson(await response.text().catch(() => ""));
  if (response.status !== 401 && v.is(Problem, cause)) return new FencelineError(cause);
  const detail = `The instance that has the workspace answered ${response.status} to this one.`;
  return refusal(502, "holder-refused", detail, "Give every instance the same token, and its own publicUrl.");
}

/**
 * Passes a request to the instance that holds its workspace. Undefined means that it was not sent. The holder is probed
 * first because a request that fails on the way may still have arrived, and then it cannot be run here as well.
 */
export async function forward(forwarding: Forwarding): Promise<Telling | undefined> {
  const { holder, body, onHangUp, caller, token, patienceMs, heartbeatMs } = forwarding;
  const base = holder.replace(/\/+$/, "");
  if (!(await isReady(base))) return undefined;

  const aborter = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const expectWithin = (ms?: number): void => {
    clearTimeout(timer);
    timer = ms === undefined ? undefined : setTimeout(() => aborter.abort(), ms);
  };
  const headers = { ...forwardingHeaders(caller, token), "content-type": "application/json" };
  // Following a redirect would hand the token to whoever it names.
  const post = (text: string, signal: AbortSignal): Promise<Response> =>
    fetch(`${base}/agui`, { method: "POST", headers, body: text, redirect: "manual", signal });
  expectWithin(patienceMs);
  const response = await post(body, aborter.signal)
    .catch(() => Promise.reject(lost()))
    .finally(expectWithin);
  const events = response.ok ? response.body : undefined;
  if (!events) throw await refusalOf(response);

  return async (stream) => {
    const silenceMs = Math.max(PROBE_MS, MISSED_BEATS * heartbeatMs);
    const parser = new EventSourceParserStream({ onComment: () => timer !== undefined && expectWithin(silenceMs) });
    stream.over
      .then(async (why) => {
        aborter.abort();
        if (why === "hung up" && onHangUp) await (await post(onHangUp, AbortSignal.timeout(patienceMs))).text();
      })
      .catch(() => undefined);
    try {
      expectWithin(silenceMs);
      for await (const { data } of events.pipeThrough(new TextDecoderStream()).pipeThrough(parser)) {
        const event: AguiEvent = JSON.parse(data);
        if (event.type === "RUN_FINISHED" || event.type === "RUN_ERROR") return stream.endWith(event);
        // Time spent waiting for the client is not the holder's silence.
        expectWithin();
        if (event.type !== "RUN_STARTED") await stream.send([event]);
        expectWithin(silenceMs);
      }
    } catch {
      // However the connection broke, the client is told the same.
    } finally {
      expectWithin();
    }
    throw lost();
  };
}
