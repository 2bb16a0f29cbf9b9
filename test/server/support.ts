import { readFileSync } from "node:fs";
import { HttpAgent } from "@ag-ui/client";
import { EventSchema } from "@ag-ui/core/schemas";
import type { EngineOptions } from "fenceline";
import { createServer, type ServerOptions } from "fenceline/server";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, vi } from "vitest";
import type { user } from "../support/cli.ts";
import { testEngine } from "../support/harness.ts";
import { scratch, type Tree } from "../support/scratch.ts";

export const TOKEN = "a-token-for-tests";

/** No git and no sandbox: they have tests of their own, and take most of the time. */
export const PLAIN = { sandbox: "off", git: false, include: ["**"] };

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 15 });

export const named = (events, name: string) =>
  events.filter((event) => event.name === `plurnk.${name}`).map(({ value }) => value);

export const ofType = (events, type: string) => events.filter((event) => event.type === type);

/** The conversation's own rows among some events. */
export const rowsOf = (events, worker = "main") =>
  named(events, "row").flatMap((value) => (value.worker === worker ? [value.row] : []));

export const decide = ({ id }, decision: string, more = {}) => ({
  interruptId: id,
  status: "resolved",
  payload: { decision, ...more },
});

/** A promise, and what resolves it. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** What the protocol asks of a whole run, beyond what the official client verifies as it reads. */
export function expectWellFormed(events, { threadId, runId }) {
  for (const event of events) EventSchema.parse(event);
  expect(events[0]).toMatchObject({ type: "RUN_STARTED", threadId, runId });
  expect(events.filter(({ type }) => type === "RUN_FINISHED" || type === "RUN_ERROR")).toEqual([events.at(-1)]);
  expect(events.filter(({ delta }) => delta === "")).toEqual([]);
  for (const [index, { type, toolCallId }] of events.entries()) {
    if (type === "TOOL_CALL_RESULT")
      expect(events.slice(0, index)).toContainEqual(expect.objectContaining({ type: "TOOL_CALL_START", toolCallId }));
  }
}

export const eventsIn = (text: string) =>
  text.split("\n\n").flatMap((frame) => (frame.startsWith("data: ") ? [JSON.parse(frame.slice(6))] : []));

type Fetch = (url: string, init?: RequestInit) => Promise<Response> | Response;

/** Ways to talk to the server at `url`. */
export function clientOf(url: string, fetch: Fetch = globalThis.fetch, headers = { authorization: `Bearer ${TOKEN}` }) {
  const post = (input: object = {}, init: RequestInit = {}) =>
    fetch(`${url}/agui`, {
      method: "POST",
      body: JSON.stringify({ threadId: "main", runId: "run", messages: [], ...input }),
      ...init,
      headers: { "content-type": "application/json", ...headers, ...init.headers },
    });

  /** The events of a run, or the Problem that refused it. */
  async function raw(input: object) {
    const response = await post(input);
    if (response.ok) return eventsIn(await response.text());
    expect(response.headers.get("content-type")).toBe("application/problem+json");
    return response.json();
  }

  /** The official client, on one thread. `plurnk` goes with each of its runs. */
  function thread(threadId = "main", plurnk?: object) {
    const agent = new HttpAgent({ url: `${url}/agui`, headers, threadId, fetch: async (...args) => fetch(...args) });
    async function run({ onEvent, resume, ...props } = {}) {
      const [events, runId] = [[], crypto.randomUUID()];
      const forwardedProps = plurnk || Object.keys(props).length > 0 ? { plurnk: { ...plurnk, ...props } } : undefined;
      const watch = ({ event }) => {
        events.push(event);
        onEvent?.(event);
      };
      const { result } = await agent.runAgent({ runId, resume, forwardedProps }, { onEvent: watch });
      if (!agent.abortController.signal.aborted) expectWellFormed(events, { threadId, runId });
      return { events, result, last: events.at(-1), interrupts: agent.pendingInterrupts };
    }
    function say(content: string, options?: object) {
      agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
      return run(options);
    }
    return { agent, run, say };
  }

  /** An action's result, or the Problem of its failure or refusal. */
  async function act(kind: string, fields = {}, { threadId = "main", ...plurnk } = {}) {
    const events = await raw({ threadId, forwardedProps: { plurnk: { ...plurnk, action: { kind, ...fields } } } });
    if (!Array.isArray(events)) return events;
    expectWellFormed(events, { threadId, runId: "run" });
    expect(events.map(({ type }) => type)).toEqual(["RUN_STARTED", "CUSTOM", "RUN_FINISHED"]);
    const [outcome] = named(events, "action.result");
    return outcome.ok ? outcome.result : outcome.problem;
  }
  return { url, post, raw, thread, act };
}

export const saying = (content: unknown, plurnk = {}, id = "m1") => ({
  messages: [{ id, role: "user", content }],
  forwardedProps: { plurnk },
});

export const problem = (status: number, kind: string) =>
  expect.objectContaining({ status, type: `urn:fenceline:${kind}` });

/** The app in this process, on a fresh folder and a scripted model. */
export async function hosted(
  script: Parameters<typeof scriptedModel>[0] = [],
  {
    tree = { "a.txt": "one\n" },
    server: options,
    ...given
  }: EngineOptions & { tree?: Tree; server?: ServerOptions } = {},
) {
  const [root, model, logs] = [options?.root ?? scratch(tree), scriptedModel(script), []];
  const engine = await testEngine({ model, ...given, settings: { token: TOKEN, ...PLAIN, ...given.settings } });
  const server = createServer(engine, { root, log: (entry) => logs.push(entry), ...options });
  // As a listener does, it cancels the response of a client that has hung up.
  const fetch = async (url, { signal, ...init } = {}) => {
    const response = await server.app.request(url, init);
    return signal ? new Response(response.body.pipeThrough(new TransformStream(), { signal }), response) : response;
  };
  const as = (headers) => clientOf("http://localhost", fetch, headers);
  return { ...as(undefined), ...server, as, engine, root, model, logs };
}

/** The built `fenceline serve`, on a free port. */
export async function served(who: ReturnType<typeof user>, args: string[] = [], env = { FENCELINE_TOKEN: TOKEN }) {
  const process = who.start(["serve", "--port", "0", "--set", "sandbox=off", ...args], { env });
  const logs = () =>
    process.seen.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const listening = await eventually(() => {
    const line = logs().find(({ event }) => event === "listening");
    if (!line) throw new Error(`It is not listening. ${process.seen.stderr}`);
    return line;
  });
  onTestFinished(() => expect(process.seen.stderr).toBe(""));
  const token = listening.tokenFile ? readFileSync(listening.tokenFile, "utf8") : TOKEN;
  const client = clientOf(listening.url, undefined, { authorization: `Bearer ${token}` });
  return { ...process, ...client, logs, listening, token };
}

export const onModel = ({ url }) => ["--base-url", url, "--model", "scripted", "--context-window", "200000"];
