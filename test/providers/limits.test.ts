import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { nodeFetch } from "../../src/adapters/net/node-fetch.ts";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { dataEvents } from "../support/model-server.ts";
import { ask, delta, failureOf, listen, once, part, serve, stoppedServer } from "./support.ts";

test.each([
  ["anthropic/claude-sonnet-4-5", 5000, { contextWindow: 5000, outputLimit: 32_000 }],
  ["anthropic/claude-sonnet-4-5", undefined, { contextWindow: 200_000, outputLimit: 32_000 }],
  ["openai/gpt-4o", undefined, { contextWindow: 128_000, outputLimit: 16_384 }],
  ["vllm/m", 5000, { contextWindow: 5000 }],
  ["gpt-4o", undefined, {}],
])("%s with a given window of %s asks the server nothing", async (spec, contextWindow, limits) => {
  const { provider, lookups } = await serve(spec, [], { contextWindow });
  expect(await provider.limits()).toStrictEqual(limits);
  expect(lookups).toEqual([]);
});

const other = { id: "other", name: "other", context_length: 1, max_model_len: 1 };
test.each([
  ["anthropic/m", "/v1/models/m", { max_input_tokens: 9000, max_tokens: 700 }, 700],
  [
    "openrouter/a/m",
    "/v1/models",
    { data: [other, { id: "a/m", context_length: 9000, top_provider: { max_completion_tokens: 700 } }] },
    700,
  ],
  ["mistral/m", "/v1/models", { data: [{ id: "m-1", aliases: ["m"], max_context_length: 9000 }] }, 32_000],
  ["vllm/m", "/v1/models", { data: [other, { id: "m", max_model_len: 9000 }] }, undefined],
  ["ollama/m", "/api/ps", { models: [other, { name: "m:latest", context_length: 9000 }] }, undefined],
  ["llamacpp/m", "/props", { default_generation_settings: { n_ctx: 9000 } }, undefined],
  [
    "lmstudio/m",
    "/api/v1/models",
    { models: [{ key: "m", loaded_instances: [{ id: "m:2", config: { context_length: 9000 } }] }] },
    undefined,
  ],
])("%s finds its window at %s, once", async (spec, path, listing, outputLimit) => {
  const { provider, lookups } = await serve(spec, ["Hi."], { listings: { [path]: listing } });
  const expected = { contextWindow: 9000, outputLimit };
  expect(await Promise.all([provider.limits(), provider.limits()])).toEqual([expected, expected]);
  await ask(provider);
  expect(await provider.limits()).toEqual(expected);
  expect(lookups).toEqual([path]);
});

test("a window that is not listed is asked for once more, after the model has loaded", async () => {
  const listings = { "/api/ps": { models: [] as object[] } };
  const { provider } = await serve("ollama/m", ["Hi."], { listings });
  expect(await provider.limits()).toEqual({});
  listings["/api/ps"].models.push({ name: "m", context_length: 4096 });
  await ask(provider);
  expect(await provider.limits()).toEqual({ contextWindow: 4096 });

  const unlisted = await serve("ollama/m");
  for (let turn = 0; turn < 4; turn++) await unlisted.provider.limits().then(() => ask(unlisted.provider));
  expect(unlisted.lookups).toHaveLength(2);
});

test("a listing that is down, garbled or silent leaves the window unknown", async () => {
  const garbled = await listen((_, response) => response.end("<html>"));
  const silent = await listen(() => {});
  for (const baseUrl of [await stoppedServer(), garbled.url, silent.url]) {
    expect(await unwrap(models({ env: {}, fetch: nodeFetch }).resolve("vllm/m", { baseUrl })).limits()).toEqual({});
  }
});

test.each([
  ["anthropic/m", "max_tokens: 30000 > 8192, which is the maximum allowed number of output tokens for m"],
  ["m", "max_tokens is too large: 30000. This model supports at most 8192 completion tokens."],
  ["m", "`max_tokens` must be less than or equal to `8192`, the maximum is less than the `context_window`"],
  ["m", "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"],
])("%s learns its output limit from %j", async (spec, message) => {
  const { provider, requests } = await serve(spec, () => ({ status: 400, body: { error: { message } } }));
  const request = { maxOutputTokens: 30_000 };
  expect(failureOf(await ask(provider, request))).toMatchObject({ kind: "transient", retryAfterMs: 0 });
  expect((await provider.limits()).outputLimit).toBe(8192);

  // The same complaint about a request within the limit cannot be cured by trying again.
  expect(failureOf(await ask(provider, request)).kind).toBe("fatal");
  expect(requests.map(({ json }) => json.max_tokens)).toEqual([30_000, 8192]);
});

describe("silent truncation", () => {
  const code = readFileSync(new URL(import.meta.url), "utf8").repeat(4);
  const packetOf = (text: string) => ({ packet: { system: part("Be brief."), log: [part(text)], tail: "" } });
  const counting = (input: number) => ({ text: "Hi.", usage: { input, output: 2 } });

  test("Ollama's is an overflow that names the setting, with the running model's window", async () => {
    const listings = { "/api/ps": { models: [{ name: "m", context_length: 4096 }] } };
    const exchange = await ask((await serve("ollama/m", [counting(2050)], { listings })).provider, packetOf(code));
    expect(failureOf(exchange)).toMatchObject({
      kind: "overflow",
      contextWindow: 4096,
      problem: { recovery: expect.stringContaining("OLLAMA_CONTEXT_LENGTH") },
    });
    expect(exchange.accounting.usage?.inputTokens).toBe(2050);
  });

  test("Ollama is recognised behind a plain base URL", async () => {
    const last = { choices: [], system_fingerprint: "fp_ollama", usage: { prompt_tokens: 2048, completion_tokens: 2 } };
    const raw = dataEvents(delta({ content: "Hi." }, "stop"), last, "[DONE]");
    expect(failureOf(await once("m", { raw }, packetOf(code)))).toMatchObject({
      kind: "overflow",
      contextWindow: 4096,
    });
  });

  test.each([
    ["a whole prompt", "ollama/m", code, Math.ceil(code.length / 4)],
    ["text that packs into few tokens", "ollama/m", `${" ".repeat(60)}${"=".repeat(60)}\n`.repeat(2000), 6000],
    ["a short prompt", "ollama/m", "Hello there, model.", 1],
    ["another server's low count", "m", code, 10],
  ])("%s is not mistaken for it", async (_, spec, text, tokens) => {
    expect((await once(spec, counting(tokens), packetOf(text))).outcome.kind).toBe("reply");
  });

  test("LM Studio's empty response is an overflow", async () => {
    expect(failureOf(await once("lmstudio/m", { raw: "" })).kind).toBe("overflow");
  });
});
