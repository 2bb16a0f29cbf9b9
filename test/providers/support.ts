import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished } from "vitest";
import { nodeFetch } from "../../src/adapters/net/node-fetch.ts";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import type { Exchange, ModelRequest, Provider, ProviderFailure } from "../../src/core/ports/provider.ts";
import { type ModelServerOptions, modelServer } from "../support/model-server.ts";

export const WIRES = ["openai", "anthropic"] as const;

export const part = (text: string) => ({ text });

/** One request, with the deltas that it streamed joined by channel. */
export async function ask(provider: Provider, request: Partial<ModelRequest> = {}) {
  const streamed = { text: "", reasoning: "" };
  const deltas: string[] = [];
  const exchange = await provider.generate({
    packet: { system: part("Be brief."), log: [part("Hello.")], tail: " Go on." },
    cacheKey: "conversation-1",
    effort: "adaptive",
    timeoutMs: 30_000,
    signal: new AbortController().signal,
    onDelta(channel, delta) {
      streamed[channel] += delta;
      deltas.push(delta);
    },
    ...request,
  });
  expect(deltas).not.toContain("");
  return { ...exchange, streamed, deltas };
}

interface Setup extends Omit<ModelServerOptions, "replies"> {
  env?: Record<string, string>;
  contextWindow?: number;
  fetch?: Parameters<typeof models>[0]["fetch"];
}

/** The model `spec`, served by a scripted server. */
export async function serve(spec: string, replies: ModelServerOptions["replies"] = () => "Hi.", setup: Setup = {}) {
  const { env = {}, fetch = nodeFetch, contextWindow, listings } = setup;
  const server = await modelServer({ wire: spec.startsWith("anthropic/") ? "anthropic" : "openai", replies, listings });
  const provider = unwrap(models({ env, fetch }).resolve(spec, { baseUrl: server.url, contextWindow }));
  return { ...server, provider };
}

/** One request to `spec`, answered by `reply`. */
export async function once(spec: string, reply: Extract<ModelServerOptions["replies"], unknown[]>[0], request = {}) {
  const { provider, requests } = await serve(spec, [reply]);
  const exchange = await ask(provider, request);
  expect(requests).toHaveLength(1);
  return { ...exchange, sent: requests[0] };
}

/** The failure of an exchange, checked to be fit to show on one line. */
export function failureOf({ outcome, accounting }: Exchange) {
  expect(outcome.kind).not.toBe("reply");
  expect(accounting.outcome).toBe("error");
  const { problem } = outcome as ProviderFailure;
  expect(`${problem.detail} ${problem.recovery}`).toMatch(/^.{20,700}\.$/);
  return outcome as ProviderFailure;
}

/** A bare server on loopback, for what a scripted model cannot do. */
export async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

/** The address of a server of ours that has just stopped. */
export async function stoppedServer() {
  const { server, url } = await listen(() => {});
  await new Promise((resolve) => server.close(resolve));
  return url;
}

/** A chat chunk. */
export const delta = (fields: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason }],
});
