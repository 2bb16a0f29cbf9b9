import type { ChatCompletionContentPartText, ChatCompletionCreateParamsStreaming } from "openai/resources";
import type { Effort, ModelRequest } from "../../core/ports/provider.ts";
import type { Bytes } from "../net/fetch.ts";
import type { Reading } from "./attempt.ts";
import { jsonChunks, type Quote, type Sendable } from "./body.ts";
import { interrupted } from "./failures.ts";
import { alwaysReasons } from "./families.ts";
import { at, countAt, listAt, textAt } from "./fields.ts";
import { type Block, type CacheMarks, hasText, userBlocks, userParts } from "./layout.ts";
import { textBlock } from "./messages.ts";
import type { Route } from "./route.ts";
import type { TokenCounts } from "./usage.ts";
import type { Wire } from "./wire.ts";

type ChatRequest = Sendable<ChatCompletionCreateParamsStreaming>;
type TextPart = Sendable<ChatCompletionContentPartText>;

const CUT_OFF = new Set(["length", "model_length"]);
const BROKEN_OFF = new Set(["error", "abort", "aborted", "insufficient_system_resource"]);

/** Fit for a header, and for the shortest limit that a provider sets on such a key. */
const affinityKey = (cacheKey: string): string => cacheKey.replace(/[^!-~]/g, "_").slice(-64);

function effortFields({ dialect, model }: Route, effort: Effort): Partial<ChatRequest> {
  if (effort === "adaptive") return {};
  if (effort !== "off") return { reasoning_effort: effort };
  if (dialect.effortOff) return dialect.effortOff;
  return { reasoning_effort: alwaysReasons(model) ? "low" : "none" };
}

const breakpointPart = ({ part, marked }: Block, quote: Quote): TextPart => ({
  type: "text",
  text: quote([part]),
  prompt_cache_breakpoint: marked ? { mode: "explicit" } : undefined,
});

function body(route: Route, request: ModelRequest, marks: CacheMarks): Bytes[] {
  const { dialect, model } = route;
  const { packet, maxOutputTokens } = request;
  const caching = dialect.caching?.(model) ?? "prefix";
  const key = affinityKey(request.cacheKey);

  const contents = (quote: Quote) => {
    if (caching === "prefix") return { system: quote([packet.system]), user: quote(userParts(packet)) };
    // A breakpoint is matched only while it is still marked, so there every log part keeps its marker.
    const [write, blocks] =
      caching === "breakpoints" ? [breakpointPart, userBlocks(packet, () => true)] : [textBlock, marks.blocks(packet)];
    return {
      system: [write({ part: packet.system, marked: true }, quote)],
      user: blocks.map((block) => write(block, quote)),
    };
  };

  return jsonChunks((quote) => {
    const { system, user } = contents(quote);
    const messages: ChatRequest["messages"] = [{ role: "user", content: user }];
    if (hasText(packet.system.text)) messages.unshift({ role: "system", content: system });
    // The messages come first, so that a field which changes leaves the bytes before the tail as they were.
    const standard: ChatRequest = {
      model,
      messages,
      stream: true,
      stream_options: dialect.volunteersUsage ? undefined : { include_usage: true },
      max_tokens: dialect.limitField ? undefined : maxOutputTokens,
      max_completion_tokens: dialect.limitField ? maxOutputTokens : undefined,
      prompt_cache_options: caching === "breakpoints" ? { mode: "explicit" } : undefined,
      prompt_cache_key: dialect.affinity === "prompt_cache_key" && caching === "prefix" ? key : undefined,
      ...effortFields(route, request.effort),
    };
    return { ...standard, ...dialect.always, session_id: dialect.affinity === "session_id" ? key : undefined };
  });
}

function countTokens(usage: unknown, chunk: unknown): TokenCounts {
  const input = countAt(usage, "prompt_tokens");
  const completion = countAt(usage, "completion_tokens");
  // Some servers leave reasoning out of the completion, though it is billed and is in their total.
  const beyondInput = input === undefined ? 0 : (countAt(usage, "total_tokens") ?? 0) - input;
  return {
    input,
    output: completion === undefined ? undefined : Math.max(completion, beyondInput),
    cacheRead:
      countAt(usage, "prompt_tokens_details", "cached_tokens") ??
      countAt(usage, "prompt_cache_hit_tokens") ??
      countAt(chunk, "timings", "cache_n"),
    cacheWrite: countAt(usage, "prompt_tokens_details", "cache_write_tokens"),
    reasoning: countAt(usage, "completion_tokens_details", "reasoning_tokens"),
  };
}

function readDelta(delta: unknown, reading: Reading): void {
  const { transcript } = reading;
  // A server that sends both fields puts the same text in each.
  transcript.reason(textAt(delta, "reasoning_content") ?? textAt(delta, "reasoning"));
  transcript.write(textAt(delta, "content"));
  for (const block of listAt(delta, "content")) {
    for (const thought of listAt(block, "thinking")) transcript.reason(textAt(thought, "text"));
    transcript.write(textAt(block, "text"));
  }
  const refusal = textAt(delta, "refusal");
  if (refusal) reading.refusal = (reading.refusal ?? "") + refusal;
}

function read(chunk: unknown, reading: Reading, { dialect }: Route): void {
  const choice = at(chunk, "choices", 0);
  // `message` is what comes from a server that does not stream.
  readDelta(at(choice, "delta") ?? at(choice, "message"), reading);

  const usage = at(chunk, "usage") ?? at(chunk, "x_groq", "usage");
  if (usage) {
    reading.tokens = countTokens(usage, chunk);
    reading.chargedUsd = dialect.charge?.(usage)?.toFixed();
    reading.fromOllama = at(chunk, "system_fingerprint") === "fp_ollama";
  }

  const reason = textAt(choice, "finish_reason");
  if (!reason) return;
  reading.finish = CUT_OFF.has(reason) ? "cut-off" : "whole";
  if (reason === "content_filter") reading.refusal ??= "";
  if (BROKEN_OFF.has(reason)) reading.failure = interrupted(reading.peer, `its finish reason was ${reason}`);
}

/** OpenAI chat completions, which nearly every server speaks. */
export const chatWire: Wire = {
  path: "/chat/completions",
  headers: ({ key, dialect }, cacheKey) => ({
    ...(key && { authorization: `Bearer ${key}` }),
    ...(cacheKey && dialect.affinity === "x-grok-conv-id" && { [dialect.affinity]: affinityKey(cacheKey) }),
  }),
  body,
  read,
};
