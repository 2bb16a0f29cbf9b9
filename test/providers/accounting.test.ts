import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { RequestAccounting } from "../../src/core/contracts/accounting.ts";
import { dataEvents, namedEvents } from "../support/model-server.ts";
import { delta, once, WIRES } from "./support.ts";

async function billOf(...call: Parameters<typeof once>) {
  const { accounting } = await once(...call);
  expect(v.parse(RequestAccounting, accounting)).toStrictEqual(accounting);
  return accounting;
}
const endingWith = (last: object) => ({ raw: dataEvents(delta({ content: "Hi." }, "stop"), last, "[DONE]") });
const totals = (input: number, output: number) => ({
  inputTokens: input,
  outputTokens: output,
  totalTokens: input + output,
});

describe.each(WIRES)("%s wire", (wire) => {
  test("details sum to their totals", async () => {
    const usage = { input: 100, cached: 70, written: 10, output: 9, reasoning: 4 };
    expect((await billOf(`${wire}/m`, { text: "Hi.", usage })).usage).toStrictEqual({
      ...totals(100, 9),
      inputTokenDetails: { noCacheTokens: 20, cacheReadTokens: 70, cacheWriteTokens: 10 },
      outputTokenDetails: { textTokens: 5, reasoningTokens: 4 },
    });
  });

  test.each([null, { input: 0, output: 0 }])("usage of %j is unknown, and so is the cost", async (usage) => {
    const bill = await billOf(wire === "openai" ? "openai/gpt-4o" : "anthropic/claude-haiku-4-5", { usage });
    expect(bill).not.toHaveProperty("usage");
    expect(bill.cost.kind).toBe("unknown");
  });
});

test("running chat usage is replaced, not added up", async () => {
  const running = [1, 2].map((n) => ({ ...delta({ content: "x" }), usage: { completion_tokens: n } }));
  const last = { prompt_tokens: 100, completion_tokens: 3, prompt_tokens_details: { cached_tokens: 80 } };
  const raw = dataEvents(...running, { choices: [], usage: last }, { choices: [], usage: null }, "[DONE]");
  expect((await billOf("m", { raw })).usage).toStrictEqual({
    ...totals(100, 3),
    inputTokenDetails: { noCacheTokens: 20, cacheReadTokens: 80 },
  });
});

test("running Anthropic usage is merged, not added up", async () => {
  const raw = namedEvents(
    { type: "message_start", message: { usage: { input_tokens: 20, cache_read_input_tokens: 80, output_tokens: 1 } } },
    { type: "message_delta", delta: {}, usage: { input_tokens: 20, output_tokens: 2 } },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { input_tokens: null, output_tokens: 3 } },
  );
  expect((await billOf("anthropic/m", { raw })).usage).toStrictEqual({
    ...totals(100, 3),
    inputTokenDetails: { noCacheTokens: 20, cacheReadTokens: 80 },
  });
});

const counts = { prompt_tokens: 100, completion_tokens: 5 };
const cached = { ...totals(100, 5), inputTokenDetails: { noCacheTokens: 40, cacheReadTokens: 60 } };
test.each([
  ["DeepSeek's cache hits", { usage: { ...counts, prompt_cache_hit_tokens: 60 } }, cached],
  ["llama.cpp's cache hits", { usage: counts, timings: { cache_n: 60 } }, cached],
  ["Groq's own field", { x_groq: { usage: counts } }, totals(100, 5)],
  [
    "reasoning counted outside the completion",
    { usage: { ...counts, total_tokens: 125, completion_tokens_details: { reasoning_tokens: 20 } } },
    { ...totals(100, 25), outputTokenDetails: { textTokens: 5, reasoningTokens: 20 } },
  ],
  [
    "details larger than their totals",
    { usage: { ...counts, prompt_cache_hit_tokens: 101, completion_tokens_details: { reasoning_tokens: 6 } } },
    totals(100, 5),
  ],
  ["counts that are not counts", { usage: { prompt_tokens: -1, completion_tokens: 1.5 } }, undefined],
  ["one count alone", { usage: { prompt_tokens: 100 } }, { inputTokens: 100 }],
])("usage with %s", async (_, last, usage) => {
  expect((await billOf("m", endingWith(last))).usage).toStrictEqual(usage);
});

test.each([
  // Dollars a million: 3 in, 0.30 read, 3.75 written, 15 out; past 200,000 tokens, 6 in and 22.50 out.
  ["anthropic/claude-sonnet-4-5", { input: 1111, cached: 1000, written: 100, output: 7 }, "0.000813"],
  ["anthropic/claude-sonnet-4-5", { input: 200_000, output: 0 }, "0.6"],
  ["anthropic/claude-sonnet-4-5", { input: 200_001, output: 2 }, "1.200051"],
  // 0.15 in, 0.075 read, 0.60 out.
  ["openai/gpt-4o-mini-2024-07-18", { input: 3, cached: 1, output: 0 }, "0.000000375"],
])("%s with %j is estimated at exactly %s", async (spec, usage, amount) => {
  expect((await billOf(spec, { usage })).cost).toMatchObject({
    kind: "estimated",
    amount: { amount, currency: "USD" },
  });
});

test.each([
  ["openrouter/openai/gpt-4o", { cost: 1.5e-7 }, "0.00000015"],
  ["openrouter/m", { cost: 0 }, "0"],
  ["openrouter/m", { cost: 0.1, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } }, "0.3"],
  ["xai/m", { cost_in_usd_ticks: 37_756_000 }, "0.0037756"],
])("%s with %j charged %s", async (spec, fields, amount) => {
  const { cost } = await billOf(spec, endingWith({ usage: { ...counts, ...fields } }));
  expect(cost).toEqual({ kind: "charged", amount: { amount, currency: "USD" }, source: spec.split("/")[0] });
});

test("a local model server costs nothing", async () => {
  expect((await billOf("ollama/llama3", endingWith({ usage: counts }))).cost).toMatchObject({
    amount: { amount: "0" },
  });
});

test.each(["openai/unlisted", "gemini/gemma-3", "ollama/gpt-oss:120b-cloud", "gpt-4o"])(
  "%s has no known cost",
  async (spec) => {
    const { cost } = await billOf(spec, endingWith({ usage: { ...counts, cost: 3 } }));
    expect(cost).toEqual({ kind: "unknown", reason: "No price is listed for this model." });
  },
);
