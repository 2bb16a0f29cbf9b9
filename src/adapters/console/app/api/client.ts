import { createParser } from "eventsource-parser";
import type { Result } from "../../../../core/api.ts";
import { done, fail, ok } from "../../../../core/contracts/result.ts";
import { credentials, ENDPOINT, signOut } from "./credentials.ts";
import type { Results, ServerEvent } from "./shapes.ts";

/** What a request is about. */
export interface Subject {
  workspace?: string;
  thread?: string;
}

/** The parts of a run input that vary. `plurnk` is `forwardedProps.plurnk`. */
export interface Input {
  messages?: object[];
  resume?: object[];
  plurnk?: object;
}

const UNREACHABLE = fail(503, "unreachable", "The server does not answer.", { recovery: "Check that it is running." });

/** `randomUUID` is missing from a page that is served over plain HTTP from another machine. */
export const freshId = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function post(
  { workspace, thread }: Subject,
  { plurnk, ...input }: Input,
  signal?: AbortSignal,
): Promise<Response> {
  const { token } = credentials.value;
  const forwardedProps = { plurnk: { workspace, ...plurnk } };
  const response = await fetch(ENDPOINT, {
    method: "POST",
    // A header cannot hold every character. Without those that it cannot, the token is refused like any wrong one.
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` }),
    },
    body: JSON.stringify({ threadId: thread ?? "main", runId: freshId(), ...input, forwardedProps }),
    signal,
  });
  if (response.status === 401 && token === credentials.value.token) signOut(token);
  return response;
}

/** Sends a run input, and passes its events on until they end. It fails if the run is refused or the line breaks. */
export async function run(
  subject: Subject,
  input: Input,
  onEvent: (event: ServerEvent) => void,
  signal?: AbortSignal,
): Promise<Result<void>> {
  try {
    const response = await post(subject, input, signal);
    if (response.headers.get("content-type") === "application/problem+json")
      return { ok: false, problem: await response.json() };
    if (!response.ok || !response.body)
      return fail(response.status, "refused", `The server answered ${response.status}.`);
    const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
    // Safari cannot iterate over a stream.
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let read = await reader.read(); !read.done; read = await reader.read()) parser.feed(read.value);
    return done;
  } catch {
    return UNREACHABLE;
  }
}

export async function act<Kind extends keyof Results>(
  kind: Kind,
  fields: object = {},
  subject: Subject = {},
): Promise<Result<Results[Kind]>> {
  let outcome: Result<Results[Kind]> = UNREACHABLE;
  const sent = await run(subject, { plurnk: { action: { kind, ...fields } } }, (event) => {
    if (event.type === "RUN_ERROR") outcome = { ok: false, problem: event.metadata.problem };
    if (event.type !== "RUN_FINISHED") return;
    const given = event.result as { ok: true; result: Results[Kind] } | Extract<Result<never>, { ok: false }>;
    outcome = given.ok ? ok(given.result) : given;
  });
  return sent.ok ? outcome : sent;
}
