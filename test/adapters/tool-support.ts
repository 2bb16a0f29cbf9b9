import { fail, type Result, unwrap } from "../../src/core/contracts/result.ts";
import type { Connector, Page, RemoteRequest } from "../../src/core/ports/connector.ts";
import type { Executor, StreamIo } from "../../src/core/ports/executor.ts";
import { resource } from "./executor-support.ts";

export function problemOf(result: Result<unknown>) {
  if (result.ok) throw new Error("It did not fail.");
  return result.problem;
}

interface Extras extends Partial<Pick<StreamIo, "ask" | "signal">> {
  target?: string;
  options?: Record<string, unknown>;
}

/** A string is the body as it stands. */
export const prepare = (executor: Executor, input: unknown = "", { target, options = {} }: Extras = {}) =>
  executor.prepare({
    body: typeof input === "string" ? input : JSON.stringify(input),
    target: target === undefined ? undefined : resource(target),
    options,
  });

/** Runs a call to its end, as the engine would once it was accepted. */
export async function call(executor: Executor, input?: unknown, extras: Extras = {}) {
  const { signal = new AbortController().signal, ask = async () => fail(501, "no-way-to-ask", "Nobody.") } = extras;
  const written: Record<string, string> = { results: "" };
  const write = (channel: string, text: string) => {
    written[channel] += text;
  };
  const run = unwrap(await unwrap(await prepare(executor, input, extras)).start({ signal, ask, write }));
  const { problem } = await run.ended;
  return { text: written.results as string, problem };
}

export async function request(connector: Connector, url: string, rest: Partial<RemoteRequest> = {}) {
  const prepared = connector.prepare({ op: "READ", url, body: "", options: {}, ...rest });
  const io = { signal: new AbortController().signal, isKnownHost: () => false };
  return (prepared.ok ? await prepared.value.perform(io) : prepared) as Result<Page>;
}

export const bodyAt = async (connector: Connector, url: string) =>
  unwrap(await request(connector, url)).channels.body as Page["channels"][string];
