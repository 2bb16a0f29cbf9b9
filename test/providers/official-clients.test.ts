import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { modelServer } from "../support/model-server.ts";

const reply = {
  text: "An answer long enough for several pieces: é😀",
  reasoning: "First, a thought.",
  usage: { input: 100, output: 9, cached: 80, reasoning: 4 },
};
const broken = { text: "Half", fault: "error" } as const;
const ask = { model: "m", max_tokens: 100, messages: [{ role: "user" as const, content: "Hello" }] };

test("the official OpenAI client accepts the scripted chat stream", async () => {
  const { url } = await modelServer({ wire: "openai", replies: [reply, broken] });
  const client = new OpenAI({ baseURL: url, apiKey: "test", maxRetries: 0 });

  expect(await client.chat.completions.stream(ask).finalChatCompletion()).toMatchObject({
    choices: [{ finish_reason: "stop", message: { role: "assistant", content: reply.text } }],
    usage: { prompt_tokens: 100, completion_tokens: 9, prompt_tokens_details: { cached_tokens: 80 } },
  });
  await expect(client.chat.completions.stream(ask).finalChatCompletion()).rejects.toThrow("busy");
});

test("the official Anthropic client accepts the scripted messages stream", async () => {
  const { origin } = await modelServer({ wire: "anthropic", replies: [reply, broken] });
  const client = new Anthropic({ baseURL: origin, apiKey: "test", authToken: null, maxRetries: 0 });

  expect(await client.messages.stream(ask).finalMessage()).toMatchObject({
    stop_reason: "end_turn",
    content: [
      { type: "thinking", thinking: reply.reasoning },
      { type: "text", text: reply.text },
    ],
    usage: { input_tokens: 20, cache_read_input_tokens: 80, output_tokens: 9 },
  });
  await expect(client.messages.stream(ask).finalMessage()).rejects.toThrow("busy");
});
