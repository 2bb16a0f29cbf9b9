import type { MessageCreateParamsStreaming, TextBlockParam } from "@anthropic-ai/sdk/resources/messages";
import type { Effort, ModelRequest } from "../../core/ports/provider.ts";
import type { Bytes } from "../net/fetch.ts";
import type { Reading } from "./attempt.ts";
import { jsonChunks, type Quote, type Sendable } from "./body.ts";
import { safeOutputLimit, thinksOnBudget } from "./families.ts";
import { at, countAt, textAt } from "./fields.ts";
import { type Block, type CacheMarks, hasText } from "./layout.ts";
import type { Route } from "./route.ts";
import type { TokenCounts } from "./usage.ts";
import type { Wire } from "./wire.ts";

type MessagesRequest = Sendable<MessageCreateParamsStreaming>;

const API_VERSION = "2026-10-21";
const BUDGETS = { low: 2048, medium: 8192, high: 16_384 };
const LEAST_BUDGET = 1024;
const CUT_OFF = new Set(["max_tokens", "model_context_window_exceeded"]);

export const textBlock = ({ part, marked }: Block, quote: Quote): Sendable<TextBlockParam> => ({
  type: "text",
  text: quote([part]),
  cache_control: marked ? { type: "ephemeral" } : undefined,
});

function effortFields(model: string, effort: Effort, maxTokens: number): Partial<MessagesRequest> {
  if (effort === "off") return { thinking: { type: "disabled" } };
  if (!thinksOnBudget(model)) {
    const thinking = { type: "adaptive", display: "summarized" } as const;
    return effort === "adaptive" ? { thinking } : { thinking, output_config: { effort } };
  }
  // Thinking counts against the output limit, so half of that is kept for the answer.
  const budget = effort === "adaptive" ? 0 : Math.min(BUDGETS[effort], Math.floor(maxTokens / 2));
  return budget < LEAST_BUDGET ? {} : { thinking: { type: "enabled", budget_tokens: budget } };
}

function body({ model }: Route, request: ModelRequest, marks: CacheMarks): Bytes[] {
  const { packet, effort, maxOutputTokens = safeOutputLimit(model) } = request;
  return jsonChunks(
    (quote): MessagesRequest => ({
      model,
      system: hasText(packet.system.text) ? [textBlock({ part: packet.system, marked: true }, quote)] : undefined,
      messages: [{ role: "user", content: marks.blocks(packet).map((block) => textBlock(block, quote)) }],
      stream: true,
      max_tokens: maxOutputTokens,
      ...effortFields(model, effort, maxOutputTokens),
    }),
  );
}

/** Counts are cumulative, and an event leaves out those that have not changed. */
function withPrompt(tokens: TokenCounts, usage: unknown): TokenCounts {
  const freshBefore = tokens.input && tokens.input - (tokens.cacheRead ?? 0) - (tokens.cacheWrite ?? 0);
  const fresh = countAt(usage, "input_tokens") ?? freshBefore;
  const cacheRead = countAt(usage, "cache_read_input_tokens") ?? tokens.cacheRead;
  const cacheWrite = countAt(usage, "cache_creation_input_tokens") ?? tokens.cacheWrite;
  const input = fresh === undefined ? undefined : fresh + (cacheRead ?? 0) + (cacheWrite ?? 0);
  return { ...tokens, input, cacheRead, cacheWrite };
}

function readContent(content: unknown, { transcript }: Reading): void {
  transcript.reason(textAt(content, "thinking"));
  transcript.write(textAt(content, "text"));
}

function readStop(event: unknown, reading: Reading): void {
  const usage = at(event, "usage");
  reading.tokens = {
    ...withPrompt(reading.tokens, usage),
    output: countAt(usage, "output_tokens"),
    reasoning: countAt(usage, "output_tokens_details", "thinking_tokens"),
  };
  const reason = textAt(event, "delta", "stop_reason");
  if (reason) reading.finish = CUT_OFF.has(reason) ? "cut-off" : "whole";
  if (reason === "refusal") reading.refusal = textAt(event, "delta", "stop_details", "explanation") ?? "";
}

function read(event: unknown, reading: Reading): void {
  const type = at(event, "type");
  if (type === "content_block_delta") readContent(at(event, "delta"), reading);
  else if (type === "content_block_start") readContent(at(event, "content_block"), reading);
  // The output count at the start is a placeholder. Keeping it would understate a reply that breaks off.
  else if (type === "message_start") reading.tokens = withPrompt({}, at(event, "message", "usage"));
  else if (type === "message_delta") readStop(event, reading);
  else if (type === "message_stop") reading.ended = true;
}

/** Anthropic messages. */
export const messagesWire: Wire = {
  path: "/messages",
  headers: ({ key }) => ({ "anthropic-version": API_VERSION, ...(key && { "x-api-key": key }) }),
  body,
  read,
};
