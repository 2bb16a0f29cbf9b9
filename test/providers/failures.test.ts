import { describe, expect, test } from "vitest";
import { nodeFetch } from "../../src/adapters/net/node-fetch.ts";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { modelServer } from "../support/model-server.ts";
import { ask, failureOf, once, serve, stoppedServer, WIRES } from "./support.ts";

const error = (message: string, more = {}) => ({ error: { message, ...more } });
const FETCHES = [
  ["our fetch", nodeFetch],
  ["the platform's fetch", globalThis.fetch],
] as const;

describe.each(WIRES)("%s wire", (wire) => {
  const spec = `${wire}/m`;
  const keyVariable = `${wire.toUpperCase()}_API_KEY`;
  const key = "canary/1+key";
  const env = { [keyVariable]: key };

  test.each([
    [{ "retry-after": "2" }, 2000],
    [{ "retry-after": "0.5" }, 500],
    [{ "retry-after": "864000" }, 864_000_000],
    [{ "retry-after": "9", "retry-after-ms": "1500" }, 1500],
    [{ "retry-after": "Thu, 01 Jan 2015 00:00:00 GMT" }, 0],
    [{ "retry-after": "-1" }, undefined],
    [{ "retry-after": "soon" }, undefined],
    [{}, undefined],
  ])("a 429 with %j asks for a wait of %s ms", async (headers, wait) => {
    const exchange = await once(spec, { status: 429, body: error("Slow down"), headers });
    const { kind, retryAfterMs, problem } = failureOf(exchange);
    expect([kind, retryAfterMs, problem.retryable]).toEqual(["transient", wait, true]);
    expect(exchange.accounting).toMatchObject({ status: 429, cost: { kind: "unknown" } });
    expect(exchange.accounting).not.toHaveProperty("usage");
  });

  test("Retry-After may be a date", async () => {
    const headers = { "retry-after": new Date(Date.now() + 600_000).toUTCString() };
    const { retryAfterMs = 0 } = failureOf(await once(spec, { status: 503, headers }));
    expect(Math.round(retryAfterMs / 60_000)).toBe(10);
  });

  test.each([
    [429, error("You exceeded your current quota.", { code: "insufficient_quota" }), "quota"],
    [402, error("Pay up"), "quota"],
    [400, error("Your credit balance is too low to access the API."), "quota"],
    [429, error("You have reached your specified API usage limits."), "quota"],
    [403, error("Key limit exceeded"), "quota"],
    [429, [error("You exceeded your current quota. Please retry in 12.5s.")], "transient"],
    [429, error("Too many tokens, please wait before trying again."), "transient"],
    [429, error("Rate limit reached. Limit 30000, Used 29000. Reduce the length of your prompts."), "transient"],
    [408, "", "transient"],
    [498, error("Capacity"), "transient"],
    [500, "", "transient"],
    [502, `<html>\n${"<p>Bad gateway</p>\n".repeat(9000)}</html>`, "transient"],
    [529, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }, "transient"],
    [400, error("Unknown field: colour"), "fatal"],
    [422, { detail: [{ msg: "Extra inputs are not permitted" }] }, "fatal"],
    [404, { error: "no such model" }, "fatal"],
  ])("status %d, case %#", async (status, body, kind) => {
    expect(failureOf(await once(spec, { status, body })).kind).toBe(kind);
  });

  test.each([
    [400, error("Too big.", { code: "context_length_exceeded" }), undefined],
    [400, error("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."), 8192],
    [400, error("prompt is too long: 210000 tokens > 200000 maximum"), 200_000],
    [400, error("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), 200_000],
    [400, error("Provider returned error", { metadata: { error_type: "context_length_exceeded" } }), undefined],
    [
      400,
      [error("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).")],
      1_048_576,
    ],
    [400, { error: "This model's maximum prompt length is 131,072 but the request contains 140,000 tokens." }, 131_072],
    [400, error("Please reduce the length of the messages or completion."), undefined],
    [400, { message: "Prompt contains 40000 tokens, too large for model with 32768 maximum context length" }, 32_768],
    [400, error("Too big.", { type: "exceed_context_size_error", n_prompt_tokens: 5000, n_ctx: 4096 }), 4096],
    [500, error("request (5000 tokens) exceeds the available context size (4096 tokens)"), 4096],
    [400, { error: "The number of tokens to keep is greater than the context length" }, undefined],
    [400, error("The decoder prompt (length 9000) is longer than the maximum model length of 8192."), 8192],
    [400, error("Input tokens exceed the configured limit of 272000 tokens."), 272_000],
    [400, error("Your input exceeds the context window of this model."), undefined],
    [429, error("Request too large for m on tokens per min: Limit 30000, Requested 50000."), 30_000],
    [413, "", undefined],
  ])("an overflow with status %d: %j", async (status, body, window) => {
    const { kind, contextWindow } = failureOf(await once(spec, { status, body }));
    expect([kind, contextWindow]).toEqual(["overflow", window]);
  });

  test.each([
    [{ message: "maximum context length is 4096 tokens" }, "overflow"],
    [{ code: "insufficient_quota", message: "No." }, "quota"],
    [{ type: "invalid_request_error", message: "No." }, "fatal"],
    [{ type: "rate_limit_error", message: "No." }, "transient"],
    ["Something broke", "transient"],
  ])("inside a stream, %j is %s", async (sent, kind) => {
    expect(failureOf(await once(spec, { fault: "error", error: sent })).kind).toBe(kind);
  });

  test.each([
    [401, "Who are you?"],
    [403, "Forbidden"],
    [400, "API key not valid. Please pass a valid API key."],
  ])("a key refused with %d names its variable", async (status, message) => {
    const { provider } = await serve(spec, [{ status, body: error(message) }], { env });
    const { kind, problem } = failureOf(await ask(provider));
    expect([kind, problem.recovery]).toEqual(["fatal", expect.stringContaining(keyVariable)]);
  });

  test.each([
    { status: 401, body: error(`Incorrect API key provided: ${key}`) },
    { status: 500, body: `${"x".repeat(392)} ${key}` },
    { status: 400, body: `{"headers":{"key":"${key.replace("/", "\\/")}"}}` },
    { status: 307, headers: { location: `/login/${encodeURIComponent(key)}` } },
    { fault: "error" as const, error: { message: key } },
  ])("an echoed key is in no problem, case %#", async (reply) => {
    const exchange = await ask((await serve(spec, [reply], { env })).provider);
    expect(failureOf(exchange).problem.detail).toContain("[key]");
    expect(JSON.stringify(exchange)).not.toContain("canary");
  });

  test.each(FETCHES)("a redirect is named and not followed by %s", async (_, fetch) => {
    const elsewhere = await modelServer({ wire, replies: ["Hi."] });
    const location = `${elsewhere.url}/${wire === "openai" ? "chat/completions" : "messages"}`;
    const { provider } = await serve(spec, [{ status: 307, headers: { location } }], { env, fetch });

    const { kind, problem } = failureOf(await ask(provider));
    expect([kind, problem.detail]).toEqual(["fatal", expect.stringContaining(location)]);
    expect(elsewhere.requests).toEqual([]);
  });

  test.each(FETCHES)("a server that is down is unreachable through %s", async (_, fetch) => {
    const url = await stoppedServer();
    const provider = unwrap(models({ env, fetch }).resolve(spec, { baseUrl: `${url}?token=canary-2` }));
    const { kind, problem } = failureOf(await ask(provider));
    expect([kind, problem.detail]).toEqual(["unreachable", expect.stringContaining(url)]);
    expect(problem.detail).not.toContain("canary");
  });
});
