import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test } from "vitest";
import { type AiSdkOptions, fromAiSdk } from "../../src/adapters/providers/index.ts";
import { modelServer, type Reply } from "../support/model-server.ts";
import { ask, failureOf, part, stoppedServer } from "./support.ts";

const sdkModel = (baseURL: string, name = "acme", id = "m") =>
  createOpenAICompatible({ name, baseURL, apiKey: "canary-1", includeUsage: true })(id);

async function bridged(reply: Reply, options?: AiSdkOptions, name?: string, id?: string) {
  const { url, requests } = await modelServer({ replies: [reply] });
  return { provider: fromAiSdk(sdkModel(url, name, id), options), requests };
}

test("streams a reply, with its usage, effort and limits", async () => {
  const said = { text: "An answer in pieces: é😀", reasoning: "A thought." };
  const { provider, requests } = await bridged(
    { ...said, usage: { input: 100, cached: 80, output: 9, reasoning: 4 } },
    { contextWindow: 9000, providerOptions: (effort) => ({ acme: { reasoningEffort: effort } }) },
  );
  const packet = { system: part("Rules\ud800"), log: [part("a"), part("b\udc00")], tail: "c" };
  const { outcome, streamed, accounting } = await ask(provider, { packet, effort: "high", maxOutputTokens: 50 });

  expect(outcome).toEqual({ kind: "reply", ...said, cutOff: false });
  expect(streamed).toEqual(said);
  expect(accounting).toMatchObject({
    provider: "acme",
    model: "m",
    usage: { totalTokens: 109, inputTokenDetails: { noCacheTokens: 20 }, outputTokenDetails: { textTokens: 5 } },
    cost: { kind: "unknown" },
  });
  expect(requests).toMatchObject([
    { system: "Rules\ufffd", user: "ab\ufffdc", json: { max_tokens: 50, reasoning_effort: "high" } },
  ]);
  expect(await provider.limits()).toEqual({ contextWindow: 9000 });
});

test("a model that the catalog knows gets its window and an estimate", async () => {
  const { provider } = await bridged({ usage: { input: 1000, output: 100 } }, {}, "openai", "gpt-4o");
  expect((await provider.limits()).contextWindow).toBe(128_000);
  expect((await ask(provider)).accounting.cost).toMatchObject({ kind: "estimated", amount: { amount: "0.0035" } });
});

test("a thinking tag, a cut and missing usage come through", async () => {
  const { provider } = await bridged({
    text: "<think>A long enough thought.</think>Hi",
    finish: "length",
    usage: null,
  });
  const { outcome, accounting } = await ask(provider);
  expect(outcome).toEqual({ kind: "reply", text: "Hi", reasoning: "A long enough thought.", cutOff: true });
  expect(accounting).not.toHaveProperty("usage");
});

const error = (message: string) => ({ error: { message } });
test.each<[Reply, object]>([
  [{ text: "Half", fault: "error" }, { kind: "transient" }],
  [{ text: "Half", fault: "close" }, { kind: "transient" }],
  [{ text: "Half", fault: "end" }, { kind: "transient" }],
  [{ text: "Half", finish: "refusal" }, { kind: "fatal" }],
  [
    { status: 429, headers: { "retry-after": "2" } },
    { kind: "transient", retryAfterMs: 2000 },
  ],
  [{ status: 402 }, { kind: "quota" }],
  [
    { status: 400, body: error("maximum context length is 8192 tokens") },
    { kind: "overflow", contextWindow: 8192 },
  ],
  [
    { status: 401, body: error("Wrong key canary-1") },
    { kind: "fatal", problem: { detail: "The acme provider denied access (401)." } },
  ],
])("%j fails as %j, in one request", async (reply, expected) => {
  const { provider, requests } = await bridged(reply);
  expect(failureOf(await ask(provider))).toMatchObject(expected);
  expect(requests).toHaveLength(1);
});

test("secrets are kept out of every problem", async () => {
  const { provider } = await bridged({ status: 500, body: error("Saw canary-1") }, { secrets: ["canary-1"] });
  expect(failureOf(await ask(provider)).problem.detail).toBe("The acme provider failed (500): Saw [key].");
});

test("a server that is down is unreachable", async () => {
  expect(failureOf(await ask(fromAiSdk(sdkModel(await stoppedServer())))).kind).toBe("unreachable");
});

const identity = { specificationVersion: "v3", provider: "anthropic.messages", modelId: "claude-sonnet-5" } as const;

test("Claude is sent cache markers, and a model that ignores its signal still times out", async () => {
  const prompts: unknown[] = [];
  const provider = fromAiSdk({ ...identity, doStream: ({ prompt }) => new Promise(() => prompts.push(prompt)) });
  expect(failureOf(await ask(provider, { timeoutMs: 10 })).problem.title).toBe("Provider silent");

  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const content = [
    { text: "Hello.", providerOptions },
    { text: " Go on.", providerOptions: undefined },
  ];
  expect(prompts).toMatchObject([[{ role: "system", providerOptions }, { content }]]);
});

test("a model that cannot find its key is fatal", async () => {
  const missing = Object.assign(new Error("The key is missing."), { name: "AI_LoadAPIKeyError" });
  const provider = fromAiSdk({ ...identity, doStream: () => Promise.reject(missing) });
  expect(failureOf(await ask(provider)).kind).toBe("fatal");
});

test("another specification version is refused", () => {
  expect(() => fromAiSdk({ ...identity, specificationVersion: "v2" } as never)).toThrow("not a v3 language model");
});
